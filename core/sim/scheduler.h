#pragma once

#include <functional>

#include "core/sim/agenda.h"

namespace fabscope {

class Scheduler;

/// Whether the things on one node may run.
struct Power {
  Time stalled_until{};
  bool dead = false;
};

/// Where an activity runs and whom its events name.
struct Placement {
  const Power* power = nullptr;
  ObjectId thread = ObjectId::none;
  ObjectId actor = ObjectId::none;
};

/// Something that runs in steps: a thread, a link or a timer. It has at most one step pending.
class Activity : public Immovable {
 public:
  /// Recorded schedules name steps by `label`, so it must not depend on anything but the run.
  Activity(Scheduler& scheduler, std::string label, Placement placement);
  ~Activity() override { cancel(); }

  /// Makes the step runnable now, as a consequence of the current event.
  void wake();
  /// Replaces any pending step by one at `time`.
  void wake_at(Time time, Urgency urgency = Urgency::work);
  void cancel();
  [[nodiscard]] bool pending() const { return turn_.where != Turn::Where::nowhere; }
  [[nodiscard]] Time due() const { return turn_.due(); }

 protected:
  virtual void run() = 0;

  Scheduler& scheduler_;
  Placement placement_;

 private:
  friend class Scheduler;

  Agenda& agenda_;
  Turn turn_;
};

class Timer final : public Activity {
 public:
  Timer(Scheduler& scheduler, std::string label, Placement placement, std::function<void()> action)
      : Activity(scheduler, std::move(label), placement), action_(std::move(action)) {}

 private:
  void run() override { action_(); }

  std::function<void()> action_;
};

/// Runs one activity at a time in virtual time, asking the choice source which.
class Scheduler : Immovable {
 public:
  Scheduler(Tracer& tracer, ChoiceSource& choices) : tracer_(tracer), agenda_(tracer, choices) {}

  [[nodiscard]] Tracer& tracer() const { return tracer_; }
  [[nodiscard]] Activity* current() const { return current_; }
  void set_preemption(Time longest) { agenda_.preemption = longest; }

  /// True when nothing is pending but background timers and fruitless polls.
  [[nodiscard]] bool idle() const;
  /// When the next step is due. The scheduler must not be idle.
  [[nodiscard]] Time next_due() const { return agenda_.next_due(); }
  [[nodiscard]] bool is_preemption(std::size_t index) const { return agenda_.is_preemption(index); }
  [[nodiscard]] std::size_t ordinal_of(std::size_t index) const {
    return agenda_.ordinal_of(index);
  }
  /// Runs one step. The scheduler must not be idle.
  void step();

  /// Says that something useful happened, or will at `until`.
  void note_progress(Time until = {});
  /// Says that a fault has struck, so that the time until now does not count against anyone.
  void note_fault() { restart_stall_clock(tracer_.now); }
  /// True after that much time, and many steps, with neither. One long timeout is not a stall.
  [[nodiscard]] bool busy_in_vain(Time limit) const {
    return tracer_.now - last_progress_ > limit && steps_without_progress_ > max_steps_in_vain;
  }

 private:
  friend class Activity;
  static constexpr unsigned max_fruitless_polls = 3;

  static constexpr std::uint64_t max_steps_in_vain = 1000;
  /// No more count of one instant, since a burst of work before a long timeout is no stall.
  static constexpr std::uint64_t max_steps_of_a_burst = 100;

  void restart_stall_clock(Time from);

  Tracer& tracer_;
  Agenda agenda_;
  Activity* current_ = nullptr;
  std::uint64_t progress_count_ = 0;
  Time last_progress_{};
  std::uint64_t steps_without_progress_ = 0;
  std::uint64_t steps_this_instant_ = 0;
};

}  // namespace fabscope
