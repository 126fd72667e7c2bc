#include <csignal>

#include "app/cli/commands/commands.h"
#include "app/cli/program_runs.h"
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
  host::Plan plan;
  std::string scenario;
  std::string output;
  std::string junit;
  std::string wire;
  ScenarioOptions variation;
  std::optional<std::uint64_t> explore;
  host::SearchOptions search;
  Abridgement abridgement;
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
  if (options.plan.commands.empty()) throw InputError("give each program as --node 'COMMAND'");
  if (!options.explore && (options.search.has_faults || options.search.jobs != 1))
    throw InputError("--faults and --jobs are for a search, so they need --explore N");
  host::Plan plan = options.plan;
  plan.config = options.scenario.empty() ? RunConfig{"host"} : find_scenario(options.scenario);
  plan.output = options.output;
  plan.overwrite = context.overwrite();
  for (const std::string& command : plan.commands)
    for (const std::string& output : {options.output, options.junit})
      require_distinct(output, command.substr(0, command.find(' ')));
  if (options.output.empty() && !options.abridgement.keeps_all())
    throw InputError("--headers-only and --last say what a capture keeps, so they need --output");
  plan.abridgement = options.abridgement;
  plan.wire = options.wire;
  options.variation.apply(plan.config);
  plan.nodes = host::place_commands(plan.config, plan.commands, *context.registry);
  Results results("host", options.junit, context);
  host::SearchOptions search = options.search;
  search.run_count = options.explore.value_or(1);
  search.first_seed = options.variation.seed;
  const host::Result result = options.explore ? search_programs(plan, *context.registry, search)
                                              : host::host_commands(plan, *context.registry);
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
  constexpr std::uint64_t max_last_events = 10'000'000;
  Command& command = root.add("host", "Run verbs, libfabric and SCIF programs on simulated nodes");
  HostOptions& options = command.runs(host_command);
  declare_commands(command, options.plan, "A shell command, for the next node");
  command.number("--explore", options.explore,
                 "Try this many runs with other timings, up to the first that fails", 1);
  command.takes("--faults", options.search.has_faults,
                "Also with loss, RNR, links that flap, peers that die and failed registrations");
  command.number("--jobs", options.search.jobs, "Runs at a time (default 1)", 1, host::max_jobs);
  command
      .takes("-o,--output CAP", options.output, "Record the run; of a search, the one that fails")
      .writes();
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
  command
      .takes("--wire PLACE", options.wire,
             fmt::format("Join the switch to {}", outside::wire_forms))
      .excludes("--explore");
  command.takes("--flags", options.flags, "Print the compiler's flags for a SCIF program")
      .excludes("--node");
  command.allow_force();
}

}  // namespace fabscope::cli
