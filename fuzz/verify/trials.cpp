#include "fuzz/verify/trials.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/trace/text.h"
#include "fuzz/verify/paused_choices.h"

namespace fabscope {
namespace {

enum class TrialKind : std::uint8_t { nearby, paused, fresh };

struct TrialPlace {
  TrialKind kind;
  bool stretches = false;
};

constexpr std::array<TrialPlace, Trials::round_length> trial_round{{{TrialKind::nearby},
                                                                    {TrialKind::paused},
                                                                    {TrialKind::fresh},
                                                                    {TrialKind::paused},
                                                                    {TrialKind::fresh},
                                                                    {TrialKind::paused},
                                                                    {TrialKind::nearby, true},
                                                                    {TrialKind::fresh, true}}};

bool counts_its_matches(const FaultSpec& fault) { return fault.first != 1 || fault.times != 0; }

}  // namespace

Trials::Trials(const Scenario& scenario, const Registry& registry, const Interleaving& recorded,
               double failure_at, bool may_stretch)
    : scenario_(scenario),
      explorer_(scenario, registry, {}),
      turns_(recorded.choices),
      failure_at_(failure_at),
      may_stretch_(may_stretch),
      recorded_order_(recorded.order) {}

void Trials::offer_to_sweep(Interleaving& run) {
  constexpr std::size_t most_pauses = 128;
  constexpr std::size_t most_waiting = 16;
  if (run.telling_steps.empty() || !offered_.insert(run.fingerprint).second) return;
  Sweep sweep{std::move(run.choices)};
  const std::size_t stride = 1 + run.telling_steps.size() / most_pauses;
  for (std::size_t index = count_ % stride; index < run.telling_steps.size(); index += stride)
    sweep.pauses.push_back(run.telling_steps[index]);
  waiting_sweeps_.emplace(run.likeness_to(recorded_order_), std::move(sweep));
  if (waiting_sweeps_.size() > most_waiting) waiting_sweeps_.erase(--waiting_sweeps_.end());
}

bool Trials::pause_a_step(Trial& trial) {
  if (sweep_.pauses.empty() && !waiting_sweeps_.empty())
    sweep_ = std::move(waiting_sweeps_.extract(waiting_sweeps_.begin()).mapped());
  if (sweep_.pauses.empty()) return false;
  trial.choices = std::make_unique<PausedChoices>(sweep_.schedule, sweep_.pauses.back());
  sweep_.pauses.pop_back();
  return true;
}

Trial Trials::next() {
  const auto [kind, stretches] = trial_round[count_ % round_length];
  Trial trial{scenario_};
  if (kind == TrialKind::paused && pause_a_step(trial)) {
    trial.name = "a schedule with one step paused";
    ++paused_count_;
  } else if (kind == TrialKind::fresh) {
    const Schedule schedule = SearchPlan().schedule_at(fresh_count_++);
    trial.choices = explorer_.choices_for(schedule);
    trial.name = schedule.text();
  } else {
    trial.choices = std::make_unique<NearbyChoices>(turns_, failure_at_, count_);
    trial.name = "a schedule near it";
  }
  if (stretches && may_stretch_) stretch(trial);
  ++count_;
  return trial;
}

/// An edit can hide a failure from the scenario as it is written: by a sleep that outlasts any
/// usual preemption, or by one more allocation before the one that is made to fail.
void Trials::stretch(Trial& trial) const {
  constexpr Time long_preemption = std::chrono::milliseconds(500);
  constexpr auto shifts = std::to_array<std::int64_t>({1, -1, 2, -2, 3, 4});
  // Fresh schedules alternate between two strategies, so this changes half as often.
  const std::uint64_t turn = count_ / round_length / 2;
  Scenario& scenario = trial.scenario;
  trial.is_stretched = true;
  if (turn % 2 == 0 || std::ranges::none_of(scenario.faults, counts_its_matches)) {
    scenario.limits.preempt = std::max(scenario.limits.preempt, long_preemption);
    trial.name += " with limit preempt=" + format_duration(scenario.limits.preempt);
    return;
  }
  const std::int64_t shift = shifts[turn / 2 % shifts.size()];
  for (FaultSpec& fault : scenario.faults)
    if (counts_its_matches(fault) && std::cmp_greater(fault.first, -shift))
      fault.first += static_cast<std::uint64_t>(shift);
  trial.name += fmt::format(" with each fault's nth moved by {}", shift);
}

std::string Trials::summary() const {
  return fmt::format("searched {} near it, {} with one step paused and {} afresh",
                     counted(count_ - paused_count_ - fresh_count_, "schedule"), paused_count_,
                     fresh_count_);
}

}  // namespace fabscope
