#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/sim/choices.h"
#include "core/trace/tracer.h"

namespace fabscope {

class Activity;

/// Whether a pending wake-up keeps the machine from being idle.
enum class Urgency : std::uint8_t {
  work,        ///< It does.
  poll,        ///< It does until it has fired a few times with no progress anywhere.
  background,  ///< It does not: a watchdog, say.
};

/// An activity's next step.
struct Turn {
  enum class Where : std::uint8_t { nowhere, ready, timed };
  using Timers = std::map<std::pair<Time, std::uint64_t>, Turn*>;

  Activity* activity = nullptr;
  std::string label;
  Where where = Where::nowhere;
  Urgency urgency = Urgency::work;
  Seq cause = Seq::none;
  Timers::key_type key;
  Timers::node_type spare_node;  ///< Kept between uses, so that arming a timer does not allocate.
  std::size_t* ready_namesakes = nullptr;  ///< Counts the ready turns that have its label.
  std::uint64_t progress_seen = 0;
  unsigned fruitless_polls = 0;
  std::uint64_t last_taken = UINT64_MAX;  ///< Which of all steps was its latest.

  [[nodiscard]] Time due() const { return key.first; }
};

/// The pending turns of a scheduler: those that can run now, and those that wait for their time.
class Agenda {
 public:
  static constexpr Time usual_preemption{3'000};

  Agenda(Tracer& tracer, ChoiceSource& choices) : tracer_(tracer), choices_(choices) {}

  /// A runnable step can be overtaken by timers that fall due within this time, as a preempted
  /// thread would be. Without it software would never race with hardware.
  Time preemption = usual_preemption;

  void wake(Turn& turn);
  void wake_at(Turn& turn, Time time, Urgency urgency);
  void cancel(Turn& turn);
  /// Removes the turn that the choice source picks, and moves the time on to it. There must be one.
  Turn& take_next();
  /// While the choice source is asked: whether that step would go before the activity that has just
  /// run and could go on, or is a timer that would overtake all that is ready.
  [[nodiscard]] bool is_preemption(std::size_t index) const;
  /// While the choice source is asked: how many steps before that one have its label.
  [[nodiscard]] std::size_t ordinal_of(std::size_t index) const;

  [[nodiscard]] bool has_work() const { return !ready_.empty() || work_timer_count_ != 0; }
  [[nodiscard]] const Turn::Timers& timers() const { return timers_; }
  [[nodiscard]] Time next_due() const {
    return ready_.empty() ? timers_.begin()->first.first : tracer_.now;
  }

 private:
  void make_ready(Turn& turn);
  Turn& take_ready(std::size_t index);
  /// A place in `ready_`, or its size for the earliest timer.
  std::size_t choose();

  Tracer& tracer_;
  ChoiceSource& choices_;
  std::vector<Turn*> ready_;  ///< Oldest first.
  Turn::Timers timers_;
  std::vector<std::string_view> labels_;
  std::unordered_map<std::string, std::size_t> ready_counts_;  ///< By label.
  std::uint64_t timers_armed_ = 0;
  std::uint64_t taken_count_ = 0;
  std::size_t work_timer_count_ = 0;
};

}  // namespace fabscope
