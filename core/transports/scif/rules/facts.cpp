#include "core/transports/scif/rules/facts.h"

namespace fabscope::scif {

std::optional<Part> created_part(const Event& event) {
  if (event.action != Action::created || event.shape.size() <= part_index ||
      event.shape[part_index].name != part_field.name)
    return std::nullopt;
  return static_cast<Part>(event.values[part_index]);
}

void Facts::apply(const Event& event) {
  if (const std::optional<Part> part = created_part(event)) {
    create(event, *part);
  } else if (event.action == Action::changed) {
    change(event);
  } else if (event.action == Action::destroyed) {
    destroy(event.object);
  } else if (event.name == names::nodemsg && event.bytes.size() == message_size) {
    const Peer* peer = entry_of(peers, event.object);
    if (event.action == Action::dropped && peer != nullptr) intact_links_.erase(peer->link);
    if (event.action == Action::delivered) handling_[event.thread] = Message::decode(event.bytes);
  }
}

void Facts::create(const Event& event, Part part) {
  const ObjectId parent = event.object_at(creation::parent);
  const EventValues& values = event.values;
  const Handle handle{values[handle_creation::handle]};
  if (part == Part::driver) {
    drivers[event.object] = {event.object_at(driver_creation::fabric),
                             values[driver_creation::node], values[driver_creation::last_port],
                             values[driver_creation::version], values[driver_creation::tests] != 0};
  } else if (part == Part::peer && drivers.contains(parent)) {
    peers[event.object] = {parent, values[peer_creation::node]};
    drivers[parent].peers[values[peer_creation::node]] = event.object;
  } else if (part == Part::link && peers.contains(parent)) {
    const std::uint64_t serial = values[peer_creation::serial];
    link_ends_[event.object] = {parent, serial};
    peers[parent].link = serial;
    peers[parent].linked = event.seq;
    // Serials rise, so only its first end makes a link.
    if (serial > newest_link_) intact_links_.insert(newest_link_ = serial);
  } else if (part == Part::endpoint && drivers.contains(parent)) {
    endpoints[event.object] = {parent, handle};
    drivers[parent].handles[handle] = event.object;
  } else if (part >= Part::self_window && part <= Part::temporary_window &&
             endpoints.contains(parent)) {
    windows[event.object] = {part,
                             parent,
                             handle,
                             values[handle_creation::pages],
                             values[handle_creation::offset],
                             values[handle_creation::protection]};

    drivers[endpoints[parent].driver].handles[handle] = event.object;
  }
}

void Facts::change_peer(const Event& event, Peer& peer) {
  const DeviceState before = peer.state;
  peer.state = state_named<DeviceState>(device_state_names, event.name);
  peer.connections = event.values[peer_change::connections];
  if (peer.state == before || peer.alive() || peer.state == DeviceState::init) return;
  intact_links_.erase(peer.link);
  Driver& driver = drivers[peer.driver];
  if (peer.node == driver.node) driver.last_reset = event.seq;
}

void Facts::change(const Event& event) {
  const EventValues& values = event.values;
  if (Peer* peer = entry_of(peers, event.object)) {
    change_peer(event, *peer);
  } else if (Window* window = entry_of(windows, event.object)) {
    if (window->listed) listed_.erase({window->endpoint, window->part, window->offset});
    window->listed = event.name == names::listed;
    window->offset = values[window_change::offset];
    window->protection = values[window_change::protection];
    window->address = values[window_change::address];
    if (window->listed) listed_[{window->endpoint, window->part, window->offset}] = event.object;
  } else if (Endpoint* endpoint = entry_of(endpoints, event.object)) {
    const auto state = state_named<EndpointState>(endpoint_state_names, event.name);
    endpoint->accepted |=
        endpoint->state == EndpointState::closed && state != EndpointState::unbound;
    if (endpoint->state == EndpointState::connected && state == EndpointState::zombie)
      orphans.emplace(endpoint->link, endpoint->handle);
    endpoint->state = state;
    endpoint->port = values[endpoint_change::port];
    endpoint->peer_node = values[endpoint_change::peer_node];
    endpoint->peer_port = values[endpoint_change::peer_port];
    endpoint->peer_handle = Handle{values[endpoint_change::peer_handle]};
    const Peer* remote = peer_of(endpoint->driver, endpoint->peer_node);
    if (state == EndpointState::connecting && remote != nullptr) endpoint->link = remote->link;
  }
}

void Facts::destroy(ObjectId object) {
  if (const LinkEnd* end = entry_of(link_ends_, object)) {
    intact_links_.erase(end->serial);
    link_ends_.erase(object);
  } else if (const Endpoint* endpoint = entry_of(endpoints, object)) {
    drivers[endpoint->driver].handles.erase(endpoint->handle);
    endpoints.erase(object);

  } else if (const Window* window = entry_of(windows, object)) {
    if (const Endpoint* owner = entry_of(endpoints, window->endpoint))
      drivers[owner->driver].handles.erase(window->handle);
    if (window->listed) listed_.erase({window->endpoint, window->part, window->offset});
    windows.erase(object);
  }
}

std::optional<Facts::Passage> Facts::passage(const Event& event) const {
  if (event.name != names::nodemsg || event.bytes.size() != message_size) return std::nullopt;
  const LinkEnd* end = entry_of(link_ends_, event.object);
  if (end == nullptr) return std::nullopt;
  const Peer& peer = peers.at(end->peer);
  return Passage{event,
                 Message::decode(event.bytes),
                 peer.driver,
                 driver_of(peer.driver, peer.node),
                 drivers.at(peer.driver).node,
                 peer.node,
                 end->serial,
                 event.object_at(0)};
}

ObjectId Facts::driver_of(ObjectId sibling, std::uint64_t node) const {
  const Driver* known = entry_of(drivers, sibling);
  for (const auto& [id, driver] : drivers)
    if (known != nullptr && driver.fabric == known->fabric && driver.node == node) return id;
  return ObjectId::none;
}

const Facts::Peer* Facts::peer_of(ObjectId driver, std::uint64_t node) const {
  const Driver* known = entry_of(drivers, driver);
  const ObjectId* peer = known == nullptr ? nullptr : entry_of(known->peers, node);
  return peer == nullptr ? nullptr : entry_of(peers, *peer);
}

ObjectId Facts::named(ObjectId driver, Handle handle) const {
  const Driver* known = entry_of(drivers, driver);
  const ObjectId* object = known == nullptr ? nullptr : entry_of(known->handles, handle);
  return object == nullptr ? ObjectId::none : *object;
}

std::vector<std::pair<ObjectId, const Facts::Window*>> Facts::listed(ObjectId endpoint, Part part,
                                                                     std::uint64_t offset,
                                                                     std::uint64_t size) const {
  std::vector<std::pair<ObjectId, const Window*>> found;
  auto entry = listed_.lower_bound({endpoint, part, offset});
  if (entry != listed_.lower_bound({endpoint, part, 0})) --entry;
  for (const auto end = listed_.upper_bound({endpoint, part, UINT64_MAX}); entry != end; ++entry) {
    const Window* window = entry_of(windows, entry->second);
    if (window == nullptr || (window->offset >= offset && window->offset - offset >= size)) break;
    if (window->offset >= offset || offset - window->offset < window->size())
      found.emplace_back(entry->second, window);
  }
  return found;
}

}  // namespace fabscope::scif
