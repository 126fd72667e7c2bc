#pragma once

#include <map>
#include <ranges>

#include "core/rules/judge.h"
#include "core/transports/btl/wire/descriptors.h"
#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {

/// What every judge knows of one side of a bridge.
struct SideFacts {
  ObjectId device = ObjectId::none;
  std::endian order = std::endian::little;
  ObjectId endpoint = ObjectId::none;
  ObjectId starter = ObjectId::none;  ///< Who called init.
  ObjectId send_fifo = ObjectId::none;
  ObjectId recv_fifo = ObjectId::none;
  std::uint64_t slots = 0;
  std::uint64_t pool_limit = 0;
  bool open = false;
  bool was_open = false;

  /// Whether the pools can have more under way than the FIFO holds.
  [[nodiscard]] bool undersized() const {
    return was_open && (pool_limit == 0 || slots < 4 * pool_limit);
  }
};

/// A judge that keeps `Notes` on each side of a bridge, and is shown the events below that side.
template <class Notes>
class SideJudge : public Judge {
 public:
  void judge(const Event& event) override {
    if (event.action == Action::created && event.value(side_creation::shape.back().name)) {
      Side& side = sides_[event.object];
      side.device = event.object;
      side.order =
          event.values[side_creation::big_endian] != 0 ? std::endian::big : std::endian::little;
      return;
    }
    const Object* object = state_.find(event.object);
    const bool makes = event.action == Action::created || event.action == Action::mapped ||
                       event.action == Action::registered;
    Side* side = side_above(makes ? state_.find(event.object_at(creation::parent)) : object);
    if (side == nullptr) return;
    learn(event, *side);
    if (side->peer != nullptr && side->peer->peer == side) judge_side(event, *side, *side->peer);
  }

 protected:
  struct Side : SideFacts, Notes {
    Side* peer = nullptr;
  };

  /// `kinds` must include `object` and `state`.
  SideJudge(const Court& court, std::initializer_list<Kind> kinds)
      : Judge(court, OldInterest{.transport = transport_name, .of_own = kinds}) {}

  virtual void judge_side(const Event& event, Side& side, Side& peer) = 0;

  /// False once an entry is lost, refused or forged. That has its finding, and what follows from
  /// it needs none.
  [[nodiscard]] bool in_step(const Side& side) const { return !state_.is_halted(side.device); }

  /// Who made the call in which the event happens.
  [[nodiscard]] ObjectId caller_of(const Event& event) const {
    if (const auto* thread = state_.template find<ThreadState>(event.thread))
      for (const ThreadState::Frame& frame : std::views::reverse(thread->frames))
        if (frame.action == Action::called || frame.action == Action::closing) return frame.actor;
    return event.actor;
  }

  [[nodiscard]] std::uint64_t used(ObjectId ring) const {
    const auto* found = state_.template find<RingState>(ring);
    return found == nullptr ? 0 : found->used();
  }

  /// Whoever chose a FIFO that is too short, or else `otherwise`.
  [[nodiscard]] static ObjectId sizer_or(const Side& side, ObjectId otherwise) {
    if (side.undersized()) return side.starter;
    return side.peer->undersized() ? side.peer->starter : otherwise;
  }

  [[nodiscard]] static bool is_entry(const Event& event) {
    return event.name == names::entry && event.bytes.size() == sma::word_size;
  }

 private:
  Side* side_above(const Object* object) {
    constexpr int deepest = 3;  // The side, its endpoint, and that one's parts.
    for (int depth = 0; object != nullptr && depth < deepest; ++depth) {
      if (object->type == ObjectType::device) return find_side(object->id);
      object = state_.find(object->parent);
    }
    return nullptr;
  }

  Side* find_side(ObjectId device) {
    const auto found = sides_.find(device);
    return found == sides_.end() ? nullptr : &found->second;
  }

  void learn(const Event& event, Side& side) {
    if (event.action == Action::created) {
      const std::uint64_t type = event.values[creation::type];
      if (type == raw(ObjectType::queue_pair)) {
        side.endpoint = event.object;
        side.starter = caller_of(event);
        side.slots = event.values[endpoint_creation::slots];
        side.pool_limit = event.values[endpoint_creation::pool_limit];
      }
      if (type == raw(ObjectType::ring))
        (event.name == names::send_fifo ? side.send_fifo : side.recv_fifo) = event.object;
    }
    if (event.action != Action::changed) return;
    if (event.name == names::linked) side.peer = find_side(event.object_at(state_change::peer));
    if (event.object != side.endpoint) return;
    side.open = event.name == names::active;
    side.was_open = side.was_open || side.open;
  }

  std::map<ObjectId, Side> sides_;
};

}  // namespace fabscope::btl
