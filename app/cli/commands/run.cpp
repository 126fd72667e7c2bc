#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands/commands.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/run_report.h"
#include "app/cli/report/verdict_output.h"
#include "app/cli/scenario_options.h"
#include "app/host/wire/wired_run.h"
#include "replay/io/interruption.h"
#include "replay/run/module_declarations.h"

namespace fabscope::cli {
namespace {

struct RunOptions {
  std::vector<std::string> scenarios;
  std::string output;
  std::string junit;
  ScenarioOptions variation;
  std::uint64_t explore = 1;
  std::string schedule;  ///< Empty for random in one run, and each strategy in turn in a search.
  std::optional<std::uint64_t> preemptions;
  std::string wire;
  std::string patience;
};

struct PreparedScenario {
  RunConfig config;
  Scenario scenario;
};

/// All are read before any is run, so that a mistake in the last does not cost a whole search.
std::vector<PreparedScenario> prepare_all(const RunOptions& options, const Registry& registry) {
  std::vector<PreparedScenario> all;
  for (const std::string& name : options.scenarios) {
    RunConfig config = find_scenario(name);
    options.variation.apply(config);
    config.text = with_declarations_of(registry.module, config.text);
    Scenario scenario = prepare_scenario(config, registry);
    require_known_names(scenario, registry);
    all.push_back({std::move(config), std::move(scenario)});
  }
  return all;
}

std::optional<Strategy> find_strategy(const std::string& name) {
  if (name.empty()) return std::nullopt;
  const auto* found = std::ranges::find(strategy_names, name);
  if (found == strategy_names.end())
    throw InputError("--schedule takes {}, not '{}'", fmt::join(strategy_names, " or "), name);
  return static_cast<Strategy>(found - strategy_names.begin());
}

/// The outside that a run is joined to.
struct Wiring {
  std::unique_ptr<outside::Wire> wire;
  Time patience = std::chrono::seconds(3);
};

Wiring open_wiring(const RunOptions& options) {
  Wiring wiring;
  if (options.wire.empty() && !options.patience.empty())
    throw InputError("--patience is for the peer on a wire, so it needs --wire");
  if (options.wire.empty()) return wiring;
  if (options.scenarios.size() > 1 || options.explore > 1)
    throw InputError(
        "--wire takes one scenario and one schedule, since the peer cannot start over");
  if (!options.patience.empty()) {
    const auto time =
        parse_duration(options.patience + (parse_number(options.patience) ? "s" : ""));
    if (!time || *time > std::chrono::days(1))
      throw InputError("--patience takes a time of up to a day, such as 10s or 200us, not '{}'",
                       options.patience);
    wiring.patience = *time;
  }
  wiring.wire = outside::open_wire(options.wire);
  catch_interruptions();
  return wiring;
}

/// Runs one schedule, into the capture if there is one. A search's verdict stands for its own.
RunReport run_schedule(const PreparedScenario& prepared, const Registry& registry,
                       Explorer& explorer, const Schedule& schedule,
                       std::optional<Exploration> search, CaptureWriter* writer,
                       const Wiring& wiring) {
  RunConfig config = prepared.config;
  config.seed = schedule.plain_seed();
  if (writer != nullptr) writer->metadata.config = config;
  EventDigest digest;
  EventVisitor digester([&](const Event& event, const State&) { digest.add(event); });
  const std::unique_ptr<ChoiceSource> choices = explorer.choices_for(schedule);
  Counts counts;
  CountingObserver counter(counts, registry,
                           writer != nullptr ? static_cast<TraceObserver&>(*writer) : digester);
  Run run(prepared.scenario, registry, *choices, counter, config.defects);
  const auto flush = [&, flushed = Seq::none]() mutable {
    if (writer != nullptr && std::exchange(flushed, run.state().seq()) != run.state().seq())
      writer->flush(&run.state());
  };
  const Verdict on_wire =
      wiring.wire ? outside::run_on_wire(run, *wiring.wire, wiring.patience, flush) : Verdict();
  constexpr std::uint64_t steps_between_reports = 4096;
  while (run.step())
    if (run.step_count() % steps_between_reports == 0)
      report_progress([&] {
        return fmt::format("Running {}: {}", config.name, counted(raw(run.state().seq()), "event"));
      });
  Outcome outcome = Outcome::of(run);
  outcome.verdict.add(on_wire);
  if (search) {
    outcome.verdict = search->verdict;
    counts = search->counts;
  } else if (counts.has_begun()) {
    outcome.verdict.examined.push_back("this schedule: " + counts.text());
  }
  if (writer != nullptr) writer->finish(outcome.verdict);
  return {config.name,        schedule,
          std::move(outcome), (writer != nullptr ? writer->digest() : digest).text(),
          std::move(search),  counts};
}

Exit run_command(const Context& context, const RunOptions& options) {
  const ShownProgress progress;
  const Registry& registry = *context.registry;
  const SearchPlan plan{options.variation.seed, options.explore, find_strategy(options.schedule),
                        options.preemptions};
  if (plan.max_preemptions && plan.count == 1)
    throw InputError("--preemptions needs --explore N, the most schedules to try");
  const std::vector<PreparedScenario> all = prepare_all(options, registry);
  const Wiring wiring = open_wiring(options);
  Results results("run", options.junit, context);
  std::optional<CaptureWriter> writer;
  if (!options.output.empty())
    writer.emplace(options.output, context.overwrite(), metadata_for(all[0].config, registry),
                   registry.layouts());

  for (const PreparedScenario& prepared : all) {
    Explorer explorer(prepared.scenario, registry, prepared.config.defects, plan);
    std::optional<Exploration> search;
    if (plan.count > 1) search = explorer.explore();
    // The capture gets the first failure, or else the last scenario.
    const bool records =
        writer && (&prepared == &all.back() || explorer.explore().verdict.failed());
    const Schedule schedule = search ? search->chosen : plan.schedule_at(0);
    const RunReport report = run_schedule(prepared, registry, explorer, schedule, std::move(search),
                                          records ? &*writer : nullptr, wiring);
    if (records) writer.reset();
    context.json ? report.print_as_json() : report.print_as_text();
    results.add(report.as_test_case());
  }
  results.print_tally();
  return results.finish();
}

}  // namespace

void declare_run(Command& root) {
  Command& command = root.add("run", "Simulate scenarios, check them and record a run");
  RunOptions& options = command.runs(run_command);
  command.takes("scenarios", options.scenarios, "Files, or names of built-in scenarios")
      .required()
      .offers_listed("scenarios");
  command
      .takes("-o,--output CAP", options.output,
             "Record the first run that fails, or else the last scenario")
      .writes();
  options.variation.declare(command);
  command.number("--explore", options.explore,
                 "Try this many schedules of each, up to the first that fails", 1);
  command
      .takes("--schedule NAME", options.schedule,
             "random or pct (default: random; a search uses both)")
      .offers(strategy_names);
  command
      .number("--preemptions K", options.preemptions,
              "With --explore, go through every schedule with at most this many")
      .excludes("--schedule");
  command.takes("--wire PLACE", options.wire,
                fmt::format("Join the switch to {}", outside::wire_forms));
  command.takes("--patience TIME", options.patience,
                "How long idle threads wait for the wire (default 3s; 0 for ever)");
  command.allow_junit(options.junit);
  command.allow_module();
  command.allow_force();
}

}  // namespace fabscope::cli
