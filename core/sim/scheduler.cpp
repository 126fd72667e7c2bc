#include "core/sim/scheduler.h"

#include <algorithm>

namespace fabscope {

Activity::Activity(Scheduler& scheduler, std::string label, Placement placement)
    : scheduler_(scheduler),
      placement_(placement),
      agenda_(scheduler.agenda_),
      turn_{this, std::move(label)} {}

void Activity::wake() { agenda_.wake(turn_); }

void Activity::wake_at(Time time, Urgency urgency) { agenda_.wake_at(turn_, time, urgency); }

void Activity::cancel() { agenda_.cancel(turn_); }

bool Scheduler::idle() const {
  return !agenda_.has_work() && std::ranges::all_of(agenda_.timers(), [this](const auto& entry) {
    const Turn& timer = *entry.second;
    return timer.urgency == Urgency::background ||
           (timer.progress_seen == progress_count_ && timer.fruitless_polls >= max_fruitless_polls);
  });
}

void Scheduler::note_progress(Time until) {
  ++progress_count_;
  restart_stall_clock(std::max(tracer_.now, until));
}

void Scheduler::restart_stall_clock(Time from) {
  last_progress_ = std::max(last_progress_, from);
  steps_without_progress_ = 0;
}

void Scheduler::step() {
  const Time before = tracer_.now;
  Turn& turn = agenda_.take_next();
  steps_this_instant_ = tracer_.now == before ? steps_this_instant_ + 1 : 0;
  if (steps_this_instant_ < max_steps_of_a_burst) ++steps_without_progress_;
  Activity& activity = *turn.activity;
  const Placement& placement = activity.placement_;
  tracer_.context = {placement.thread, placement.actor, turn.cause};
  if (placement.power->dead) return;
  if (placement.power->stalled_until > tracer_.now) {
    agenda_.wake_at(turn, placement.power->stalled_until, turn.urgency);
    return;
  }
  if (turn.urgency == Urgency::poll) {
    const bool fruitless = std::exchange(turn.progress_seen, progress_count_) == progress_count_;
    turn.fruitless_polls = fruitless ? turn.fruitless_polls + 1 : 0;
  }
  current_ = &activity;
  activity.run();
  current_ = nullptr;
}

}  // namespace fabscope
