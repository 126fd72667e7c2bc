#include "core/trace/state.h"

#include <algorithm>
#include <ranges>

#include "core/base/input_error.h"
#include "core/trace/vocabulary.h"

namespace fabscope {
namespace {

// Far above any model's needs; they keep a crafted capture from costing quadratic time.
constexpr std::size_t max_depth = 32;
constexpr std::size_t max_frames = 256;
constexpr std::size_t max_ring_pointers = 16;

constexpr std::size_t max_objects = 2'000'000;
/// Counting them takes a while.
constexpr std::uint64_t events_between_counts = std::uint64_t{1} << 20U;

Object::Detail first_detail(ObjectType type, const Event& event) {
  switch (type) {
    case ObjectType::ring: {
      const auto ring = event.as<RingCreation>();
      return RingState{ring.slots, ring.modulus, ring.start, ring.start};
    }
    case ObjectType::block: {
      const auto block = event.as<BlockCreation>();
      return BlockState{block.address, block.size};
    }
    case ObjectType::mapping: {
      const auto mapping = event.as<MappingCreation>();
      return MappingState{mapping.address, mapping.size, mapping.direction, mapping.block};
    }
    case ObjectType::queue_pair: {
      const auto pair = event.as<QueuePairCreation>();
      return QueuePairState{pair.node, pair.qpn};
    }
    case ObjectType::lock: return LockState{};
    case ObjectType::callback: return CallbackState{event.as<CallbackCreation>().once};
    case ObjectType::thread: return ThreadState{event.as<ThreadCreation>().user};
    case ObjectType::device: return ThreadState{};
    default: return {};
  }
}

bool is_held(const Object& object) {
  const auto* lock = object.as<LockState>();
  return lock != nullptr && lock->holder != ObjectId::none;
}

void move_pointer(RingState& ring, const Event& event) {
  const std::uint64_t to = event.as<RingMove>().to;
  if (event.action == Action::produced) ring.producer = to;
  if (event.action == Action::consumed) ring.consumer = to;
  for (RingState::Pointer& pointer : ring.pointers) {
    if (pointer.name != event.name) continue;
    pointer.value = to;
    return;
  }
  if (ring.pointers.size() < max_ring_pointers)
    ring.pointers.emplace_back(std::string(event.name), event.action, to);
}

}  // namespace

std::uint64_t RingState::distance(std::uint64_t from, std::uint64_t to) const {
  if (modulus == 0) return to - from;
  if (from >= modulus) from %= modulus;
  if (to >= modulus) to %= modulus;
  return to >= from ? to - from : modulus - from + to;
}

const ThreadState::Frame* ThreadState::blocked_on() const {
  if (frames.empty()) return nullptr;
  const Frame& top = frames.back();
  return top.action == Action::waiting || top.action == Action::requested ? &top : nullptr;
}

const ThreadState::Frame* ThreadState::callback() const {
  for (const Frame& frame : std::views::reverse(frames))
    if (frame.action == Action::entered) return &frame;
  return nullptr;
}

ObjectId ThreadState::callback_author(ObjectId fallback) const {
  const Frame* entry = callback();
  return entry == nullptr || entry == &frames.back() ? fallback : entry[1].actor;
}

State::State(std::vector<Object> objects, Seq seq, Time time) : seq_(seq), time_(time) {
  std::ranges::sort(objects, {}, &Object::destroyed);
  for (Object& object : objects) {
    const ObjectId id = object.id;
    newest_ = std::max(newest_, id);
    if (object.parent >= id) object.parent = ObjectId::none;
    if (find(id) != nullptr) continue;
    if (!object.alive()) dead_.push_back(id);
    index(objects_.add(std::move(object)));
  }
}

template <class T>
T* State::edit(ObjectId id) {
  Object* object = edit(id);
  return object == nullptr ? nullptr : std::get_if<T>(&object->detail);
}

std::vector<const Object*> State::threads() const {
  std::vector<const Object*> threads(threads_.size());
  std::ranges::transform(threads_, threads.begin(), [this](ObjectId id) { return find(id); });
  return threads;
}

bool State::is_dead(ObjectId id) const {
  const Object* object = find(id);
  return object == nullptr ? id != ObjectId::none && id <= newest_ : !object->alive();
}

bool State::is_halted(ObjectId id) const {
  const Object* object = find(id);
  for (std::size_t depth = 0; object != nullptr && depth < max_depth; ++depth) {
    if (object->halted) return true;
    object = find(object->parent);
  }
  return false;
}

std::string State::name(ObjectId id) const {
  if (id == ObjectId::none) return {};
  const Object* object = find(id);
  return object == nullptr ? fmt::format("#{}", raw(id)) : object->name;
}

std::string State::path(ObjectId id) const {
  std::string result = name(id);
  const Object* object = find(id);
  for (std::size_t depth = 0; object != nullptr && depth < max_depth; ++depth) {
    object = find(object->parent);
    if (object == nullptr || object->type == ObjectType::machine) break;
    result.insert(0, object->name.size() + 1, '/').replace(0, object->name.size(), object->name);
  }
  return result;
}

void State::apply(const Event& event) {
  seq_ = event.seq;
  time_ = event.time;
  if (raw(seq_) % events_between_counts == 0 && raw(newest_) > max_objects &&
      objects().size() > max_objects)
    throw InputError("at event {}, more than {} objects are alive, which is the limit", raw(seq_),
                     max_objects);
  if (const std::optional<ObjectType> type = type_made_by(event)) {
    create(event, *type);
    return;
  }
  track_frames(event);
  if (Object* object = edit(event.object)) update(*object, event);
}

void State::create(const Event& event, ObjectType type) {
  if (event.object <= newest_) return;
  newest_ = event.object;
  // Before it exists, since a crafted event can name it as its own parent or actor.
  Object* parent = edit(event.as<Creation>().parent);
  const ObjectId user = user_behind(event);
  Object& object = objects_.add_blank(event.object);
  object.creator = event.actor;
  object.type = type;
  object.name = event.name;
  object.transport = event.transport;
  object.created = object.changed = event.seq;
  object.detail = first_detail(type, event);
  if (parent != nullptr) {
    object.parent = parent->id;
    object.owner = parent->owner;
    ++parent->live_child_count;
  }
  if (user != ObjectId::none) object.owner = user;
  if (const auto* mapping = object.as<MappingState>()) count_mapping(*mapping, 1);
  index(object);
}

ObjectId State::user_behind(const Event& event) const {
  const auto is_user = [this](ObjectId actor) {
    const auto* thread = find<ThreadState>(actor);
    return thread != nullptr && thread->user;
  };
  if (is_user(event.actor)) return event.actor;
  const auto* thread = find<ThreadState>(event.thread);
  if (thread == nullptr || thread->frames.empty()) return ObjectId::none;
  const ObjectId caller = thread->frames.back().actor;
  return is_user(caller) ? caller : ObjectId::none;
}

void State::index(const Object& object) {
  if (object.as<ThreadState>() != nullptr)
    threads_.insert(std::ranges::upper_bound(threads_, object.id), object.id);
  if (is_held(object)) held_locks_.push_back(object.id);
}

void State::forget(ObjectId id) {
  if (find<ThreadState>(id) != nullptr) threads_.erase(std::ranges::lower_bound(threads_, id));
  if (is_held(*find(id))) std::erase(held_locks_, id);
  objects_.erase(id);
}

void State::destroy(Object& object) {
  if (!object.alive()) return;
  object.destroyed = seq_;
  if (Object* parent = edit(object.parent)) --parent->live_child_count;
  if (const auto* mapping = object.as<MappingState>()) count_mapping(*mapping, UINT64_MAX);
  dead_.push_back(object.id);
  if (dead_.size() > dead_history) {
    forget(dead_.front());
    dead_.pop_front();
  }
}

void State::count_mapping(const MappingState& mapping, std::uint64_t step) {
  auto* block = edit<BlockState>(mapping.block);
  if (block == nullptr) return;
  block->mapping_count += step;
  if (mapping.direction != Direction::coherent) block->lent_count += step;
}

void State::track_frames(const Event& event) {
  const Action action = event.action;
  const bool opens = event.kind() == Kind::call || action == Action::entered ||
                     action == Action::waiting || action == Action::requested;
  const bool closes = action == Action::returned || action == Action::left ||
                      action == Action::resumed || action == Action::taken;
  auto* thread = opens || closes ? edit<ThreadState>(event.thread) : nullptr;
  if (thread == nullptr) return;
  if (opens && thread->frames.size() < max_frames)
    thread->frames.emplace_back(action, std::string(event.name), event.object, event.actor,
                                event.seq);
  const bool refused = action == Action::returned && !thread->frames.empty() &&
                       thread->frames.back().action == Action::closing &&
                       refuses_release(event.as<CallReturn>().result);
  if (Object* kept = refused ? edit(event.object) : nullptr) kept->closing = false;
  // A lock that was free is taken without a request.
  if (closes && !thread->frames.empty() &&
      (action != Action::taken || thread->frames.back().action == Action::requested))
    thread->frames.pop_back();
}

void State::pass_lock(Object& object, const Event& event) {
  auto* lock = std::get_if<LockState>(&object.detail);
  if (lock == nullptr) return;
  if (is_held(object)) std::erase(held_locks_, object.id);
  if (event.action == Action::taken)
    *lock = {event.thread, event.actor};
  else if (lock->holder == event.thread)
    *lock = {};
  if (is_held(object)) held_locks_.push_back(object.id);
}

void State::update(Object& object, const Event& event) {
  object.changed = event.seq;
  auto* callback = std::get_if<CallbackState>(&object.detail);
  switch (event.action) {
    case Action::destroyed: destroy(object); break;
    case Action::freed:
      if (object.type == ObjectType::block) destroy(object);
      break;
    case Action::unmapped:
      if (object.type == ObjectType::mapping) destroy(object);
      break;
    case Action::removed:
    case Action::left:
      if (callback != nullptr && (callback->once || event.action == Action::removed))
        destroy(object);
      break;
    case Action::entered:
      if (callback != nullptr) ++callback->run_count;
      break;
    case Action::changed:
      object.state = event.name;
      object.halted = event.as<StateChange>().halted;
      if (auto* pair = std::get_if<QueuePairState>(&object.detail);
          pair != nullptr && event.as<StateChange>().peer != ObjectId::none)
        pair->peer = event.as<StateChange>().peer;
      break;
    case Action::closing: object.closing = true; break;
    case Action::returned:
      if (Object* handle = edit(event.as<CallReturn>().handle)) handle->is_handle = true;
      break;
    case Action::produced:
    case Action::consumed:
    case Action::published:
      if (auto* ring = std::get_if<RingState>(&object.detail)) move_pointer(*ring, event);
      break;
    case Action::dma_read:
    case Action::dma_write:
      if (auto* mapping = std::get_if<MappingState>(&object.detail))
        mapping->dma_bytes += event.as<DmaAccess>().size;
      break;
    case Action::taken:
    case Action::unlocked: pass_lock(object, event); break;
    default: break;
  }
}

}  // namespace fabscope
