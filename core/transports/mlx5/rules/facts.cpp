#include "core/transports/mlx5/rules/facts.h"

namespace fabscope::mlx5 {

Facts::Facts(const Court& court) : Subscriber(court) {
  constexpr Interest created = own(Action::created);
  constexpr Interest new_ring = created.about(ObjectType::ring);
  on(created.about(ObjectType::endpoint),
     [this](const Event& event) { connections_[event.object].connection = event.object; });
  on(new_ring.named(names::sq), &Facts::locate, &Facts::add_ring<&Parts::sq>);
  on(new_ring.named(names::rq), &Facts::locate, &Facts::add_ring<&Parts::rq>);
  on(new_ring.named(names::cq), &Facts::locate, &Facts::add_ring<&Parts::cq>);
  on(new_ring.named(names::backlog), &Facts::locate, &Facts::add_ring<&Parts::backlog>);
  on(created.about(ObjectType::queue_pair), &Facts::locate, &Facts::add_queue_pair);
  on(connection_destroyed, [this](const Event& event) { connections_.erase(event.object); });
}

template <ObjectId Parts::* Part>
void Facts::add_ring(const Event& event, const Parts& parts) {
  connections_.at(parts.connection).*Part = event.object;
  if (Part == &Parts::rq)
    connections_.at(parts.connection).rq_start = event.as<RingCreation>().start;
}

void Facts::add_queue_pair(const Event& event, const Parts& parts) {
  // The host's is the first of the two.
  if (parts.host_queue_pair == ObjectId::none)
    connections_.at(parts.connection).host_queue_pair = event.object;
}

const Parts* Facts::find(ObjectId connection) const {
  return entry_or_null(connections_, connection);
}

const Parts* Facts::locate(const Event& event) const {
  if (const Parts* parts = find(event.object)) return parts;
  const Object* object = state_.find(event.object);
  return find(object == nullptr ? *event.as<Creation>().parent : object->parent);
}

bool Facts::is_active(const Parts& parts) const {
  const Object* connection = state_.find(parts.connection);
  return connection != nullptr && connection->state == names::active;
}

const RingState& Facts::ring(ObjectId id) const {
  const auto* found = state_.find<RingState>(id);
  return found == nullptr ? no_ring_ : *found;
}

}  // namespace fabscope::mlx5
