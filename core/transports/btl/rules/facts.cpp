#include "core/transports/btl/rules/facts.h"

#include <ranges>

namespace fabscope::btl {

Facts::Facts(const Court& court) : Subscriber(court) {
  const Interest created = own(Action::created);
  on(created, &Facts::add_side);
  on(created.about(ObjectType::queue_pair), &Facts::side_to_edit, &Facts::add_endpoint);
  on(created.about(ObjectType::ring), &Facts::side_to_edit, &Facts::add_fifo);
  on(own(Action::changed).named(names::linked), &Facts::side_to_edit, &Facts::link);
  on(own(Action::changed).about(ObjectType::queue_pair), &Facts::side_to_edit, &Facts::note_state);
}

const Side* Facts::find_side(ObjectId device) const {
  const auto found = sides_.find(device);
  return found == sides_.end() ? nullptr : &found->second;
}

const Side* Facts::side_above(const Event& event) const {
  constexpr int deepest = 3;  // The side, its endpoint, and that one's parts.
  const Object* object =
      state_.find(type_made_by(event) ? *event.as<Creation>().parent : event.object);
  for (int depth = 0; object != nullptr && depth < deepest; ++depth) {
    if (object->type == ObjectType::device) return find_side(object->id);
    object = state_.find(object->parent);
  }
  return nullptr;
}

const Side* Facts::side_of(const Event& event) const {
  const Side* side = side_above(event);
  return side != nullptr && side->peer != nullptr && side->peer->peer == side ? side : nullptr;
}

Side* Facts::side_to_edit(const Event& event) {
  const Side* side = side_above(event);
  return side == nullptr ? nullptr : &sides_[side->device];
}

std::uint64_t Facts::credits_taken(const Side& side) const {
  const auto* ring = state_.find<RingState>(side.send_fifo);
  return ring == nullptr ? 0 : ring->used();
}

ObjectId Facts::caller_of(const Event& event) const {
  if (const auto* thread = state_.find<ThreadState>(event.thread))
    for (const ThreadState::Frame& frame : std::views::reverse(thread->frames))
      if (frame.action == Action::called || frame.action == Action::closing) return frame.actor;
  return event.actor;
}

void Facts::add_side(const Event& event) {
  if (!event.has<SideCreation>()) return;
  Side& side = sides_[event.object];
  side.device = event.object;
  side.order = event.as<SideCreation>().big_endian ? std::endian::big : std::endian::little;
}

void Facts::add_endpoint(const Event& event, Side& side) const {
  side.endpoint = event.object;
  side.starter = caller_of(event);
  side.slots = event.as<EndpointCreation>().slots;
  side.pool_limit = event.as<EndpointCreation>().pool_limit;
}

void Facts::add_fifo(const Event& event, Side& side) {
  (event.name == names::send_fifo ? side.send_fifo : side.recv_fifo) = event.object;
}

void Facts::note_state(const Event& event, Side& side) {
  if (event.object != side.endpoint) return;
  side.open = event.name == names::active;
  side.was_open = side.was_open || side.open;
}

}  // namespace fabscope::btl
