// An endpoint from open to zombie, and its port.

#include "core/transports/scif/model/endpoint/endpoint.h"

#include <cerrno>

#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {

std::shared_ptr<Endpoint> Endpoint::open(Driver& owner, const Client& opener,
                                         std::string_view name) {
  constexpr std::size_t record_size = 512;
  BlockPtr record = owner.node.memory.allocate(owner.subject, "endpt", record_size);
  if (!record) return nullptr;
  auto endpoint = std::make_shared<Endpoint>(owner, opener, name);
  endpoint->record_ = std::move(record);
  owner.endpoints.emplace(endpoint->handle, endpoint);
  return endpoint;
}

Endpoint::Endpoint(Driver& owner, const Client& opener, std::string_view name)
    : driver(owner),
      client(opener),
      handle(owner.take_handle()),
      local{owner.id},
      life_(owner.life) {
  subject = driver.tracer.emit_new(driver.subject, {.action = Action::created, .name = name},
                                   EndpointCreation{.handle = handle});
  implementer = driver.subject.id;
}

Endpoint* Endpoint::find(const Driver& owner, const Peer& from, Handle wanted) {
  const auto found = owner.endpoints.find(wanted);
  if (found == owner.endpoints.end()) return nullptr;
  Endpoint& endpoint = *found->second;
  return endpoint.remote == &from && !endpoint.stopped ? &endpoint : nullptr;
}

void Endpoint::set_state(EndpointState next) {
  state = next;
  Event event{.action = Action::changed, .name = endpoint_state_names[raw(next)]};
  event.set(EndpointChange{.port = raw(local.port),
                           .peer_node = raw(remote_port.node),
                           .peer_port = raw(remote_port.port),
                           .peer_handle = remote_handle});
  if (remote == nullptr) event.omit_from(&EndpointChange::peer_node);
  driver.tracer.emit(subject, std::move(event));
  changed.wake_all();
}

void Endpoint::set_listed(bool listed) {
  if (std::exchange(listed_, listed) == listed) return;
  remote->connections += listed ? 1U : UINT_MAX;
  driver.set_state(*remote, remote->state);
}

void Endpoint::settle() {
  changed.wake_all();
  if (state == EndpointState::zombie) driver.reap_soon();
}

bool Endpoint::outlived() const {
  const std::uint64_t resets = driver.life - life_;
  return resets % 2 != 0 || (resets != 0 && !driver.machine.has_defect(defect::boot_generation));
}

Task<std::int64_t> Endpoint::perform(Task<std::int64_t> call) {
  ++call_count_;
  co_await driver.admit();
  std::int64_t result = closing_ ? -EBADF : -ENODEV;
  if (!closing_ && !outlived()) result = co_await call;
  if (--call_count_ == 0 && closing_) settle();
  co_return result;
}

int Endpoint::verify() const {
  if (state == EndpointState::disconnected) return -ECONNRESET;
  if (state != EndpointState::connected) return -ENOTCONN;
  return peer_alive() ? 0 : -ENODEV;
}

Task<std::int64_t> Endpoint::while_connected(Task<std::int64_t> call) {
  if (const int error = verify(); error != 0) co_return error;
  std::int64_t result = co_await driver.take_reference(*remote);
  if (result == 0) result = verify();
  if (result == 0) result = co_await call;
  --remote->references;
  co_return result;
}

Task<> Endpoint::await(std::string_view what, std::function<bool()> done) {
  const auto ended = [&] { return done() || !peer_alive(); };
  co_await driver.persist(remote->id, changed, subject, what, ended);
}

std::int64_t Endpoint::take_port(Port port) {
  auto number = static_cast<std::int64_t>(port);
  if (port == any_port) {
    const std::uint64_t lowest = driver.used_ports.first_fit(raw(first_automatic_port), 1);
    number = lowest <= raw(driver.fabric.options.last_port) ? static_cast<std::int64_t>(lowest)
                                                            : -ENOSPC;
  }
  if (number < 0 && !driver.machine.has_defect(defect::port_exhaustion)) return number;
  if (port != any_port && driver.ports.contains(port)) return -EINVAL;
  local.port = static_cast<Port>(number);
  if (driver.ports.insert_or_assign(local.port, this).second)
    driver.used_ports.add(raw(local.port), 1);
  port_ = driver.tracer.emit_new(
      subject, {.action = Action::created, .name = fmt::format("port-{}", raw(local.port))},
      PortCreation{.port = raw(local.port), .automatic = port == any_port});
  set_state(EndpointState::bound);
  return static_cast<std::int64_t>(local.port);
}

void Endpoint::release_port() {
  if (!port_.exists()) return;
  if (driver.ports.erase(local.port) != 0) driver.used_ports.remove(raw(local.port), 1);
  driver.tracer.destroy(std::exchange(port_, {}));
}

std::int64_t Endpoint::bind(Port port) {
  if (port != any_port && port < admin_port_end && !client.administrator && !client.kernel)
    return -EACCES;
  if (state == EndpointState::bound) return -EINVAL;
  return state == EndpointState::unbound ? take_port(port) : -EISCONN;
}

std::int64_t Endpoint::listen(std::int64_t backlog) {
  using enum EndpointState;
  if (state == listening || state == connected || state == connecting || state == mapping ||
      connecting_later_)
    return -EISCONN;
  if (state != bound) return -EINVAL;
  backlog_ = static_cast<std::uint64_t>(std::max<std::int64_t>(backlog, 0));
  if (backlog_ != 0) request_ring_ = create_ring(driver.tracer, subject, "requests", {backlog_});
  queued_ = {request_ring_, Action::produced, "queued"};
  taken_ = {request_ring_, Action::consumed, "taken"};
  set_state(listening);
  return 0;
}

void Endpoint::teardown_queue_pair() {
  if (queue_pair) std::exchange(queue_pair, nullptr)->teardown();
}

Task<> Endpoint::close() {
  const std::shared_ptr<Endpoint> kept = shared();
  co_await driver.admit();
  closing_ = true;
  if (state == EndpointState::listening && (client.kernel || has_waited_in_accept_))
    set_state(EndpointState::cllisten);
  changed.wake_all();
  co_await driver.wait(changed, subject, "its other calls", [this] { return call_count_ == 0; });
  if (state == EndpointState::connected || state == EndpointState::disconnected) {
    co_await end_connection();
  } else {
    set_state(EndpointState::closing);
    co_await refuse_requests();
  }
  retire();
}

Task<> Endpoint::end_connection() {
  const bool talks = peer_alive() && (listed_ || windows.has_own());
  // If the node does not wake it is being removed, which ends the waits below.
  if (talks) co_await driver.take_reference(*remote);
  if (client.kernel) co_await disconnect();
  set_state(EndpointState::closing);
  co_await windows.unregister_all();
  co_await driver.wait(
      changed, subject, "the peer's WAITs", [this] { return transfers.queued_waits == 0; },
      driver.within(driver.timeout()));
  co_await disconnect();
  if (talks) --remote->references;
}

Task<> Endpoint::disconnect() {
  if (!listed_) co_return;
  set_listed(false);
  awaits_ack_ = true;
  const auto ended = [this] { return !awaits_ack_ || !peer_alive(); };
  if (co_await tell({local, remote_port, Opcode::discnct, {raw(handle), raw(remote_handle)}}) == 0)
    co_await driver.wait(changed, subject, "DISCNT_ACK", ended, driver.within(driver.timeout()));
  awaits_ack_ = false;
}

Task<> Endpoint::refuse_requests() {
  for (const auto& orphan : std::exchange(unattached_, {})) {
    orphan->set_listed(false);
    orphan->retire();
  }
  while (!requests_.empty()) {
    const Request pending = take_request(0);
    co_await driver.send(*pending.from,
                         {{}, pending.message.src, Opcode::cnct_rej, pending.message.payload});
  }
}

void Endpoint::retire() {
  closing_ = true;
  release_port();
  teardown_queue_pair();
  transfers.drop_cache();
  if (request_ring_.exists()) driver.tracer.destroy(request_ring_);
  driver.add_zombie(*this);
}

bool Endpoint::free_if_unused() {
  if (call_count_ != 0 || !windows.empty() || !transfers.channel.idle() ||
      transfers.queued_waits != 0)
    return false;
  transfers.free_proxy_status();
  windows.destroy_lock();
  driver.node.memory.free(*record_);
  driver.tracer.destroy(subject);
  return true;
}

void Endpoint::lose(const Peer& peer) {
  for (std::size_t index = requests_.size(); index-- > 0;)
    if (requests_[index].from == &peer) take_request(index);
  if (remote != &peer || stopped) return;
  if (state == EndpointState::disconnected &&
      driver.machine.has_defect(defect::stale_after_removal))
    return;
  stopped = true;
  if (listed_) {
    set_listed(false);
    set_state(EndpointState::disconnected);
  }
  transfers.channel.abort();
  windows.abandon();
  settle();
}

void Endpoint::end_life() {
  release_port();
  changed.wake_all();
}

}  // namespace fabscope::scif
