#include "fuzz/verify/trials.h"

#include <algorithm>

#include "core/base/text.h"
#include "fuzz/verify/paused_choices.h"

namespace fabscope {
namespace {

enum class TrialKind : std::uint8_t { nearby, paused, fresh };

constexpr std::array<TrialKind, Trials::round_length> trial_round{
    TrialKind::nearby, TrialKind::paused, TrialKind::fresh,  TrialKind::paused,
    TrialKind::fresh,  TrialKind::paused, TrialKind::nearby, TrialKind::fresh};

bool counts_its_matches(const FaultSpec& fault) { return fault.first != 1 || fault.times != 0; }

}  // namespace

Trials::Trials(const Scenario& scenario, const Registry& registry, const Interleaving& recorded,
               double failure_at, bool may_change)
    : scenario_(scenario),
      explorer_(scenario, registry, {}),
      turns_(recorded.choices),
      failure_at_(failure_at),
      may_change_(may_change),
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
  trial.name = "a schedule with one step paused";
  trial.choices = std::make_unique<PausedChoices>(sweep_.schedule, sweep_.pauses.back());
  // Where it may matter, each pause is tried again with a long preemption.
  if (repeats_pause_) lengthen_preemption(trial);
  repeats_pause_ = !repeats_pause_ && may_change_ && has_timers_;
  if (!repeats_pause_) sweep_.pauses.pop_back();
  return true;
}

Trial Trials::next() {
  const std::uint64_t place = count_ % round_length;
  const TrialKind kind = trial_round[place];
  Trial trial{scenario_};
  if (kind == TrialKind::paused && pause_a_step(trial)) {
    ++paused_count_;
  } else if (kind == TrialKind::fresh) {
    const Schedule schedule = SearchPlan().schedule_at(fresh_count_++);
    trial.choices = explorer_.choices_for(schedule);
    trial.name = schedule.text();
  } else {
    trial.choices = std::make_unique<NearbyChoices>(turns_, failure_at_, count_);
    trial.name = "a schedule near it";
  }
  if (place == round_length - 2 && !move_faults(trial)) lengthen_preemption(trial);
  if (place == round_length - 1) lengthen_preemption(trial);
  ++count_;
  return trial;
}

void Trials::lengthen_preemption(Trial& trial) const {
  if (!may_change_) return;
  trial.scenario.limits.preempt = Scenario::Limits::longest_preempt;
  trial.name += " and limit preempt=" + format_duration(Scenario::Limits::longest_preempt);
  trial.change = Trial::Change::long_preemption;
}

bool Trials::move_faults(Trial& trial) const {
  if (!may_change_ || std::ranges::none_of(scenario_.faults, counts_its_matches)) return false;
  for (FaultSpec& fault : trial.scenario.faults) {
    if (!counts_its_matches(fault)) continue;
    fault.first = fault_place_;
    if (faults_persist_) fault.times = UINT64_MAX;
  }
  trial.name += fmt::format(" and faults {} nth={}", faults_persist_ ? "from" : "at", fault_place_);
  trial.change = Trial::Change::moved_faults;
  return true;
}

void Trials::learn_from(const Trial& trial, const Run& run) {
  has_timers_ = has_timers_ || run.state().time() != Time();
  if (trial.change != Trial::Change::moved_faults) return;
  // Each place fails once, and then each fails along with all after it, as a retry would meet.
  const bool has_struck = std::ranges::any_of(run.faults().armed(), [](const Faults::Armed& fault) {
    return counts_its_matches(*fault.spec) && fault.fire_count != 0;
  });
  fault_place_ = has_struck ? fault_place_ + 1 : 1;
  if (!has_struck) faults_persist_ = !faults_persist_;
}

std::string Trials::summary() const {
  return fmt::format("searched {} near it, {} with one step paused and {} afresh",
                     counted(count_ - paused_count_ - fresh_count_, "schedule"), paused_count_,
                     fresh_count_);
}

}  // namespace fabscope
