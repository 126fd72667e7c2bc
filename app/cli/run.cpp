#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/run_report.h"
#include "app/cli/scenario_options.h"
#include "core/trace/text.h"
#include "replay/scenario_edits.h"

namespace fabscope::cli {
namespace {

struct RunOptions {
  std::vector<std::string> scenarios;
  std::string output;
  std::string junit;
  ScenarioOptions variation;
  std::uint64_t explore = 1;
  std::string schedule;  ///< Empty for random in one run, and each strategy in turn in a search.
};

struct PreparedScenario {
  Recipe recipe;
  Scenario scenario;
};

/// All are read before any is run, so that a mistake in the last does not cost a whole search.
std::vector<PreparedScenario> prepare_all(const RunOptions& options, const Registry& registry) {
  std::vector<PreparedScenario> all;
  for (const std::string& name : options.scenarios) {
    Recipe recipe = find_scenario(name);
    options.variation.apply(recipe);
    Scenario scenario = prepare_scenario(recipe, registry);
    require_distinct(options.output, name);
    require_distinct(options.junit, name);
    all.push_back({std::move(recipe), std::move(scenario)});
  }
  return all;
}

std::optional<Strategy> find_strategy(const std::string& name) {
  if (name.empty()) return std::nullopt;
  const auto* found = std::ranges::find(strategy_names, name);
  if (found == strategy_names.end())
    throw InputError(
        fmt::format("--schedule takes {}, not '{}'", fmt::join(strategy_names, " or "), name));
  return static_cast<Strategy>(found - strategy_names.begin());
}

class ScenarioRunner {
 public:
  ScenarioRunner(const PreparedScenario& prepared, const Registry& registry)
      : prepared_(prepared),
        registry_(registry),
        explorer_(prepared.scenario, registry, prepared.recipe.defects) {}

  Exploration search(const RunOptions& options) {
    return explorer_.explore(options.variation.seed, options.explore,
                             find_strategy(options.schedule));
  }

  /// Runs one schedule, into the capture if there is one.
  RunReport run(const Schedule& schedule, CaptureWriter* writer) {
    Recipe recipe = prepared_.recipe;
    // A capture's seed is one that plain `run` repeats it with.
    recipe.seed =
        schedule.strategy == Strategy::random ? std::optional(schedule.seed) : std::nullopt;
    if (writer != nullptr) writer->metadata.recipe = recipe;
    EventDigest digest;
    EventVisitor digester([&](const Event& event, const State&) { digest.add(event); });
    const std::unique_ptr<ChoiceSource> choices = explorer_.choices_for(schedule);
    PinCount pins;
    PinCounter counter(pins, writer != nullptr ? static_cast<TraceObserver&>(*writer) : digester);
    Run run(prepared_.scenario, registry_, *choices, counter, recipe.defects);
    run.run_to_end();
    for (const std::size_t line : run.faults().unmatched_lines())
      print_warnings(
          std::array{fmt::format("{}:{}: this fault had nothing to strike", recipe.name, line)});
    RunReport report{recipe.name, schedule, Outcome::of(run)};
    report.pins = pins;
    if (writer != nullptr) writer->finish(report.outcome.verdict_text());
    report.digest = (writer != nullptr ? writer->digest() : digest).text();
    return report;
  }

  void add_search(RunReport& report, const Exploration& search) const {
    std::vector<Unmet>& unmet = report.outcome.verdict.unmet;
    std::erase_if(unmet, [](const Unmet& it) { return it.unreached; });
    for (const Expectation& expectation : prepared_.scenario.expectations)
      if (search.reached.contains(expectation.line))
        report.goals[expectation.line] = prepared_.scenario.watches[expectation.watch].text();
    for (const Unmet& goal : search.never_reached)
      unmet.push_back(
          {goal.line, fmt::format("none of {} has an event where {}",
                                  counted(search.run_count(), "run"), report.goals.at(goal.line))});
    if (!search.run_failed && search.pins.lacks_callbacks())
      unmet.push_back({module_line(prepared_.scenario).value_or(0), std::string(PinCount::advice)});
    report.pins = search.pins;
    report.search = search;
  }

 private:
  const PreparedScenario& prepared_;
  const Registry& registry_;
  Explorer explorer_;
};

Exit run_command(const Context& context, const RunOptions& options) {
  namespace fs = std::filesystem;
  const Registry& registry = *context.registry;
  const Schedule first{find_strategy(options.schedule).value_or(Strategy::random),
                       options.variation.seed};
  const std::vector<PreparedScenario> all = prepare_all(options, registry);
  if (!options.junit.empty() && !options.output.empty() &&
      fs::weakly_canonical(fs::absolute(options.junit)) ==
          fs::weakly_canonical(fs::absolute(options.output)))
    throw InputError(fmt::format("{}: the capture and the report need a file each", options.junit));
  std::optional<OutputFile> junit;
  if (!options.junit.empty()) junit.emplace(options.junit, context.overwrite());
  std::optional<CaptureWriter> writer;
  if (!options.output.empty())
    writer.emplace(options.output, context.overwrite(), metadata_for(all[0].recipe, registry),
                   registry.layouts());

  std::vector<JunitCase> cases;
  for (const PreparedScenario& prepared : all) {
    ScenarioRunner runner(prepared, registry);
    // The capture gets the first failure, or else the last scenario.
    const bool last = &prepared == &all.back();
    Exploration search{first};
    if (options.explore > 1 || (writer && !last)) search = runner.search(options);
    const bool records = writer && (last || !search.passed());
    RunReport report = runner.run(search.chosen, records ? &*writer : nullptr);
    if (records) writer.reset();
    if (options.explore > 1) runner.add_search(report, search);
    context.json ? report.print_as_json() : report.print_as_text();
    cases.push_back(report.as_junit_case());
  }
  if (junit) junit->commit(junit_xml("run", cases));
  const auto failed = std::ranges::count(cases, JunitCase::Result::failure, &JunitCase::result);
  if (all.size() > 1 && !context.json)
    print_line(fmt::format("{} passed, {} failed", std::ssize(all) - failed, failed));
  return failed == 0 ? Exit::clean : Exit::failed;
}

}  // namespace

void declare_run(Command& root) {
  Command& command = root.add("run", "Simulate scenarios, check them and record a run");
  RunOptions& options = command.runs(run_command);
  command.texts("scenarios", options.scenarios, "Files, or names of built-in scenarios")
      .required()
      .offers_listed("scenarios");
  command
      .text("-o,--output", options.output,
            "Record the first run that fails, or else the last scenario")
      .shown_as("CAP");
  options.variation.declare(command);
  command.number("--explore", options.explore,
                 "Try this many schedules of each, up to the first that fails", 1);
  command
      .text("--schedule", options.schedule, "random or pct (default: random; a search uses both)")
      .shown_as("NAME")
      .offers(strategy_names);
  command.text("--junit", options.junit, "Write a JUnit report").shown_as("XML");
  command.allow_module();
  command.allow_force();
}

}  // namespace fabscope::cli
