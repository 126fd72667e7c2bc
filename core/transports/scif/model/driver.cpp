// A driver's records: of nodes, links, handles, zombies and event handlers.

#include "core/transports/scif/model/driver.h"

#include <algorithm>

#include "core/transports/scif/model/endpoint/endpoint.h"
#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {
namespace {

Subject create_driver(Fabric& fabric, const Node& node, NodeId id, std::string_view label) {
  const Options& options = fabric.options;
  const bool on_host = id == host_node;
  return fabric.machine.tracer.emit_new(
      on_host ? fabric.subject : node.subject.in(transport_name),
      {.action = Action::created, .name = fmt::format("{}.driver", label)},
      DriverCreation{.node = raw(id),
                     .fabric = fabric.subject.id,
                     .last_port = raw(options.last_port),
                     .version = on_host ? options.host_version : version,
                     .tests = options.tests});
}

}  // namespace

Driver::Driver(Fabric& owner, Node& home, NodeId number, std::string_view label)
    : Station(owner.machine, home, number, create_driver(owner, home, number, label), label),
      fabric(owner),
      reaper_(machine.scheduler, name + ".reaper", placement(), [this] { reap(); }) {
  ring_age = fabric.options.age;
}

Peer& Driver::peer(NodeId node_id) {
  const auto [entry, fresh] = peers_.try_emplace(node_id);
  Peer& record = entry->second;
  if (!fresh) return record;
  record.id = node_id;
  record.subject = tracer.emit_new(
      subject, {.action = Action::created, .name = fmt::format("node-{}", raw(node_id))},
      PeerCreation{.node = raw(node_id)});
  const bool other_card = !is_host() && node_id != id && node_id != host_node;
  set_state(record, other_card ? DeviceState::init : DeviceState::stopped);
  return record;
}

void Driver::set_state(Peer& peer, DeviceState state) {
  peer.state = state;
  tracer.emit(peer.subject, {.action = Action::changed, .name = device_state_names[raw(state)]},
              PeerChange{.connections = peer.connections});
  changed.wake_all();
}

Task<> Driver::admit() {
  co_await fabric.first_boot();
  co_await thaw();
}

Time Driver::timeout() const { return fabric.options.timeout; }

Task<> Driver::persist(NodeId other, WaitQueue& queue, Subject about, std::string_view what,
                       std::function<bool()> ready) {
  const Station& far = *fabric.driver(other);
  const auto silent = [&] { return far.hung || far.node.power.dead; };
  for (bool first = true; !ready(); first = false) {
    const Time start = tracer.now;
    const Time hung_before = far.time_hung;
    // Beyond the time that the watchdog takes, it must not keep the machine from healing.
    const bool dormant = !first && silent();
    const WaitLimit limit{start + max_wait_rounds * timeout(), false,
                          dormant ? Urgency::background : Urgency::work};
    const auto ended = [&] { return ready() || (dormant && !silent()); };
    if (co_await wait(queue, about, what, ended, limit) == Wake::timed_out && !silent() &&
        far.time_hung == hung_before &&
        std::max(far.node.power.stalled_until, node.power.stalled_until) <= start)
      break;
  }
}

void Driver::wake_waiters() {
  changed.wake_all();
  for (const auto& [handle, endpoint] : endpoints) endpoint->changed.wake_all();
}

Handle Driver::take_handle() {
  // The node in the low bits keeps the handles of two nodes apart.
  if (free_handles_.empty()) return Handle{++handle_count_ << 4U | raw(id)};
  return free_handles_.extract(free_handles_.begin()).value();
}

Link& Driver::add_link(Peer& peer) {
  unlink(peer);
  const Path path{this, fabric.driver(peer.id), fabric.wire(id, peer.id)};
  peer.link = std::make_shared<Link>(
      path, tracer.emit_new(peer.subject, {.action = Action::created, .name = "link"},
                            LinkCreation{.node = raw(peer.id), .serial = path.wire->serial}));
  return *peer.link;
}

void Driver::unlink(Peer& peer) {
  const std::shared_ptr<Link> link = std::exchange(peer.link, nullptr);
  if (!link) return;
  link->queue_pair.path().wire->cut = true;
  link->queue_pair.teardown();
  tracer.destroy(link->port);
}

void Driver::stop(Peer& peer, DeviceState state) {
  if (peer.state != state) set_state(peer, state);
  if (peer.link) peer.link->queue_pair.path().wire->endpoints_cut = true;
  for (const auto& [handle, endpoint] : endpoints) endpoint->lose(peer);
}

void Driver::reset() {
  const ActingAs driver(tracer, subject.id);
  ++life;
  if (std::exchange(hung, false)) tracer.set_state(subject, "AWAKE");
  stop(peer(id), DeviceState::stopped);
  destroy_loopback();
  for (auto& [node_id, record] : peers_) {
    stop(record, DeviceState::stopped);
    unlink(record);
    record.mapped_pages = 0;
  }
  for (const auto& [handle, endpoint] : endpoints) endpoint->end_life();
  changed.wake_all();
}

void Driver::resume() {
  changed.wake_all();
  for (auto& [node_id, record] : peers_)
    if (record.link) kick(record);
  for (const auto& [handle, endpoint] : endpoints) endpoint->transfers.channel.schedule();
}

void Driver::add_zombie(Endpoint& endpoint) {
  endpoint.set_state(EndpointState::zombie);
  zombies_.push_back(endpoint.handle);
  reap_soon();
}

void Driver::reap() {
  std::erase_if(zombies_, [this](Handle handle) {
    if (!endpoints.at(handle)->free_if_unused()) return false;
    endpoints.erase(handle);
    give_back(handle);
    return true;
  });
}

std::shared_ptr<EventHandler> Driver::register_events(std::string_view label) {
  auto handler = std::make_shared<EventHandler>();
  handler->subject = tracer.register_callback(subject, label, false);
  handler->implementer = subject.id;
  handler->driver = this;
  return handlers_.emplace_back(std::move(handler));
}

void Driver::unregister_events(const EventHandler& handler) {
  tracer.remove_callback(handler.subject, "node_event");
  std::erase_if(handlers_, [&](const auto& it) { return it.get() == &handler; });
}

void Driver::announce(NodeEvent event, NodeId node_id) {
  if (handlers_.empty()) return;
  announcements_.emplace_back(event, node_id);
  if (announcements_.size() == 1) spawn("events", run_handlers());
}

Task<> Driver::run_handlers() {
  for (; !announcements_.empty(); announcements_.pop_front()) {
    const auto [event, node_id] = announcements_.front();
    const std::string_view label = event == NodeEvent::added ? "NODE_ADDED" : "NODE_REMOVED";
    const std::vector<std::shared_ptr<EventHandler>> registered = handlers_;
    for (const auto& handler : registered) {
      co_await thaw();
      if (std::ranges::find(handlers_, handler) == handlers_.end()) continue;
      tracer.emit(handler->subject, {.action = Action::entered, .name = label},
                  NodeEventEntry{.event = event, .node = raw(node_id)});
      if (handler->run) co_await handler->run(event, node_id);
      tracer.leave_callback(handler->subject, label);
    }
  }
}

}  // namespace fabscope::scif
