#include "fuzz/exploration.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "fuzz/pct_choices.h"
#include "replay/scenario_edits.h"

namespace fabscope {
namespace {

/// What one run reached.
class RunSurvey final : public TraceObserver {
 public:
  void on_event(const Event& event, const State& /*state*/) override {
    if (event.transport == core_transport) return;
    pins_.see(event);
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
    exploration.pins.add(pins_);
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

  PinCount pins_;
  std::set<std::string> findings_;
  std::set<std::string> callbacks_;
  std::set<std::string> states_;
};

}  // namespace

std::uint64_t Explorer::horizon() {
  // From a fixed run, so that a schedule does not depend on those that were tried before it.
  if (!horizon_) {
    SeededChoices choices(1);
    RunSurvey survey;
    Run(*scenario_, *registry_, choices, survey, *defects_).run_to_end();
    horizon_ = survey.choice_count;
  }
  return *horizon_;
}

std::unique_ptr<ChoiceSource> Explorer::choices_for(const Schedule& schedule) {
  if (schedule.strategy == Strategy::random) return std::make_unique<SeededChoices>(schedule.seed);
  if (!module_line(*scenario_)) return std::make_unique<PctChoices>(schedule.seed, horizon());
  // A driver switches at every lock and atomic, so a race is one step among many more.
  return std::make_unique<PctChoices>(schedule.seed, horizon(), 3 + horizon() / 3);
}

Exploration Explorer::explore(std::uint64_t first_seed, std::uint64_t count,
                              std::optional<Strategy> only) {
  Exploration exploration;
  for (const Expectation& expectation : scenario_->expectations)
    if (expectation.about == Expectation::About::events && !expectation.count)
      exploration.reached[expectation.line] = 0;
  std::unordered_set<std::uint64_t> fingerprints;
  std::size_t fewest_unreached = SIZE_MAX;
  for (std::uint64_t index = 0; index < count && !exploration.run_failed; ++index) {
    const Schedule schedule{only.value_or(static_cast<Strategy>(index % strategy_names.size())),
                            first_seed + index};
    const std::unique_ptr<ChoiceSource> choices = choices_for(schedule);
    RunSurvey survey;
    Run run(*scenario_, *registry_, *choices, survey, *defects_);
    run.run_to_end();
    const Verdict verdict = run.verdict();

    ++exploration.run_counts[raw(schedule.strategy)];
    survey.add_to(exploration);
    if (fingerprints.size() < Exploration::max_distinct) fingerprints.insert(survey.fingerprint);
    for (auto& [line, run_count] : exploration.reached)
      if (std::ranges::find(verdict.unmet, line, &Unmet::line) == verdict.unmet.end()) ++run_count;
    exploration.run_failed =
        !verdict.unexpected.empty() || !std::ranges::all_of(verdict.unmet, &Unmet::unreached);
    if (exploration.run_failed || verdict.unmet.size() < fewest_unreached) {
      fewest_unreached = verdict.unmet.size();
      exploration.chosen = schedule;
      exploration.never_reached = verdict.unmet;
    }
  }
  exploration.distinct_count = fingerprints.size();
  std::erase_if(exploration.never_reached, [&](const Unmet& unmet) {
    return exploration.run_failed || exploration.reached.at(unmet.line) != 0;
  });
  return exploration;
}

}  // namespace fabscope
