#include "core/sim/agenda.h"

#include <algorithm>

namespace fabscope {

void Agenda::make_ready(Turn& turn) {
  cancel(turn);
  turn.where = Turn::Where::ready;
  ready_.push_back(&turn);
  labels_.emplace_back(turn.label);
}

void Agenda::wake(Turn& turn) {
  if (turn.where == Turn::Where::ready) return;
  make_ready(turn);
  turn.urgency = Urgency::work;
  turn.key.first = tracer_.now;
  turn.cause = tracer_.context.cause;
}

void Agenda::wake_at(Turn& turn, Time time, Urgency urgency) {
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

void Agenda::cancel(Turn& turn) {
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

Turn& Agenda::choose() {
  if (ready_.empty()) tracer_.now = std::max(tracer_.now, timers_.begin()->first.first);
  while (!timers_.empty() && timers_.begin()->first.first <= tracer_.now)
    make_ready(*timers_.begin()->second);
  Turn* early = timers_.empty() ? nullptr : timers_.begin()->second;
  if (early != nullptr && early->due() <= ready_.front()->due() + preemption)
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

Turn& Agenda::take_next() {
  Turn& turn = choose();
  cancel(turn);
  turn.last_taken = ++taken_count_;
  return turn;
}

bool Agenda::is_preemption(std::size_t index) const {
  return index == ready_.size() ||
         (ready_[index]->last_taken != taken_count_ &&
          std::ranges::count(ready_, taken_count_, &Turn::last_taken) != 0);
}

}  // namespace fabscope
