#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/run_report.h"
#include "app/cli/scenario_options.h"
#include "app/host/programs/hosting.h"
#include "app/host/programs/placement.h"
#include "core/trace/text.h"
#include "replay/replay.h"

namespace fabscope::cli {
namespace {

struct HostOptions {
  std::vector<std::string> commands;
  std::string scenario;
  std::string output;
  ScenarioOptions variation;
  std::chrono::seconds patience = host::Plan().patience;
  bool flags = false;
};

std::string fate(std::optional<int> wait_status) {
  if (!wait_status) return "was stopped with the run";
  const int status = host::exit_status(*wait_status);
  // A shell whose program is killed adds the signal to this.
  const int signal = status - 128;
  if (WIFSIGNALED(*wait_status))
    return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
  if (signal < 1 || signal > SIGSYS) return fmt::format("exited with status {}", status);
  return fmt::format("exited with status {}, as after signal {} ({})", status, signal,
                     strsignal(signal));
}

/// What `host` has to say of a run.
struct HostReport {
  const host::Plan& plan;
  std::vector<std::string> nodes;
  host::Result result;

  /// A line for each command that has not succeeded.
  [[nodiscard]] std::vector<std::string> command_failures() const {
    std::vector<std::string> lines;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const std::optional<int> status = result.wait_statuses[index];
      if (status == 0) continue;
      lines.push_back(fmt::format("{}: '{}' {}", nodes[index], plan.commands[index], fate(status)));
    }
    return lines;
  }

  [[nodiscard]] bool passed() const {
    return result.outcome.verdict.passed() && command_failures().empty();
  }

  void print_as_text() const {
    const Outcome& outcome = result.outcome;
    print_line(fmt::format("hosted {}: {} in {} of virtual time, digest {}",
                           counted(nodes.size(), "command"), counted(outcome.event_count, "event"),
                           format_duration(outcome.duration), result.digest));
    print_what_failed(outcome, plan.recipe.name);
    const std::vector<std::string> failures = command_failures();
    for (const std::string& line : failures) print_line(line);
    print_line(
        fmt::format("{}: {}{}", passed() ? "passed" : "FAILED", tally(outcome.findings),
                    failures.empty() ? "" : "; " + counted(failures.size(), "failed command")));
  }

  void print_as_json() const {
    const Outcome& outcome = result.outcome;
    std::vector<JsonObject> commands(nodes.size());
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      commands[index].add("node", nodes[index]).add("command", plan.commands[index]);
      if (const std::optional<int> status = result.wait_statuses[index])
        commands[index].add("status", std::int64_t{host::exit_status(*status)});
      else
        commands[index].add_null("status");
    }
    std::vector<JsonObject> findings;
    findings.reserve(outcome.findings.size());
    for (const Finding& finding : outcome.findings) findings.push_back(to_json(finding, {}));
    std::vector<std::string> failures = describe(outcome.verdict, plan.recipe.name);
    std::ranges::move(command_failures(), std::back_inserter(failures));
    print_json(JsonObject()
                   .add_flag("passed", passed())
                   .add("events", outcome.event_count)
                   .add("time_ns", outcome.duration.count())
                   .add("digest", result.digest)
                   .add("commands", commands)
                   .add("findings", findings)
                   .add("failures", failures));
  }
};

Exit host_command(const Context& context, const HostOptions& options) {
  if (options.flags) {
    print_line(
        fmt::format("-I{0}/include -L{0} -Wl,-rpath,{0} -lscif", host::library_folder().string()));
    return Exit::clean;
  }
  if (options.commands.empty()) throw InputError("give each program as --node 'COMMAND'");
  host::Plan plan{options.scenario.empty() ? Recipe{"host"} : find_scenario(options.scenario),
                  options.commands, options.output, context.overwrite(), options.patience};
  require_distinct(options.output, options.scenario);
  options.variation.apply(plan.recipe);
  std::vector<std::string> nodes =
      host::place_commands(plan.recipe, plan.commands, *context.registry);
  const HostReport report{plan, std::move(nodes), host::host_commands(plan, *context.registry)};
  print_warnings(report.result.warnings);
  context.json ? report.print_as_json() : report.print_as_text();
  if (const int signal = report.result.signal; signal != 0) {
    // So that a script which is interrupted stops too.
    flush_results();
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
  return report.passed() ? Exit::clean : Exit::failed;
}

}  // namespace

void declare_host(Command& root) {
  constexpr std::uint64_t day_seconds = 86'400;
  Command& command = root.add("host", "Run libfabric and SCIF programs on simulated nodes");
  HostOptions& options = command.runs(host_command);
  command.texts("--node", options.commands, "A shell command, for the next node")
      .shown_as("COMMAND");
  command.text("-o,--output", options.output, "Record the run").shown_as("CAP");
  command.text("--scenario", options.scenario, "The machine, or only faults for the default one")
      .shown_as("FILE");
  options.variation.declare(command);
  command
      .number("--patience", options.patience,
              "End the run when all have only waited for so long (default 3; 0 for never)", 0,
              day_seconds)
      .shown_as("SECONDS");
  command.flag("--flags", options.flags, "Print the compiler's flags for a SCIF program")
      .excludes("--node");
  command.allow_force();
}

}  // namespace fabscope::cli
