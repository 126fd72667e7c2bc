#include "core/sim/scheduler.h"

#include <algorithm>

namespace fabscope {

Activity::Activity(Scheduler& scheduler, std::string label, Placement placement)
    : scheduler_(scheduler), placement_(placement), label_(std::move(label)) {}

void Activity::wake() {
  if (where_ == Where::ready) return;
  cancel();
  where_ = Where::ready;
  urgency_ = Urgency::work;
  key_.first = scheduler_.tracer_.now;
  cause_ = scheduler_.tracer_.context.cause;
  scheduler_.ready_.push_back(this);
  scheduler_.labels_.emplace_back(label_);
}

void Activity::wake_at(Time time, Urgency urgency) {
  cancel();
  where_ = Where::timed;
  urgency_ = urgency;
  key_ = {std::max(time, scheduler_.tracer_.now), ++scheduler_.timers_armed_};
  cause_ = scheduler_.tracer_.context.cause;
  if (urgency == Urgency::work) ++scheduler_.work_timer_count_;
  if (spare_node_.empty()) {
    scheduler_.timers_.emplace(key_, this);
  } else {
    spare_node_.key() = key_;
    scheduler_.timers_.insert(std::exchange(spare_node_, {}));
  }
}

void Activity::cancel() {
  if (where_ == Where::ready) {
    // The labels keep in step with the ready steps, since thousands may be offered at each choice.
    std::vector<Activity*>& ready = scheduler_.ready_;
    const auto place = std::ranges::find(ready, this);
    scheduler_.labels_.erase(scheduler_.labels_.begin() + (place - ready.begin()));
    ready.erase(place);
  }
  if (where_ == Where::timed) {
    spare_node_ = scheduler_.timers_.extract(key_);
    if (urgency_ == Urgency::work) --scheduler_.work_timer_count_;
  }
  where_ = Where::nowhere;
}

bool Scheduler::idle() const {
  return ready_.empty() && work_timer_count_ == 0 &&
         std::ranges::all_of(timers_, [this](const auto& entry) {
           const Activity& timer = *entry.second;
           return timer.urgency_ == Urgency::background ||
                  (timer.progress_seen_ == progress_count_ &&
                   timer.fruitless_polls_ >= max_fruitless_polls);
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
  while (!timers_.empty() && timers_.begin()->first.first <= tracer_.now) {
    Activity* timer = timers_.begin()->second;
    timer->cancel();
    timer->where_ = Activity::Where::ready;
    ready_.push_back(timer);
    labels_.emplace_back(timer->label_);
  }
}

Activity& Scheduler::choose() {
  if (ready_.empty()) tracer_.now = std::max(tracer_.now, timers_.begin()->first.first);
  release_due_timers();
  Activity* early = timers_.empty() ? nullptr : timers_.begin()->second;
  if (early != nullptr && early->due() <= ready_.front()->due() + preemption_window)
    labels_.emplace_back(early->label_);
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
  Activity& activity = choose();
  ++steps_without_progress_;
  activity.cancel();
  const Placement& placement = activity.placement_;
  tracer_.context = {placement.thread, placement.actor, activity.cause_};
  if (placement.power->dead) return;
  if (placement.power->stalled_until > tracer_.now) {
    activity.wake_at(placement.power->stalled_until, activity.urgency_);
    return;
  }
  if (activity.urgency_ == Urgency::poll) {
    const bool fruitless =
        std::exchange(activity.progress_seen_, progress_count_) == progress_count_;
    activity.fruitless_polls_ = fruitless ? activity.fruitless_polls_ + 1 : 0;
  }
  current_ = &activity;
  activity.run();
  current_ = nullptr;
}

}  // namespace fabscope
