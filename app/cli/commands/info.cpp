#include <fmt/format.h>

#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/connections.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "replay/import/trace_file.h"
#include "replay/run/record.h"

namespace fabscope::cli {
namespace {

struct InfoOptions {
  std::string file;
  PacketFlags packets;
};

Exit info_command(const Context& context, const InfoOptions& options) {
  const std::string& file = options.file;
  // Everything is counted from the events, so that it is true of a damaged capture too.
  EventDigest digest;
  Connections connections;
  EventVisitor visitor([&](const Event& event, const State& state) {
    digest.add(event);
    connections.observe(event, state);
  });
  FindingCollector collector(&visitor);
  Checker checker(context.registry->rule_sets(), collector);
  const TraceFile trace = read_trace(open_trace(file), *context.registry, checker,
                                     options.packets.parse(*context.registry));
  checker.finish();
  const Verdict reading = trace.reading();
  const Verdict verdict = trace.verdict(collector.findings, *context.registry);

  const Metadata& metadata = trace.metadata;
  const std::vector<std::string> transports(digest.transports().begin(), digest.transports().end());
  JsonObject object;
  object.add("file", file)
      .add("format_version", std::uint64_t{capture_format_version})
      .add("events", digest.event_count())
      .add_flag("complete", reading.passed())
      .add("digest", digest.text())
      .add("transports", transports)
      .add("time_ns", checker.state().time().count())
      .add("findings", collector.findings.size())
      .add("connections", connections.shown())
      .add("connection_count", connections.count());
  const char* imported_kind = trace.import.record_count == 0 ? "packet capture" : "text";
  Table rows{
      {"file", file},
      {"format", trace.capture ? fmt::format("capture {}, from Fabscope {}", capture_format_version,
                                             metadata.fabscope_version)
                               : imported_kind},
      {"complete", reading.passed() ? "yes" : "no"},
      {"events", std::to_string(digest.event_count())},
      {"duration", format_duration(checker.state().time())},
      {"digest", digest.text()},
      {"transports", fmt::to_string(fmt::join(transports, ", "))},
      {"findings", tally(collector.findings)},
      {"verdict", std::string(name_of(verdict.answer()))}};
  const std::string scenario = metadata.config.value_or(RunConfig()).name;
  add_verdict(object, verdict, scenario);
  for (const Unmet& unmet : verdict.unmet) rows.push_back({"failure", describe(unmet, scenario)});
  for (const std::string& line : verdict.unexamined) rows.push_back({"not examined", line});

  if (const std::optional<RunConfig>& config = metadata.config) {
    std::vector<std::string> settings;
    settings.reserve(config->settings.size());
    for (const auto& [name, value] : config->settings)
      settings.push_back(fmt::format("{}={}", name, value));
    object.add("scenario", config->name)
        .add("scenario_text", config->text)
        .add("settings", settings)
        .add("defects", config->defects);
    if (config->seed) object.add("seed", *config->seed);
    rows.push_back({"scenario", config->name});
    if (config->seed) rows.push_back({"seed", std::to_string(*config->seed)});
    for (const std::string& setting : settings) rows.push_back({"setting", setting});
    for (const std::string& defect : config->defects) rows.push_back({"defect", defect});
    if (!metadata.module_path.empty()) {
      object.add("module", metadata.module_path).add("module_hash", metadata.module_hash);
      rows.push_back({"module", metadata.module_path + ", hash " + metadata.module_hash});
    }
  }
  if (trace.capture)
    for (std::set<std::string_view> named; const auto& [seq, source] : metadata.sources)
      if (named.insert(source).second) rows.push_back({"imported from", source});
  for (const std::string& line : connections.lines()) rows.push_back({"connection", line});
  if (context.json)
    print_json(object);
  else
    print_table(rows);
  return conclude_reading(reading, trace.import.caveats());
}

}  // namespace

void declare_info(Command& root) {
  Command& command = root.add("info", "Summarise a trace");
  InfoOptions& options = command.runs(info_command);
  command.takes("file", options.file, any_trace).required();
  options.packets.declare_knowledge(command);
}

}  // namespace fabscope::cli
