#include "app/gui/model/capture/history.h"

#include <algorithm>

namespace fabscope::gui {

std::pair<Seq, Seq> History::stretch_around(Seq seq) {
  constexpr std::uint64_t block = 4096;
  const Seq start{raw(seq) / block * block};
  return {start - 2 * block + 1, start + block + block / 2};
}

History::History(State before, Layouts layouts)
    : state_(std::move(before)), first_(state_.seq() + 1), traffic_(layouts) {
  for (const Object* object : state_.objects()) {
    if (const auto* ring = object->as<RingState>())
      rings_[object->id].levels.push_back({state_.seq(), state_.time(), ring->used()});
    if (const auto* lock = object->as<LockState>(); lock != nullptr && object->alive())
      track_lock(object->id, lock->holder, object->changed);
    if (object->as<ThreadState>() != nullptr) track_frames({.thread = object->id});
  }
}

void History::extend(Source& source, Seq last) {
  if (state_.seq() >= std::min(last, source.last())) return;
  while (state_.seq() < last) {
    const auto batch = source.batch_at(state_.seq() + 1);
    if (!batch) break;
    batches_.push_back(batch);
    for (const Event& event : source.events_from(state_.seq() + 1))
      if (event.seq <= last) accept(event);
  }
  traffic_.infer_destinations(state_);
}

const Event* History::find(Seq seq) const {
  return seq < first_ || seq > state_.seq() ? nullptr : events_[raw(seq) - raw(first_)];
}

const RingHistory& History::ring(ObjectId id) const {
  static const RingHistory nothing;
  const auto found = rings_.find(id);
  return found == rings_.end() ? nothing : found->second;
}

std::string History::name(ObjectId id) const {
  const auto found = names_of_dead_.find(id);
  return found == names_of_dead_.end() ? state_.name(id) : found->second;
}

void History::accept(const Event& event) {
  events_.push_back(&event);
  state_.apply(event);
  traffic_.accept(event, state_);
  track_frames(event);
  const Object* object = state_.find(event.object);
  if (object != nullptr && object->destroyed == event.seq)
    names_of_dead_[object->id] = object->name;
  if (const auto* ring = state_.find<RingState>(event.object)) track_ring(event, *ring);
  if (const auto* lock = state_.find<LockState>(event.object)) {
    if (event.action == Action::taken) track_lock(event.object, lock->holder, event.seq);
    if (event.action == Action::unlocked) {
      Lane& lane = lanes_[event.thread];
      std::erase_if(lane.open_locks, [&](std::size_t index) {
        if (lane.locks[index].object == event.object) lane.locks[index].end = event.seq;
        return lane.locks[index].object == event.object;
      });
    }
  }
  if (is_dma(event)) dmas_.push_back({&event});
  if (event.action != Action::landed) return;
  const auto write =
      std::ranges::lower_bound(dmas_, event.cause, {}, [](const Dma& it) { return it.event->seq; });
  if (write != dmas_.end() && write->event->seq == event.cause) write->landed = event.seq;
}

void History::track_frames(const Event& event) {
  const auto* thread = state_.find<ThreadState>(event.thread);
  if (thread == nullptr) return;
  Lane& lane = lanes_[event.thread];
  for (; lane.open_frames.size() > thread->frames.size(); lane.open_frames.pop_back())
    lane.frames[lane.open_frames.back()].end = event.seq;
  for (std::size_t depth = lane.open_frames.size(); depth < thread->frames.size(); ++depth) {
    const ThreadState::Frame& frame = thread->frames[depth];
    lane.open_frames.push_back(lane.frames.size());
    lane.frames.push_back({frame.action, frame.name, frame.object, frame.seq, never, depth});
  }
}

void History::track_lock(ObjectId lock, ObjectId holder, Seq seq) {
  constexpr std::size_t max_held = 64;
  if (holder == ObjectId::none) return;
  Lane& lane = lanes_[holder];
  if (lane.open_locks.size() == max_held) return;
  const std::size_t depth =
      lane.open_locks.empty() ? 0 : lane.locks[lane.open_locks.back()].depth + 1;
  lane.open_locks.push_back(lane.locks.size());
  lane.locks.push_back({Action::taken, state_.name(lock), lock, seq, never, depth});
}

void History::track_ring(const Event& event, const RingState& ring) {
  RingHistory& history = rings_[event.object];
  if (event.action == Action::created || event.action == Action::produced ||
      event.action == Action::consumed)
    history.levels.push_back({event.seq, event.time, ring.used()});
  if (event.action == Action::produced || event.action == Action::consumed)
    history.last_moves[event.thread] = event.action;
  if (event.action == Action::published && history.last_moves[event.thread] == Action::consumed &&
      event.as<RingMove>().to == ring.consumer)
    history.consumers_copies.emplace(event.name);
  if (const auto slot = event.value("slot"); slot && event.action == Action::sent) {
    history.names_slots = true;
    history.entries.push_back({event.seq, event.seq, *slot});
  }
  if (event.action != Action::produced || history.names_slots) return;
  const std::uint64_t from = event.as<RingMove>().from;
  history.entries.push_back({message_behind(event), event.seq,
                             ring.slots == 0 ? from : from % ring.slots,
                             ring.distance(from, event.as<RingMove>().to)});
}

Seq History::message_behind(const Event& move) const {
  constexpr int reach = 8;
  const Event* event = &move;
  for (int count = 0; event != nullptr && count < reach; ++count) {
    if (event->kind() == Kind::message || event->kind() == Kind::call) return event->seq;
    // Imported events have no causes.
    event = find(event->cause == Seq::none ? event->seq - 1 : event->cause);
  }
  return move.seq;
}

}  // namespace fabscope::gui
