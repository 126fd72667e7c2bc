#include <fmt/core.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "core/trace/text.h"
#include "replay/replay.h"

namespace fabscope::cli {
namespace {

struct Exploration {
  std::uint64_t seed =
      0;  ///< Of the run to report: the first that fails, or else that reaches most.
  std::uint64_t run_count = 0;
  std::vector<Unmet> never_reached;
};

/// An `expect reached` has to hold in one run of an exploration, and all else in every run.
Exploration explore(const Scenario& scenario, const Recipe& recipe, const Registry& registry,
                    const RunOptions& options) {
  Exploration exploration{options.variation.seed};
  TraceObserver nobody;
  std::size_t fewest_unreached = SIZE_MAX;
  for (; exploration.run_count < options.explore; ++exploration.run_count) {
    SeededChoices choices(options.variation.seed + exploration.run_count);
    Run run(scenario, registry, choices, nobody, recipe.defects);
    run.run_to_end();
    const Verdict verdict = run.verdict();
    if (!verdict.unexpected.empty() || !std::ranges::all_of(verdict.unmet, &Unmet::unreached))
      return {options.variation.seed + exploration.run_count, exploration.run_count + 1};
    if (verdict.unmet.size() < fewest_unreached) {
      fewest_unreached = verdict.unmet.size();
      exploration.seed = options.variation.seed + exploration.run_count;
    }
    if (exploration.run_count == 0) exploration.never_reached = verdict.unmet;
    std::erase_if(exploration.never_reached, [&](const Unmet& unmet) {
      return std::ranges::find(verdict.unmet, unmet.line, &Unmet::line) == verdict.unmet.end();
    });
  }
  return exploration;
}

void report_json(const Recipe& recipe, const Outcome& outcome, const std::string& digest,
                 std::uint64_t run_count) {
  std::vector<JsonObject> findings;
  findings.reserve(outcome.findings.size());
  for (const Finding& finding : outcome.findings) findings.push_back(to_json(finding, {}));
  JsonObject object;
  print_json(object.add("scenario", recipe.name)
                 .add("seed", recipe.seed.value_or(0))
                 .add("runs", run_count)
                 .add_flag("passed", outcome.verdict.passed())
                 .add("events", outcome.event_count)
                 .add("time_ns", outcome.duration.count())
                 .add("digest", digest)
                 .add("findings", findings)
                 .add("failures", describe(outcome.verdict, recipe.name)));
}

void report_text(const Recipe& recipe, const Outcome& outcome, const std::string& digest,
                 std::uint64_t run_count) {
  constexpr std::size_t max_shown = 100;
  const Verdict& verdict = outcome.verdict;
  if (run_count > 1) print_line(fmt::format("explored {}", counted(run_count, "schedule")));
  print_line(fmt::format("{}, seed {}: {} in {} of virtual time, digest {}", recipe.name,
                         recipe.seed.value_or(0), counted(outcome.event_count, "event"),
                         format_duration(outcome.duration), digest));
  const std::size_t shown = std::min(max_shown, outcome.findings.size());
  for (const Finding& finding : std::span(outcome.findings).first(shown))
    print_finding(finding, {}, false);
  if (shown < outcome.findings.size())
    print_line(fmt::format("and {} more; 'fabscope check' on a capture prints them all",
                           outcome.findings.size() - shown));
  for (const std::string& line : describe(Verdict{.unmet = verdict.unmet}, recipe.name))
    print_line(line);
  std::string reasons;
  if (!verdict.unexpected.empty())
    reasons += "; " + counted(verdict.unexpected.size(), "unexpected error");
  if (!verdict.unmet.empty()) reasons += "; " + counted(verdict.unmet.size(), "failed expectation");
  print_line(fmt::format("{}: {}{}", verdict.passed() ? "passed" : "FAILED",
                         tally(outcome.findings), reasons));
}

}  // namespace

void ScenarioOptions::apply(Recipe& recipe) const {
  recipe.seed = seed;
  recipe.defects = defects;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == setting.size())
      throw InputError(fmt::format("--set takes NAME=VALUE, not '{}'", setting));
    recipe.settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
}

Exit run_command(const Context& context, const RunOptions& options) {
  const Registry& registry = *context.registry;
  Recipe recipe = find_scenario(options.scenario);
  options.variation.apply(recipe);
  const Scenario scenario = prepare_scenario(recipe, registry);
  require_distinct(options.output, options.scenario);
  std::optional<CaptureWriter> writer;
  if (!options.output.empty())
    writer.emplace(options.output, context.overwrite(), metadata_for(recipe, registry));

  Exploration exploration{options.variation.seed, 1};
  if (options.explore > 1) exploration = explore(scenario, recipe, registry, options);
  recipe.seed = exploration.seed;
  if (writer) writer->metadata.recipe = recipe;

  EventDigest digest;
  EventVisitor digester([&](const Event& event, const State&) { digest.add(event); });
  SeededChoices choices(exploration.seed);
  Run run(scenario, registry, choices, writer ? static_cast<TraceObserver&>(*writer) : digester,
          recipe.defects);
  run.run_to_end();
  for (const std::size_t line : run.faults().unmatched_lines())
    print_warnings(
        std::array{fmt::format("{}:{}: this fault had nothing to strike", recipe.name, line)});
  Outcome outcome = Outcome::of(run);
  if (writer) writer->finish(outcome.verdict_text());
  if (options.explore > 1) {
    std::erase_if(outcome.verdict.unmet, [](const Unmet& unmet) { return unmet.unreached; });
    std::ranges::copy(exploration.never_reached, std::back_inserter(outcome.verdict.unmet));
  }
  (context.json ? report_json : report_text)(
      recipe, outcome, (writer ? writer->digest() : digest).text(), exploration.run_count);
  return outcome.verdict.passed() ? Exit::clean : Exit::failed;
}

}  // namespace fabscope::cli
