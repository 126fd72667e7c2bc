#include "core/transports/scif/rules/facts.h"

namespace fabscope::scif {

std::optional<Part> created_part(const Event& event) {
  if (!event.has<PartCreation>()) return std::nullopt;
  return event.as<PartCreation>().part;
}

Facts::Facts(const Court& court) : Subscriber(court) {
  on(own(Action::created), &Facts::made<DriverCreation>, &Facts::add_driver);
  on(own(Action::created), &Facts::made<PeerCreation>, &Facts::add_peer);
  on(own(Action::created), &Facts::made<LinkCreation>, &Facts::add_link);
  on(own(Action::created), &Facts::made<EndpointCreation>, &Facts::add_endpoint);
  on(own(Action::created), &Facts::add_window);
  on(own(Action::changed), &Facts::change);
  on(own(Action::destroyed), &Facts::destroy);
  on(own(Action::dropped).named(names::nodemsg), &Facts::peer, &Facts::note_loss);
  on(node_message_delivered, &Facts::note_delivery);
}

void Facts::add_driver(const Event& event, const DriverCreation& made) {
  drivers[event.object] = {made.fabric, made.node, made.last_port, made.version, made.tests};
}

void Facts::add_peer(const Event& event, const PeerCreation& made) {
  Driver* driver = entry_or_null(drivers, made.parent);
  if (driver == nullptr) return;
  peers[event.object] = {made.parent, made.node};
  driver->peers[made.node] = event.object;
}

void Facts::add_link(const Event& event, const LinkCreation& made) {
  Peer* peer = entry_or_null(peers, made.parent);
  if (peer == nullptr) return;
  link_ends_[event.object] = {made.parent, made.serial};
  peer->link = made.serial;
  peer->linked = event.seq;
  // Serials rise, so only its first end makes a link.
  if (made.serial > newest_link_) intact_links_.insert(newest_link_ = made.serial);
}

void Facts::add_endpoint(const Event& event, const EndpointCreation& made) {
  Driver* driver = entry_or_null(drivers, made.parent);
  if (driver == nullptr) return;
  endpoints[event.object] = {made.parent, made.handle};
  driver->handles[made.handle] = event.object;
}

void Facts::add_window(const Event& event) {
  const std::optional<Part> part = created_part(event);
  if (part < Part::self_window || part > Part::temporary_window) return;
  const auto made = event.as<WindowCreation>();
  const Endpoint* owner = entry_or_null(endpoints, made.parent);
  if (owner == nullptr) return;
  windows[event.object] = {made.part,  made.parent, made.handle,
                           made.pages, made.offset, made.protection};
  drivers[owner->driver].handles[made.handle] = event.object;
}

void Facts::note_loss(const Event& /*event*/, const Peer& peer) { intact_links_.erase(peer.link); }

void Facts::note_delivery(const Event& event) {
  if (event.bytes.size() == message_size) handling_[event.thread] = Message::decode(event.bytes);
}

void Facts::change(const Event& event) {
  if (Peer* peer = entry_or_null(peers, event.object))
    change_peer(event, *peer);
  else if (Window* window = entry_or_null(windows, event.object))
    change_window(event, *window);
  else if (Endpoint* endpoint = entry_or_null(endpoints, event.object))
    change_endpoint(event, *endpoint);
}

void Facts::change_peer(const Event& event, Peer& peer) {
  const DeviceState before = peer.state;
  peer.state = state_named<DeviceState>(device_state_names, event.name);
  peer.connections = event.as<PeerChange>().connections;
  if (peer.state == before || peer.alive() || peer.state == DeviceState::init) return;
  intact_links_.erase(peer.link);
  Driver& driver = drivers[peer.driver];
  if (peer.node == driver.node) driver.last_reset = event.seq;
}

void Facts::change_window(const Event& event, Window& window) {
  const auto change = event.as<WindowChange>();
  if (window.listed) listed_.erase({window.endpoint, window.part, window.offset});
  window.listed = event.name == names::listed;
  window.offset = change.offset;
  window.protection = change.protection;
  window.address = change.address;
  if (window.listed) listed_[{window.endpoint, window.part, window.offset}] = event.object;
}

void Facts::change_endpoint(const Event& event, Endpoint& endpoint) {
  const auto change = event.as<EndpointChange>();
  const auto state = state_named<EndpointState>(endpoint_state_names, event.name);
  endpoint.accepted |= endpoint.state == EndpointState::closed && state != EndpointState::unbound;
  if (endpoint.state == EndpointState::connected && state == EndpointState::zombie)
    orphans.emplace(endpoint.link, endpoint.handle);
  endpoint.state = state;
  endpoint.port = change.port;
  endpoint.peer_node = change.peer_node;
  endpoint.peer_port = change.peer_port;
  endpoint.peer_handle = change.peer_handle;
  const Peer* remote = peer_of(endpoint.driver, endpoint.peer_node);
  if (state == EndpointState::connecting && remote != nullptr) endpoint.link = remote->link;
}

void Facts::destroy(const Event& event) {
  const ObjectId object = event.object;
  if (const LinkEnd* end = entry_or_null(link_ends_, object)) {
    intact_links_.erase(end->serial);
    link_ends_.erase(object);
  } else if (const Endpoint* endpoint = entry_or_null(endpoints, object)) {
    drivers[endpoint->driver].handles.erase(endpoint->handle);
    endpoints.erase(object);
  } else if (const Window* window = entry_or_null(windows, object)) {
    if (const Endpoint* owner = entry_or_null(endpoints, window->endpoint))
      drivers[owner->driver].handles.erase(window->handle);
    if (window->listed) listed_.erase({window->endpoint, window->part, window->offset});
    windows.erase(object);
  }
}

std::optional<Facts::Passage> Facts::passage(const Event& event) const {
  if (event.bytes.size() != message_size) return std::nullopt;
  const LinkEnd* end = entry_or_null(link_ends_, event.object);
  if (end == nullptr) return std::nullopt;
  const Peer& peer = peers.at(end->peer);
  return Passage{Message::decode(event.bytes), peer.driver, driver_of(peer.driver, peer.node),
                 drivers.at(peer.driver).node, peer.node,   end->serial,
                 event.as<Sending>().endpoint};
}

const Facts* Facts::all_awake(const Event& /*event*/) const {
  for (const auto& [id, driver] : drivers) {
    const Peer* self = peer_of(id, driver.node);
    if (state_.is_halted(id) && self != nullptr && self->state != DeviceState::stopped)
      return nullptr;
  }
  return this;
}

ObjectId Facts::driver_of(ObjectId sibling, std::uint64_t node) const {
  const Driver* known = entry_or_null(drivers, sibling);
  for (const auto& [id, driver] : drivers)
    if (known != nullptr && driver.fabric == known->fabric && driver.node == node) return id;
  return ObjectId::none;
}

const Facts::Peer* Facts::peer_of(ObjectId driver, std::uint64_t node) const {
  const Driver* known = entry_or_null(drivers, driver);
  const ObjectId* peer = known == nullptr ? nullptr : entry_or_null(known->peers, node);
  return peer == nullptr ? nullptr : entry_or_null(peers, *peer);
}

ObjectId Facts::named(ObjectId driver, Handle handle) const {
  const Driver* known = entry_or_null(drivers, driver);
  const ObjectId* object = known == nullptr ? nullptr : entry_or_null(known->handles, handle);
  return object == nullptr ? ObjectId::none : *object;
}

const Facts::Endpoint* Facts::partner_of(const Endpoint& endpoint) const {
  const Endpoint* other = entry_or_null(
      endpoints, named(driver_of(endpoint.driver, endpoint.peer_node), endpoint.peer_handle));
  const bool is_joined = other != nullptr && other->state == EndpointState::connected &&
                         other->peer_handle == endpoint.handle;
  return is_joined ? other : nullptr;
}

std::vector<std::pair<ObjectId, const Facts::Window*>> Facts::listed(ObjectId endpoint, Part part,
                                                                     std::uint64_t offset,
                                                                     std::uint64_t size) const {
  std::vector<std::pair<ObjectId, const Window*>> found;
  auto entry = listed_.lower_bound({endpoint, part, offset});
  if (entry != listed_.lower_bound({endpoint, part, 0})) --entry;
  for (const auto end = listed_.upper_bound({endpoint, part, UINT64_MAX}); entry != end; ++entry) {
    const Window* window = entry_or_null(windows, entry->second);
    if (window == nullptr || (window->offset >= offset && window->offset - offset >= size)) break;
    if (window->offset >= offset || offset - window->offset < window->size())
      found.emplace_back(entry->second, window);
  }
  return found;
}

}  // namespace fabscope::scif
