#include <algorithm>

#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/check_report.h"
#include "app/cli/report/connection_table.h"
#include "app/cli/report/connections.h"
#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "replay/import/packets/narrowed_capture.h"
#include "replay/run/record.h"

namespace fabscope::cli {
namespace {

struct CheckOptions {
  std::vector<std::string> files;
  std::vector<std::string> fail_on;
  PacketFlags packets;
  std::optional<std::size_t> connection_limit;
  std::string junit;
  bool all = false;
  bool summary = false;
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
      throw InputError("--fail-on: '{}' is neither a severity nor a rule{}", name,
                       suggestion(name, known));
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
  std::vector<ConnectionRow> connections;
  Connections other_connections;  ///< Of transports that do not count their own.
  std::uint64_t event_count = 0;
  Verdict verdict;
};

/// Whether it sets up a connection for a transport that gives it a row of the table.
bool announces_counted_connection(const Registry& registry, const Event& event) {
  return event.action == Action::changed && !event.layout.empty() &&
         std::ranges::any_of(registry.transports(), [&](const Transport& it) {
           return it.connections != nullptr && find_layout(it.layouts, event.layout) != nullptr;
         });
}

Checked judge_trace(const Registry& registry, TraceInput input, const PacketOptions& options) {
  Checked checked;
  EventVisitor visitor([&](const Event& event, const State& state) {
    if (!announces_counted_connection(registry, event))
      checked.other_connections.observe(event, state);
  });
  const bool is_capture = !input.capture.empty();
  FindingCollector collector(is_capture ? &visitor : nullptr);
  Checker checker(registry.rule_sets(), collector);
  std::optional<NarrowedCapture> narrowed;
  if (is_capture && (options.narrows() || options.lossless || options.link_gbps != 0))
    narrowed.emplace(checker, options, input.capture, registry.layouts());
  checked.file = read_trace(std::move(input), registry,
                            narrowed ? static_cast<EventSink&>(*narrowed) : checker, options);
  checker.finish();

  checked.findings = in_event_order(std::move(collector.findings));
  checked.event_count = raw(checker.state().seq());
  std::vector<ConnectionSummary> connections = connections_in(checker, registry);
  std::vector<Finding> left_out;
  if (narrowed && options.narrows()) {
    const auto is_left_out = [&](const Finding& it) { return !narrowed->covers(it); };
    std::ranges::copy_if(checked.findings, std::back_inserter(left_out), is_left_out);
    std::erase_if(checked.findings, is_left_out);
    std::erase_if(connections, [](const auto& it) { return it.traffic.last < it.traffic.first; });
  }
  checked.connections = ConnectionTable(std::move(connections), checked.findings).rows;
  checked.verdict = checked.file.verdict(checked.findings, registry);
  if (narrowed) checked.verdict.add({.unexamined = narrowed->unexamined(checked.file.name)});
  if (!left_out.empty())
    checked.verdict.examined.push_back("--filter, --from and --to leave out " + tally(left_out));
  return checked;
}

/// When the connections of an import were active, in the form that --from and --to take.
void print_period(const Checked& checked) {
  TrafficTally total;
  for (const ConnectionRow& row : checked.connections) total += row.connection.traffic;
  const std::optional<std::uint64_t> start_ns = parse_number(checked.file.metadata.start_time_ns);
  if (!start_ns || std::cmp_greater(*start_ns, max_time.count()) || total.last < total.first)
    return;
  print_line("  {} from {} to {}", counted(checked.connections.size(), "connection"),
             format_utc(Time(*start_ns) + total.first), format_utc(Time(*start_ns) + total.last));
}

/// --fail-on adds to the errors that fail a trace anyway.
void apply_criteria(Checked& checked, std::span<const std::string_view> criteria) {
  std::vector<Finding>& failing = checked.verdict.unexpected;
  const std::vector<Finding> usual = std::exchange(failing, {});
  auto next_usual = usual.begin();
  for (const Finding& finding : checked.findings) {
    const bool is_usual = next_usual != usual.end() && *next_usual == finding;
    if (is_usual) ++next_usual;
    if (is_usual || std::ranges::any_of(criteria, [&](auto it) { return meets(finding, it); }))
      failing.push_back(finding);
  }
}

std::string scenario_name(const Checked& checked) {
  return checked.file.metadata.config.value_or(RunConfig()).name;
}

/// Scripts take every line for a finding, so the verdict's other reasons have that form too.
void print_check_json(const Checked& checked, const CheckOptions& options) {
  const Verdict& verdict = checked.verdict;
  const auto print = [&](const Finding& finding, const Place& place) {
    print_json(to_json(finding, place).add("verdict", name_of(verdict.answer())));
  };
  for (const Finding& finding : checked.findings) print(finding, checked.file.place_of(finding));
  for (const Unmet& unmet : verdict.unmet)
    print({.rule = "verdict.failure",
           .seq = unmet.seq,
           .message = describe(unmet, scenario_name(checked))},
          {checked.file.name});
  for (const std::string& line : verdict.unexamined)
    print({.rule = "verdict.unexamined", .severity = Severity::warning, .message = line},
          {checked.file.name});
  print_connections_as_json(checked.connections, options.connection_limit.value_or(0));
  if (!options.summary) return;
  JsonObject object;
  object.add("file", checked.file.name).add("events", checked.event_count);
  print_json(add_verdict(object, verdict, scenario_name(checked)));
}

void print_check_text(const Registry& registry, const Checked& checked,
                      const CheckOptions& options) {
  constexpr std::size_t usual_connection_limit = 20;
  const auto& [file, findings, connections, other_connections, event_count, verdict] = checked;
  print_report(registry, file, findings, options.all);
  for (const Unmet& unmet : verdict.unmet) print_line(describe(unmet, scenario_name(checked)));
  print_line("{}: {} in {}", file.name, tally(findings), counted(event_count, "event"));
  for (const std::string& line : other_connections.lines()) print_line("  connection " + line);
  print_period(checked);
  print_connections(connections, options.connection_limit.value_or(
                                     options.all ? SIZE_MAX : usual_connection_limit));
  print_scope(verdict);
  print_line(verdict.summary(findings));
}

Exit check_command(const Context& context, const CheckOptions& options) {
  const ShownProgress progress;
  const Registry& registry = *context.registry;
  const std::vector<std::string_view> criteria = parse_criteria(registry, options.fail_on);
  const PacketOptions packets = options.packets.parse(registry);
  Results results("check", options.junit, context);
  const auto refuse = [&](const InputError& error) {
    const std::string text = error.what();
    results.add_unusable(text.substr(0, text.find(": ")), text);
  };
  for (TraceInput& input : open_traces(options.files, refuse)) {
    try {
      Checked checked = judge_trace(registry, std::move(input), packets);
      apply_criteria(checked, criteria);
      print_warnings(checked.file.import.warnings);
      context.json ? print_check_json(checked, options)
                   : print_check_text(registry, checked, options);
      results.add({checked.file.name, checked.verdict.summary(checked.findings), checked.verdict,
                   scenario_name(checked)});
    } catch (const InputError& error) {
      refuse(error);
    }
  }
  results.print_tally();
  return results.finish();
}

}  // namespace

void declare_check(Command& root) {
  Command& command = root.add("check", "Apply today's rules, and say what went wrong first");
  CheckOptions& options = command.runs(check_command);
  command
      .takes(
          "files", options.files,
          "Captures, or pcaps, logs, folders and tar archives to read as one; - is standard input")
      .required();
  command
      .takes("--fail-on SEVERITY_OR_RULE", options.fail_on,
             "Exit 1 on these too, besides unexpected errors")
      .offers(severity_names)
      .offers_listed("rules");
  command.takes("--all", options.all, "List every finding and connection");
  command.number("--connections", options.connection_limit,
                 "Show the worst N connections (default 20; with --json, none)");
  command.takes("--summary", options.summary, "With --json, end each trace with its whole verdict");
  command.allow_junit(options.junit);
  command.allow_force("Replace an existing report");
  options.packets.declare(command);
}

}  // namespace fabscope::cli
