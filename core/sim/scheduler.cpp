#include "core/sim/scheduler.h"

#include <algorithm>

namespace fabscope {

Activity::Activity(Scheduler& scheduler, std::string label, Placement placement)
    : scheduler_(scheduler), placement_(placement), turn_{this, std::move(label)} {}

void Activity::wake() { scheduler_.wake(turn_); }

void Activity::wake_at(Time time, Urgency urgency) { scheduler_.wake_at(turn_, time, urgency); }

void Activity::cancel() { scheduler_.cancel(turn_); }

void Scheduler::make_ready(Turn& turn) {
  cancel(turn);
  turn.where = Turn::Where::ready;
  ready_.push_back(&turn);
  labels_.emplace_back(turn.label);
}

void Scheduler::wake(Turn& turn) {
  if (turn.where == Turn::Where::ready) return;
  make_ready(turn);
  turn.urgency = Urgency::work;
  turn.key.first = tracer_.now;
  turn.cause = tracer_.context.cause;
}

void Scheduler::wake_at(Turn& turn, Time time, Urgency urgency) {
  cancel(turn);
  turn.where = Turn::Where::timed;
  turn.urgency = urgency;
  turn.key = {std::max(time, tracer_.now), ++timers_armed_};
  turn.cause = tracer_.context.cause;
  if (urgency == Urgency::work) ++work_timer_count_;
  if (turn.spare_node.empty()) {
    timers_.emplace(turn.key, &turn);
  } else {
    turn.spare_node.key() = turn.key;
    timers_.insert(std::exchange(turn.spare_node, {}));
  }
}

void Scheduler::cancel(Turn& turn) {
  const Turn::Where where = std::exchange(turn.where, Turn::Where::nowhere);
  if (where == Turn::Where::ready) {
    // The labels keep in step with the ready steps, since thousands may be offered at each choice.
    const auto place = std::ranges::find(ready_, &turn);
    labels_.erase(labels_.begin() + (place - ready_.begin()));
    ready_.erase(place);
  }
  if (where == Turn::Where::timed) {
    turn.spare_node = timers_.extract(turn.key);
    if (turn.urgency == Urgency::work) --work_timer_count_;
  }
}

bool Scheduler::idle() const {
  return ready_.empty() && work_timer_count_ == 0 &&
         std::ranges::all_of(timers_, [this](const auto& entry) {
           const Turn& timer = *entry.second;
           return timer.urgency == Urgency::background ||
                  (timer.progress_seen == progress_count_ &&
                   timer.fruitless_polls >= max_fruitless_polls);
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

void Scheduler::release_due_timers() {
  while (!timers_.empty() && timers_.begin()->first.first <= tracer_.now)
    make_ready(*timers_.begin()->second);
}

Turn& Scheduler::choose() {
  if (ready_.empty()) tracer_.now = std::max(tracer_.now, timers_.begin()->first.first);
  release_due_timers();
  Turn* early = timers_.empty() ? nullptr : timers_.begin()->second;
  if (early != nullptr && early->due() <= ready_.front()->due() + preemption_window)
    labels_.emplace_back(early->label);
  std::size_t index = 0;
  try {
    if (labels_.size() > 1) index = choices_.pick_step(labels_);
  } catch (...) {
    labels_.resize(ready_.size());
    throw;
  }
  labels_.resize(ready_.size());
  if (index < ready_.size()) return *ready_[index];
  tracer_.now = early->due();
  return *early;
}

void Scheduler::step() {
  Turn& turn = choose();
  ++steps_without_progress_;
  cancel(turn);
  Activity& activity = *turn.activity;
  const Placement& placement = activity.placement_;
  tracer_.context = {placement.thread, placement.actor, turn.cause};
  if (placement.power->dead) return;
  if (placement.power->stalled_until > tracer_.now) {
    wake_at(turn, placement.power->stalled_until, turn.urgency);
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
