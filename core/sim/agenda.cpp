#include "core/sim/agenda.h"

#include <algorithm>

#include "core/base/lookup.h"

namespace fabscope {

void Agenda::make_ready(Turn& turn) {
  cancel(turn);
  turn.where = Turn::Where::ready;
  ready_.push_back(&turn);
  labels_.emplace_back(turn.label);
  if (turn.ready_namesakes == nullptr) turn.ready_namesakes = &ready_counts_[turn.label];
  ++*turn.ready_namesakes;
}

Turn& Agenda::take_ready(std::size_t index) {
  Turn& turn = *ready_[index];
  turn.where = Turn::Where::nowhere;
  --*turn.ready_namesakes;
  // The labels keep in step with the ready steps, since thousands may be offered at each choice.
  labels_.erase(labels_.begin() + static_cast<std::ptrdiff_t>(index));
  ready_.erase(ready_.begin() + static_cast<std::ptrdiff_t>(index));
  return turn;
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
  if (where == Turn::Where::ready)
    take_ready(static_cast<std::size_t>(std::ranges::find(ready_, &turn) - ready_.begin()));
  if (where == Turn::Where::timed) {
    turn.spare_node = timers_.extract(turn.key);
    if (turn.urgency == Urgency::work) --work_timer_count_;
  }
}

std::size_t Agenda::choose() {
  if (ready_.empty()) tracer_.now = std::max(tracer_.now, timers_.begin()->first.first);
  while (!timers_.empty() && timers_.begin()->first.first <= tracer_.now)
    make_ready(*timers_.begin()->second);
  const Turn* early = timers_.empty() ? nullptr : timers_.begin()->second;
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
  return index;
}

Turn& Agenda::take_next() {
  const std::size_t index = choose();
  Turn& turn = index < ready_.size() ? take_ready(index) : *timers_.begin()->second;
  if (turn.where == Turn::Where::timed) {
    tracer_.now = turn.due();
    cancel(turn);
  }
  turn.last_taken = ++taken_count_;
  return turn;
}

std::size_t Agenda::ordinal_of(std::size_t index) const {
  if (index == ready_.size()) return entry_or(ready_counts_, timers_.begin()->second->label);
  if (*ready_[index]->ready_namesakes == 1) return 0;
  return static_cast<std::size_t>(
      std::ranges::count(std::span(labels_).first(index), labels_[index]));
}

bool Agenda::is_preemption(std::size_t index) const {
  return index == ready_.size() ||
         (ready_[index]->last_taken != taken_count_ &&
          std::ranges::count(ready_, taken_count_, &Turn::last_taken) != 0);
}

}  // namespace fabscope
