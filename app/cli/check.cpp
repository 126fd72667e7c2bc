#include <fmt/core.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/connections.h"
#include "app/cli/output.h"
#include "core/trace/text.h"
#include "replay/record.h"
#include "replay/trace_file.h"

namespace fabscope::cli {
namespace {

void require_criteria(const Registry& registry, std::span<const std::string> fail_on) {
  std::vector<std::string_view> known = registry.rule_names();
  known.insert(known.end(), severity_names.begin(), severity_names.end());
  for (const std::string& name : fail_on)
    if (std::ranges::find(known, name) == known.end())
      throw InputError(fmt::format("--fail-on: '{}' is neither a severity nor a rule{}", name,
                                   suggestion(name, known)));
}

bool meets(const Finding& finding, std::string_view criterion) {
  const auto* severity = std::ranges::find(severity_names, criterion);
  return severity == severity_names.end()
             ? finding.rule == criterion
             : std::cmp_greater_equal(raw(finding.severity), severity - severity_names.begin());
}

Exit check_file(const Context& context, TraceInput input, std::span<const std::string> fail_on) {
  const std::string path = input.name();
  Connections connections;
  EventVisitor visitor(
      [&](const Event& event, const State& state) { connections.observe(event, state); });
  FindingCollector collector(&visitor);
  Checker checker(context.registry->rule_sets(), collector);
  const TraceFile file = read_trace(std::move(input), checker);
  checker.finish();
  print_warnings(file.warnings);

  const Scenario scenario = recorded_scenario(file.metadata, *context.registry);
  const std::vector<Finding> findings = in_event_order(std::move(collector.findings));
  bool failed = false;
  for (const Finding& finding : findings) {
    print_finding(finding, file.place_of(finding), context.json);
    failed |= fail_on.empty() ? is_unexpected(finding, scenario)
                              : std::ranges::any_of(
                                    fail_on, [&](const auto& it) { return meets(finding, it); });
  }
  if (!context.json) {
    const bool all_meant = !failed && fail_on.empty() &&
                           std::ranges::count(findings, Severity::error, &Finding::severity) != 0;
    print_line(fmt::format("{}: {} in {}{}", path, tally(findings),
                           counted(raw(checker.state().seq()), "event"),
                           all_meant ? "; the scenario expects or excuses the errors" : ""));
    for (const std::string& line : connections.lines()) print_line("  connection " + line);
  }
  for (const std::string& error : file.errors) print_error(error);
  if (!file.errors.empty()) return Exit::bad_input;
  return failed ? Exit::failed : Exit::clean;
}

struct CheckOptions {
  std::vector<std::string> files;
  std::vector<std::string> fail_on;
};

Exit check_command(const Context& context, const CheckOptions& options) {
  const auto& [files, fail_on] = options;
  require_criteria(*context.registry, fail_on);
  Exit status = Exit::clean;
  const auto refuse = [&](const InputError& error) {
    print_error(error.what());
    status = Exit::bad_input;
  };
  for (TraceInput& input : open_traces(files, refuse)) {
    try {
      status = std::max(status, check_file(context, std::move(input), fail_on));
    } catch (const InputError& error) {
      refuse(error);
    }
  }
  return status;
}

}  // namespace

void declare_check(Command& root) {
  Command& command = root.add("check", "Apply today's rules, and print the findings");
  CheckOptions& options = command.runs(check_command);
  command.texts("files", options.files, "Captures, pcap or pcapng files").required();
  command.texts("--fail-on", options.fail_on, "Exit 1 on these (default: unexpected errors)")
      .shown_as("SEVERITY_OR_RULE");
}

}  // namespace fabscope::cli
