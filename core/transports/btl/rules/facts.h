#pragma once

#include <map>
#include <ranges>

#include "core/rules/subscriber.h"
#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {

constexpr Interest own(Interest it) { return it.from(transport_name); }

/// One side of a bridge.
struct Side {
  ObjectId device = ObjectId::none;
  std::endian order = std::endian::little;
  ObjectId endpoint = ObjectId::none;
  ObjectId starter = ObjectId::none;  ///< Who called init.
  ObjectId send_fifo = ObjectId::none;
  ObjectId recv_fifo = ObjectId::none;
  std::uint64_t age = 0;  ///< The entries that its FIFOs had had when they were made.
  std::uint64_t slots = 0;
  std::uint64_t pool_limit = 0;
  bool open = false;
  bool was_open = false;
  const Side* peer = nullptr;

  /// Whether the pools can have more under way than the FIFO holds.
  [[nodiscard]] bool undersized() const { return pool_limit == 0 || slots < 4 * pool_limit; }

  /// Whoever opened either side with a FIFO that is too short, or else `otherwise`.
  [[nodiscard]] ObjectId sizer_or(ObjectId otherwise) const {
    for (const Side* side : {this, peer})
      if (side->was_open && side->undersized()) return side->starter;
    return otherwise;
  }
};

class Facts final : public Subscriber {
 public:
  explicit Facts(const Court& court) : Subscriber(court) {
    const Interest created = own(Action::created);
    on(created, &Facts::add_side);
    on(created.about(ObjectType::queue_pair), &Facts::side_above, &Facts::add_endpoint);
    on(created.about(ObjectType::ring), &Facts::side_above, &Facts::add_fifo);
    on(own(Action::changed).named(names::linked), &Facts::side_above, &Facts::link);
    on(own(Action::changed).about(ObjectType::queue_pair), &Facts::side_above, &Facts::note_state);
  }

  /// The side below which the event happens. Null unless it and its peer are linked.
  [[nodiscard]] const Side* side_of(const Event& event) const {
    const Side* side = side_above(event);
    return side != nullptr && side->peer != nullptr && side->peer->peer == side ? side : nullptr;
  }

  /// The same, if the event's bytes are a whole entry.
  [[nodiscard]] const Side* side_of_entry(const Event& event) const {
    return event.bytes.size() == sma::word_size ? side_of(event) : nullptr;
  }

  /// False once an entry is lost, refused or forged. That has its finding, and what follows from
  /// it needs none.
  [[nodiscard]] bool in_step(const Side& side) const { return !state_.is_halted(side.device); }
  [[nodiscard]] std::uint64_t credits_taken(const Side& side) const {
    const auto* ring = state_.find<RingState>(side.send_fifo);
    return ring == nullptr ? 0 : ring->used();
  }

  /// Who made the call in which the event happens.
  [[nodiscard]] ObjectId caller_of(const Event& event) const {
    if (const auto* thread = state_.find<ThreadState>(event.thread))
      for (const ThreadState::Frame& frame : std::views::reverse(thread->frames))
        if (frame.action == Action::called || frame.action == Action::closing) return frame.actor;
    return event.actor;
  }

 private:
  [[nodiscard]] const Side* find_side(ObjectId device) const {
    return entry_or_null(sides_, device);
  }

  [[nodiscard]] const Side* side_above(const Event& event) const {
    constexpr int deepest = 3;  // The side, its endpoint, and that one's parts.
    const Object* object =
        state_.find(type_made_by(event) ? *event.as<Creation>().parent : event.object);
    for (int depth = 0; object != nullptr && depth < deepest; ++depth) {
      if (object->type == ObjectType::device) return find_side(object->id);
      object = state_.find(object->parent);
    }
    return nullptr;
  }

  void add_side(const Event& event) {
    if (!event.has<SideCreation>()) return;
    Side& side = sides_[event.object];
    side.device = event.object;
    side.order = event.as<SideCreation>().big_endian ? std::endian::big : std::endian::little;
  }

  void add_endpoint(const Event& event, const Side& above) {
    Side& side = sides_[above.device];
    side.endpoint = event.object;
    side.starter = caller_of(event);
    side.slots = event.as<EndpointCreation>().slots;
    side.pool_limit = event.as<EndpointCreation>().pool_limit;
  }

  void link(const Event& event, const Side& above) {
    sides_[above.device].peer = find_side(event.as<StateChange>().peer);
  }

  void add_fifo(const Event& event, const Side& above) {
    Side& side = sides_[above.device];
    (event.name == names::send_fifo ? side.send_fifo : side.recv_fifo) = event.object;
    if (event.name == names::send_fifo) side.age = event.as<RingCreation>().start;
  }

  void note_state(const Event& event, const Side& above) {
    Side& side = sides_[above.device];
    if (event.object != side.endpoint) return;
    side.open = event.name == names::active;
    side.was_open = side.was_open || side.open;
  }

  std::map<ObjectId, Side> sides_;
};

}  // namespace fabscope::btl
