#include <csignal>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "app/cli/report/run_report.h"
#include "app/cli/report/verdict_output.h"
#include "app/cli/scenario_options.h"
#include "app/host/programs/hosting.h"
#include "app/host/programs/placement.h"
#include "app/host/wire/wire.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

struct HostOptions {
  std::vector<std::string> commands;
  std::string scenario;
  std::string output;
  std::string junit;
  std::string wire;
  ScenarioOptions variation;
  std::chrono::seconds patience = host::Plan().patience;
  Abridgement abridgement;
  bool trusts_commands = false;
  bool flags = false;
};

void print_host_json(const host::Plan& plan, const host::Result& result) {
  std::vector<JsonObject> commands(plan.nodes.size());
  for (std::size_t index = 0; index < commands.size(); ++index) {
    commands[index].add("node", plan.nodes[index]).add("command", plan.commands[index]);
    if (const std::optional<int> status = result.wait_statuses[index])
      commands[index].add("status", std::int64_t{host::exit_status(*status)});
    else
      commands[index].add_null("status");
  }
  JsonObject object;
  add_outcome(object, result.outcome, result.digest, plan.config.name);
  print_json(object.add("commands", commands));
}

Exit host_command(const Context& context, const HostOptions& options) {
  if (options.flags) {
    print_line("-I{0}/include -L{0} -Wl,-rpath,{0} -lscif", host::library_folder().string());
    return Exit::clean;
  }
  if (options.commands.empty()) throw InputError("give each program as --node 'COMMAND'");
  host::Plan plan{options.scenario.empty() ? RunConfig{"host"} : find_scenario(options.scenario),
                  options.commands,
                  options.output,
                  context.overwrite(),
                  options.patience,
                  options.trusts_commands};
  for (const std::string& command : options.commands)
    for (const std::string& output : {options.output, options.junit})
      require_distinct(output, command.substr(0, command.find(' ')));
  if (options.output.empty() && !options.abridgement.keeps_all())
    throw InputError("--headers-only and --last say what a capture keeps, so they need --output");
  plan.abridgement = options.abridgement;
  plan.wire = options.wire;
  options.variation.apply(plan.config);
  plan.nodes = host::place_commands(plan.config, plan.commands, *context.registry);
  Results results("host", options.junit, context);
  const host::Result result = host::host_commands(plan, *context.registry);
  const Outcome& outcome = result.outcome;
  if (context.json) {
    print_host_json(plan, result);
  } else {
    print_line("hosted {}: {}", counted(plan.nodes.size(), "command"),
               extent_of(outcome, result.digest));
    print_outcome(outcome, plan.config.name);
  }
  results.add({plan.config.name, outcome.verdict.summary(outcome.findings), outcome.verdict});
  const Exit status = results.finish();
  if (const int signal = result.signal; signal != 0) {
    // So that a script which is interrupted stops too.
    flush_results();
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
  return status;
}

}  // namespace

void declare_host(Command& root) {
  constexpr std::uint64_t day_seconds = 86'400;
  constexpr std::uint64_t max_last_events = 10'000'000;
  Command& command = root.add("host", "Run verbs, libfabric and SCIF programs on simulated nodes");
  HostOptions& options = command.runs(host_command);
  command.takes("--node COMMAND", options.commands, "A shell command, for the next node");
  command.takes("-o,--output CAP", options.output, "Record the run").writes();
  command.takes("--headers-only", options.abridgement.keeps_only_headers,
                "Record no data of the programs; the capture then cannot be replayed");
  command.number("--last EVENTS", options.abridgement.last_event_count,
                 "Record only the end of the run; the capture then cannot be replayed", 1,
                 max_last_events);
  command.allow_junit(options.junit);
  command
      .takes("--scenario FILE", options.scenario, "The machine, or only faults for the default one")
      .reads();
  options.variation.declare(command);
  command.number("--patience SECONDS", options.patience,
                 "End the run when all have only waited for so long (default 3; 0 for never)", 0,
                 day_seconds);
  command.takes("--wire PLACE", options.wire,
                fmt::format("Join the switch to {}", outside::wire_forms));
  command.takes("--trust-commands", options.trusts_commands,
                "Let a program exit with an error, if its command succeeds");
  command.takes("--flags", options.flags, "Print the compiler's flags for a SCIF program")
      .excludes("--node");
  command.allow_force();
}

}  // namespace fabscope::cli
