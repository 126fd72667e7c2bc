#include "fuzz/explore/exploration.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "fuzz/explore/pct_choices.h"
#include "replay/io/progress.h"
#include "replay/minimize/scenario_edits.h"

namespace fabscope {
namespace {

/// What one run reached.
class RunSurvey final : public TraceObserver {
 public:
  explicit RunSurvey(const Registry& registry) : registry_(registry) {}

  void on_event(const Event& event, const State& /*state*/) override {
    counts_.see(event, registry_);
    if (event.transport == core_transport) return;
    if (event.action == Action::entered) callbacks_.insert(key_of(event));
    if (event.action == Action::changed) states_.insert(key_of(event));
  }
  void on_finding(const Finding& finding) override { findings_.insert(finding.rule); }
  void on_choice(const Choice& choice) override {
    constexpr std::uint64_t odd_multiplier = 0x9e37'79b9'7f4a'7c15;
    for (const std::uint64_t part : {std::uint64_t{crc32(as_bytes(choice.what))}, choice.ordinal,
                                     std::uint64_t{choice.detail}})
      fingerprint = (std::rotl(fingerprint, 23) ^ part) * odd_multiplier;
    ++choice_count;
  }

  void add_to(Exploration& exploration) const {
    exploration.counts.add(counts_);
    for (const std::string& name : findings_) ++exploration.findings[name];
    for (const std::string& name : callbacks_) ++exploration.callbacks[name];
    for (const std::string& name : states_) ++exploration.states[name];
  }

  std::uint64_t fingerprint = 0;  ///< Of its choices.
  std::uint64_t choice_count = 0;

 private:
  static std::string key_of(const Event& event) {
    return fmt::format("{}:{}", event.transport, event.name);
  }

  const Registry& registry_;
  Counts counts_;
  std::set<std::string> findings_;
  std::set<std::string> callbacks_;
  std::set<std::string> states_;
};

/// A line for the names of each transport. One that some runs missed has its count.
void describe_tally(std::vector<std::string>& lines, std::string_view what,
                    const Exploration::Tally& tally, std::uint64_t run_count) {
  std::map<std::string, std::vector<std::string>> by_transport;
  for (const auto& [key, count] : tally) {
    const std::size_t name_start = key.find(':') + 1;
    const std::string name = key.substr(name_start);
    by_transport[name_start == 0 ? "" : key.substr(0, name_start - 1) + ' '].push_back(
        count == run_count ? name : fmt::format("{} (in {})", name, count));
  }
  if (by_transport.empty()) lines.push_back(fmt::format("{}: none", what));
  for (const auto& [transport, names] : by_transport)
    lines.push_back(fmt::format("{}{}: {}", transport, what, fmt::join(names, ", ")));
}

std::vector<std::string> describe_reach(const Exploration& search, std::string extent) {
  const std::uint64_t run_count = search.run_count();
  std::vector lines{std::move(extent)};
  describe_tally(lines, "states", search.states, run_count);
  describe_tally(lines, "callbacks", search.callbacks, run_count);
  describe_tally(lines, "findings", search.findings, run_count);
  for (const auto& [line, goal] : search.goals)
    lines.push_back(
        fmt::format("line {}: {}{}", line, goal.filter,
                    goal.run_count == run_count ? "" : fmt::format(" (in {})", goal.run_count)));
  if (search.counts.has_begun()) lines.push_back("all schedules: " + search.counts.text());
  return lines;
}

}  // namespace

std::string Schedule::text() const {
  if (picks) return "a schedule with " + counted(preemption_count, "preemption");
  if (strategy == Strategy::random) return fmt::format("seed {}", seed);
  return fmt::format("seed {}, schedule {}", seed, strategy_names[raw(strategy)]);
}

struct Explorer::Attempt {
  Attempt(Explorer& explorer, Schedule tried)
      : schedule(std::move(tried)),
        choices(explorer.choices_for(schedule)),
        survey(explorer.registry_),
        run(explorer.scenario_, explorer.registry_, *choices, survey, explorer.defects_) {}
  Attempt(Explorer& explorer, BoundedSearch& search)
      : survey(explorer.registry_),
        run(explorer.scenario_, explorer.registry_, search, survey, explorer.defects_) {
    search.watch(run.scheduler());
  }

  /// True once the run has ended.
  bool advance(std::uint64_t max_steps) {
    while (max_steps-- != 0 && run.step()) {
    }
    return run.ended();
  }

  Schedule schedule;
  std::unique_ptr<ChoiceSource> choices;
  RunSurvey survey;
  Run run;
};

Explorer::Explorer(Scenario scenario, const Registry& registry, std::vector<std::string> defects,
                   SearchPlan plan)
    : scenario_(std::move(scenario)),
      registry_(registry),
      defects_(std::move(defects)),
      plan_(plan) {
  if (plan.max_preemptions) bounded_.emplace(*plan.max_preemptions);
  for (const Expectation& expectation : scenario_.expectations)
    if (expectation.about == Expectation::About::events && !expectation.count)
      exploration_.goals[expectation.line] = {scenario_.watches[expectation.watch].text()};
}

Explorer::~Explorer() = default;

bool Explorer::measure_horizon(std::uint64_t max_steps) {
  if (horizon_) return true;
  // From a fixed run, so that a schedule does not depend on those that were tried before it.
  if (!measuring_) measuring_ = std::make_unique<Attempt>(*this, Schedule());
  if (!measuring_->advance(max_steps)) return false;
  horizon_ = std::exchange(measuring_, nullptr)->survey.choice_count;
  return true;
}

std::unique_ptr<ChoiceSource> Explorer::choices_for(const Schedule& schedule) {
  if (schedule.picks) return std::make_unique<PickedChoices>(*schedule.picks);
  if (schedule.strategy == Strategy::random) return std::make_unique<SeededChoices>(schedule.seed);
  measure_horizon(UINT64_MAX);
  const std::uint64_t horizon = horizon_.value_or(0);
  if (!module_line(scenario_)) return std::make_unique<PctChoices>(schedule.seed, horizon);
  // A driver switches at every lock and atomic, so a race is one step among many more.
  return std::make_unique<PctChoices>(schedule.seed, horizon, 3 + horizon / 3);
}

bool Explorer::go_on(std::uint64_t max_steps) {
  if (has_ended_) return false;
  if (!attempt_ && bounded_) attempt_ = std::make_unique<Attempt>(*this, *bounded_);
  if (!attempt_) {
    const Schedule schedule = plan_.schedule_at(exploration_.run_count());
    if (schedule.strategy == Strategy::pct && !measure_horizon(max_steps)) return true;
    attempt_ = std::make_unique<Attempt>(*this, schedule);
  }
  if (!attempt_->advance(max_steps)) return true;
  const std::unique_ptr<Attempt> attempt = std::exchange(attempt_, nullptr);
  if (bounded_) {
    has_ended_ = !step_bounded_search(*bounded_, *attempt);
  } else {
    account_for(*attempt);
    has_ended_ = exploration_.verdict.failed() || exploration_.run_count() >= plan_.count;
  }
  if (has_ended_) conclude();
  return !has_ended_;
}

const Exploration& Explorer::explore() {
  constexpr std::uint64_t steps_between_reports = 4096;
  while (go_on(steps_between_reports))
    report_progress([this] {
      return fmt::format("Exploring: {} of {} schedules", exploration_.run_count(), plan_.count);
    });
  return exploration_;
}

void Explorer::account_for(const Attempt& attempt) {
  if (exploration_.run_count() == 0)
    untried_ = attempt.run.untried();
  else if (!untried_.parts.empty())
    untried_.intersect(attempt.run.untried());
  ++exploration_.run_counts[raw(attempt.schedule.strategy)];
  attempt.survey.add_to(exploration_);
  if (fingerprints_.size() < Exploration::max_distinct)
    fingerprints_.insert(attempt.survey.fingerprint);

  Verdict verdict = attempt.run.verdict();
  for (auto& [line, goal] : exploration_.goals)
    if (std::ranges::count(verdict.unmet, line, &Unmet::line) == 0) ++goal.run_count;
  const std::size_t unreached_count = std::erase_if(verdict.unmet, std::mem_fn(&Unmet::unreached));
  if (verdict.failed() || unreached_count < fewest_unreached_) {
    fewest_unreached_ = unreached_count;
    exploration_.chosen = attempt.schedule;
  }
  exploration_.verdict.add(verdict);
}

bool Explorer::step_bounded_search(BoundedSearch& search, Attempt& attempt) {
  exploration_.is_finished = false;
  if (search.is_new()) {
    if (exploration_.run_count() == plan_.count) return false;
    attempt.schedule = {.picks = search.picks(), .preemption_count = search.bound()};
    account_for(attempt);
    if (exploration_.verdict.failed()) return false;
  }
  exploration_.is_finished = !search.advance();
  return exploration_.is_finished == false;
}

std::string Explorer::describe_extent() const {
  const Exploration& search = exploration_;
  const std::string count = counted(search.run_count(), "schedule");
  if (!bounded_)
    return fmt::format("explored {} ({} random, {} pct), {}{} distinct", count,
                       search.run_counts[raw(Strategy::random)],
                       search.run_counts[raw(Strategy::pct)],
                       search.distinct_count == Exploration::max_distinct ? "at least " : "",
                       search.distinct_count);
  const std::uint64_t bound = bounded_->bound();
  if (search.is_finished == true)
    return fmt::format("explored {}: every one {}", count,
                       bounded_->has_seen_all() ? "that there is"
                                                : "with at most " + counted(bound, "preemption"));
  if (bound == 0) return "explored " + count;
  return fmt::format("explored {}, among them every one with at most {}", count,
                     counted(bound - 1, "preemption"));
}

void Explorer::conclude() {
  Verdict& verdict = exploration_.verdict;
  exploration_.distinct_count = fingerprints_.size();
  verdict.examined = describe_reach(exploration_, describe_extent());
  // A search that a failure has cut short says nothing about what chance might have brought.
  const bool was_cut_short = verdict.failed();
  if (was_cut_short)
    std::erase_if(untried_.parts,
                  [](const auto& it) { return it.second == Untried::Cause::chance; });
  untried_.add_to(verdict, exploration_.run_count());
  if (was_cut_short) return;
  if (exploration_.is_finished == false)
    verdict.unexamined.push_back(
        fmt::format("there are more than {} with at most {}; raise --explore or lower the bound",
                    counted(plan_.count, "schedule"),
                    counted(plan_.max_preemptions.value_or(0), "preemption")));
  for (const auto& [line, goal] : exploration_.goals)
    if (goal.run_count == 0)
      verdict.unmet.push_back({line,
                               fmt::format("none of {} has an event where {}",
                                           counted(exploration_.run_count(), "run"), goal.filter),
                               true});
  if (const std::string_view advice = exploration_.counts.advice();
      plan_.count > 1 && !advice.empty())
    verdict.unmet.push_back({module_line(scenario_).value_or(0), std::string(advice), true});
}

}  // namespace fabscope
