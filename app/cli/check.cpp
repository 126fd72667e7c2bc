#include <fmt/core.h>

#include <algorithm>

#include "app/cli/check_report.h"
#include "app/cli/commands.h"
#include "app/cli/connection_table.h"
#include "app/cli/connections.h"
#include "app/cli/output.h"
#include "app/cli/packet_options.h"
#include "core/trace/text.h"
#include "core/transports/roce/path.h"
#include "replay/import/packets/narrowed_capture.h"
#include "replay/record.h"

namespace fabscope::cli {
namespace {

struct CheckOptions {
  std::vector<std::string> files;
  std::vector<std::string> fail_on;
  PacketFlags packets;
  std::optional<std::size_t> connection_limit;
  bool all = false;
};

/// Severities, and rules under today's names.
std::vector<std::string_view> parse_criteria(const Registry& registry,
                                             std::span<const std::string> fail_on) {
  std::vector<std::string_view> criteria;
  for (const std::string& name : fail_on) {
    const Rule* rule = registry.find_rule(name);
    if (rule == nullptr && std::ranges::find(severity_names, name) == severity_names.end()) {
      std::vector<std::string_view> known = registry.rule_names();
      known.insert(known.end(), severity_names.begin(), severity_names.end());
      throw InputError(fmt::format("--fail-on: '{}' is neither a severity nor a rule{}", name,
                                   suggestion(name, known)));
    }
    criteria.push_back(rule == nullptr ? std::string_view(name) : rule->name);
  }
  return criteria;
}

bool meets(const Finding& finding, std::string_view criterion) {
  const auto* severity = std::ranges::find(severity_names, criterion);
  return severity == severity_names.end()
             ? finding.rule == criterion
             : std::cmp_greater_equal(raw(finding.severity), severity - severity_names.begin());
}

/// What is left of a trace once it has been judged.
struct Checked {
  TraceFile file;
  std::vector<Finding> findings;
  std::vector<roce::ConnectionSummary> connections;
  Connections other_connections;  ///< Of transports other than RoCE.
  std::uint64_t event_count = 0;
};

Checked judge_trace(const Registry& registry, TraceInput input, const PacketOptions& options) {
  Checked checked;
  EventVisitor visitor([&](const Event& event, const State& state) {
    if (!roce::Path::of(event)) checked.other_connections.observe(event, state);
  });
  const bool is_capture = !input.capture.empty();
  FindingCollector collector(is_capture ? &visitor : nullptr);
  Checker checker(registry.rule_sets(), collector);
  std::optional<NarrowedCapture> narrowed;
  if (is_capture && (options.narrows() || options.lossless || options.link_gbps != 0))
    narrowed.emplace(checker, options, input.capture, registry.layouts());
  checked.file = read_trace(std::move(input),
                            narrowed ? static_cast<EventSink&>(*narrowed) : checker, options);
  checker.finish();

  checked.findings = in_event_order(std::move(collector.findings));
  checked.event_count = raw(checker.state().seq());
  // A recording that has only begun must not be called clean.
  if (is_capture && checked.event_count == 0) throw InputError(checked.file.warnings.at(0));
  if (const auto* analyser = checker.find_judge<roce::Analyser>())
    checked.connections = analyser->connections();
  if (narrowed) checked.file.import.unexamined = narrowed->unexamined(checked.file.name);
  if (narrowed && options.narrows()) {
    std::erase_if(checked.findings, [&](const Finding& it) { return !narrowed->covers(it); });
    std::erase_if(checked.connections,
                  [](const auto& it) { return it.traffic.last < it.traffic.first; });
  }
  return checked;
}

/// When the connections of an import were active, in the form that --from and --to take.
void print_period(const Checked& checked) {
  roce::TrafficTally total;
  for (const roce::ConnectionSummary& connection : checked.connections) total += connection.traffic;
  const std::optional<std::uint64_t> start_ns = parse_number(checked.file.metadata.start_time_ns);
  if (!start_ns || std::cmp_greater(*start_ns, max_time.count()) || total.last < total.first)
    return;
  print_line(fmt::format("  {} from {} to {}", counted(checked.connections.size(), "connection"),
                         format_utc(Time(*start_ns) + total.first),
                         format_utc(Time(*start_ns) + total.last)));
}

Exit report_trace(const Context& context, const CheckOptions& options, const Checked& checked,
                  std::span<const std::string_view> criteria) {
  constexpr std::size_t usual_connection_limit = 20;
  const auto& [file, findings, connections, other_connections, event_count] = checked;
  print_warnings(file.warnings);
  const Scenario scenario = recorded_scenario(file.metadata, *context.registry);
  const bool failed = std::ranges::any_of(findings, [&](const Finding& finding) {
    return criteria.empty()
               ? is_unexpected(finding, scenario)
               : std::ranges::any_of(criteria, [&](auto it) { return meets(finding, it); });
  });
  const ConnectionTable table(connections, findings);
  if (context.json) {
    for (const Finding& finding : findings) print_finding(finding, file.place_of(finding), true);
    table.print_as_json(options.connection_limit.value_or(0));
  } else {
    print_report(*context.registry, file, findings, options.all);
    const bool all_meant = !failed && criteria.empty() &&
                           std::ranges::count(findings, Severity::error, &Finding::severity) != 0;
    const std::string unread = file.errors.empty() ? "" : " (not all of which could be read)";
    print_line(fmt::format("{}{}: {} in {}{}", file.name, unread, tally(findings),
                           counted(event_count, "event"),
                           all_meant ? "; the scenario expects or excuses the errors" : ""));
    for (const std::string& line : other_connections.lines()) print_line("  connection " + line);
    print_period(checked);
    table.print(options.connection_limit.value_or(options.all ? SIZE_MAX : usual_connection_limit));
  }
  for (const std::string& error : file.errors) print_error(error);
  for (const std::string& line : file.import.examined) print_progress("examined: " + line);
  for (const std::string& line : file.import.unexamined) print_progress("not examined: " + line);
  if (failed) return Exit::failed;
  const bool is_open = std::ranges::any_of(findings, [&](const Finding& finding) {
    return context.registry->find_rule(finding.rule)->inconclusive;
  });
  return is_open || !file.errors.empty() || !file.import.unexamined.empty() ? Exit::bad_input
                                                                            : Exit::clean;
}

Exit check_command(const Context& context, const CheckOptions& options) {
  const Registry& registry = *context.registry;
  const std::vector<std::string_view> criteria = parse_criteria(registry, options.fail_on);
  const PacketOptions packets = options.packets.parse(registry);
  Exit status = Exit::clean;
  const auto refuse = [&](const InputError& error) {
    print_error(error.what());
    status = Exit::bad_input;
  };
  for (TraceInput& input : open_traces(options.files, refuse)) {
    try {
      const Checked checked = judge_trace(registry, std::move(input), packets);
      status = std::max(status, report_trace(context, options, checked, criteria));
    } catch (const InputError& error) {
      refuse(error);
    }
  }
  return status;
}

}  // namespace

void declare_check(Command& root) {
  Command& command = root.add("check", "Apply today's rules, and say what went wrong first");
  CheckOptions& options = command.runs(check_command);
  command
      .texts("files", options.files,
             "Captures, or pcaps and logs to read as one; - is standard input")
      .required();
  command.texts("--fail-on", options.fail_on, "Exit 1 on these (default: unexpected errors)")
      .shown_as("SEVERITY_OR_RULE")
      .offers(severity_names)
      .offers_listed("rules");
  command.flag("--all", options.all, "List every finding and connection");
  command.number("--connections", options.connection_limit,
                 "Show the worst N connections (default 20; with --json, none)");
  options.packets.declare(command);
}

}  // namespace fabscope::cli
