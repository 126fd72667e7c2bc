#pragma once

// The schedules with which a fix is tested.

#include "fuzz/explore/exploration.h"
#include "fuzz/verify/interleaving.h"
#include "fuzz/verify/nearby_choices.h"

namespace fabscope {

struct Trial {
  Scenario scenario;
  std::unique_ptr<ChoiceSource> choices;
  std::string name;  ///< "seed 3", "a schedule near it".
  /// An edit can hide a failure from the scenario as it is written: by a sleep that outlasts any
  /// usual preemption, or by more allocations before the one that is made to fail. These undo that.
  enum class Change : std::uint8_t { none, long_preemption, moved_faults } change = Change::none;
};

/// Takes turns among schedules near the recorded one, sweeps of a pause, and fresh schedules.
class Trials {
 public:
  static constexpr std::uint64_t round_length = 8;

  /// `recorded` has the order up to the failure, and all choices. `failure_at` is about how far
  /// into the run that was, from 0 to 1. It borrows `scenario`.
  Trials(const Scenario& scenario, const Registry& registry, const Interleaving& recorded,
         double failure_at, bool may_change);

  [[nodiscard]] Trial next();
  /// Call it after each trial.
  void learn_from(const Trial& trial, const Run& run);
  /// The runs that are most like the recorded one are swept first.
  void offer_to_sweep(Interleaving& run);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// "searched 500 schedules near it, 750 with one step paused and 750 afresh".
  [[nodiscard]] std::string summary() const;

 private:
  struct Sweep {
    std::vector<Choice> schedule;
    std::vector<std::uint64_t> pauses;  ///< Those that are left.
  };

  /// False if there is nothing left to sweep.
  bool pause_a_step(Trial& trial);
  void lengthen_preemption(Trial& trial) const;
  /// False if there is none to move.
  bool move_faults(Trial& trial) const;

  const Scenario& scenario_;
  Explorer explorer_;
  RecordedTurns turns_;
  double failure_at_;
  bool may_change_;
  Interleaving::Order recorded_order_;
  std::unordered_set<std::uint64_t> offered_;
  std::multimap<std::size_t, Sweep, std::greater<>> waiting_sweeps_;  ///< By likeness.
  Sweep sweep_;
  bool has_timers_ = false;  ///< Virtual time has passed in some run.
  bool repeats_pause_ = false;
  std::uint64_t fault_place_ = 1;
  bool faults_persist_ = false;
  std::uint64_t count_ = 0;
  std::uint64_t paused_count_ = 0;
  std::uint64_t fresh_count_ = 0;
};

}  // namespace fabscope
