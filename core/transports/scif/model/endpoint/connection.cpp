// connect and accept, and the messages that make and end a connection.

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"

namespace fabscope::scif {

void Endpoint::aim_at(Peer& peer, PortId target) {
  remote = &peer;
  remote_port = target;
  stopped = false;
  path = peer.link->queue_pair.path();
  path.for_endpoint = true;
  set_state(EndpointState::connecting);
}

/// Reserves a DMA channel and makes the queue pair, once the peer's node is awake.
Task<int> Endpoint::prepare(bool interruptible) {
  if (const int error = co_await driver.take_reference(*remote); error != 0) co_return error;
  const Time deadline = driver.tracer.now + channel_timeout;
  while (peer_alive() && driver.tracer.now < driver.dma_held_until) {
    if (driver.tracer.now >= deadline) co_return -EBUSY;
    const WaitLimit limit{std::min(deadline, driver.dma_held_until), interruptible};
    if (co_await driver.wait(
            changed, subject, "a DMA channel", [this] { return !peer_alive(); }, limit) ==
        Wake::interrupted)
      co_return -EINTR;
  }
  if (!peer_alive()) co_return -ENODEV;
  queue_pair = std::make_unique<QueuePair>(path, subject, handle);
  co_return 0;
}

Task<std::int64_t> Endpoint::connect(PortId target) {
  using enum EndpointState;
  if (raw(target.node) > max_node_id) co_return -ENODEV;
  if (connecting_later_) co_return -EINPROGRESS;
  if (const auto result = std::exchange(later_result_, std::nullopt)) co_return *result;
  Peer& peer = driver.peer(target.node);
  if (co_await driver.reach(peer) != 0 || outlived()) co_return -ENODEV;
  if (state == listening || state == cllisten) co_return -EOPNOTSUPP;
  if (state == connected || state == connecting || state == mapping || connecting_later_)
    co_return -EISCONN;
  if (state != unbound && state != bound) co_return -EINVAL;
  if (state == unbound)
    if (const std::int64_t port = take_port(any_port); port < 0) co_return port;
  aim_at(peer, target);
  if (!client.nonblocking) co_return co_await connect_now(true);
  connecting_later_ = true;
  ++call_count_;
  driver.spawn("connect", connect_later(shared()));
  co_return -EINPROGRESS;
}

Task<> Endpoint::connect_later(std::shared_ptr<Endpoint> self) {
  co_await self->driver.thaw();
  self->later_result_ = co_await self->connect_now(false);
  self->connecting_later_ = false;
  --self->call_count_;
  self->settle();
}

Task<std::int64_t> Endpoint::connect_now(bool in_call) {
  Peer& peer = *remote;
  int error = co_await prepare(in_call);
  if (error == 0) error = queue_pair->setup_connect(endpoint_qp_size);
  if (error == 0) error = co_await handshake(in_call);
  --peer.references;
  if (error == 0) co_return static_cast<std::int64_t>(local.port);
  teardown_queue_pair();
  remote = nullptr;
  remote_handle = {};
  refused_ = false;
  set_state(EndpointState::bound);
  co_return error;
}

Task<int> Endpoint::handshake(bool in_call) {
  const Message message{
      local, remote_port, Opcode::cnct_req, {raw(handle), raw(queue_pair->address())}};
  if (const int error = co_await tell(message); error != 0) co_return error;
  const auto answered = [this] { return state == EndpointState::mapping || refused_; };
  const auto ended = [&] { return answered() || !peer_alive() || (in_call && closing_); };
  const Wake wake = co_await driver.wait(changed, subject, "an answer to CNCT_REQ", ended,
                                         driver.within(driver.timeout(), in_call));
  int error = 0;
  if (!answered() && peer_alive()) {
    error = wake == Wake::timed_out ? -ENODEV : -EINTR;
    if (co_await tell(message.echo(Opcode::cnct_term)) == 0) co_await await("TERM_ACK", answered);
  }
  if (!peer_alive()) co_return -ENODEV;
  if (state != EndpointState::mapping) co_return error == 0 ? -ECONNREFUSED : error;

  if (error == 0) error = queue_pair->setup_connect_response(granted_queue_pair_);
  if (error != 0) {
    co_await tell(message.echo(Opcode::cnct_gntnack, remote_handle));
    co_return error;
  }
  if (co_await tell(message.echo(Opcode::cnct_gntack, remote_handle)) != 0) co_return -ENODEV;
  set_listed(true);
  set_state(EndpointState::connected);
  co_return 0;
}

Endpoint::Request Endpoint::take_request(std::size_t index) {
  const Request pending = requests_[index];
  requests_.erase(requests_.begin() + static_cast<std::ptrdiff_t>(index));
  taken_.advance(driver.tracer);
  return pending;
}

Task<std::int64_t> Endpoint::accept(std::uint32_t flags, Acceptance& acceptance) {
  if (flags > flag::block || state != EndpointState::listening) co_return -EINVAL;
  const auto ready = [this] { return !requests_.empty() || closing_ || outlived(); };
  int result = -EAGAIN;
  do {
    if (flags == 0 && requests_.empty()) break;
    has_waited_in_accept_ |= flags != 0;
    if (co_await driver.wait(changed, subject, "a connection", ready, {.interruptible = true}) !=
            Wake::woken ||
        closing_)
      co_return -EINTR;
    if (outlived()) co_return -ENODEV;
    const Request pending = take_request(0);
    const std::shared_ptr<Endpoint> fresh = open(driver, {client.kernel}, acceptance.name);
    result = -ENOMEM;
    if (fresh) {
      fresh->local = local;
      result = co_await fresh->grant(pending);
    }
    if (!fresh || (result != 0 && !fresh->accepted_)) {
      co_await driver.send(*pending.from,
                           {{}, pending.message.src, Opcode::cnct_rej, pending.message.payload},
                           fresh.get());
    }
    if (result == 0 && acceptance.attach) acceptance.endpoint = fresh;
    if (result == 0 && !acceptance.attach) unattached_.push_back(fresh);
    if (result != 0 && fresh) fresh->retire();
  } while (result == -EAGAIN && flags != 0);
  co_return result;
}

Task<int> Endpoint::grant(Request pending) {
  remote_handle = pending.message.handle(0);
  aim_at(*pending.from, {pending.from->id, pending.message.src.port});
  int error = co_await prepare(false);
  if (error == 0)
    error = queue_pair->setup_accept(BusAddress{pending.message.payload[1]}, endpoint_qp_size);
  if (error == 0) {
    accepted_ = true;
    error = co_await tell(request(Opcode::cnct_gnt, raw(queue_pair->address()), raw(handle)));
  }
  if (error == 0) co_await await("CNCT_GNTACK", [this] { return confirmed_ || refused_; });
  --remote->references;
  if (confirmed_) co_return 0;
  set_state(EndpointState::closing);
  if (error != 0) co_return error;
  co_return refused_ ? -EAGAIN : -ENODEV;
}

Task<> Endpoint::handle_connection(Driver& owner, Peer& from, Message message) {
  if (message.uop == Opcode::cnct_req || message.uop == Opcode::cnct_term)
    co_await handle_request(owner, from, message);
  else if (message.uop == Opcode::discnct)
    co_await handle_disconnect(owner, from, message);
  else if (Endpoint* endpoint = find(owner, from, message.handle(0)))
    endpoint->note_answer(message);
}

Task<> Endpoint::handle_request(Driver& owner, Peer& from, Message message) {
  const auto port = owner.ports.find(message.dst.port);
  Endpoint* listener = port == owner.ports.end() ? nullptr : port->second;
  if (message.uop == Opcode::cnct_term) {
    for (std::size_t index = 0; listener != nullptr && index < listener->requests_.size();
         ++index) {
      const Request& pending = listener->requests_[index];
      if (pending.from != &from || pending.message.payload[0] != message.payload[0]) continue;
      listener->take_request(index);
      co_await owner.send(from, message.echo(Opcode::term_ack));
      break;
    }
  } else if (listener != nullptr && listener->state == EndpointState::listening &&
             listener->requests_.size() < listener->backlog_) {
    listener->requests_.push_back({&from, message});
    listener->queued_.advance(owner.tracer);
    listener->changed.wake_all();
  } else {
    co_await owner.send(from, message.echo(Opcode::cnct_rej));
  }
}

Task<> Endpoint::handle_disconnect(Driver& owner, Peer& from, Message message) {
  Endpoint* endpoint = find(owner, from, message.handle(1));
  if (endpoint != nullptr && endpoint->listed_ &&
      (endpoint->remote_handle == message.handle(0) ||
       owner.machine.has_defect(defect::disconnect_one_handle))) {
    endpoint->set_state(EndpointState::disconnected);
    endpoint->set_listed(false);
  }
  co_await owner.send(from, message.echo(Opcode::discnt_ack));
}

void Endpoint::note_answer(const Message& message) {
  if (message.uop == Opcode::discnt_ack) {
    if (!awaits_ack_ || message.handle(1) != remote_handle) return;
    awaits_ack_ = false;
    set_state(EndpointState::disconnected);
    return;
  }
  const bool for_acceptor =
      message.uop == Opcode::cnct_gntack || message.uop == Opcode::cnct_gntnack;
  if (state != EndpointState::connecting || refused_ || for_acceptor != accepted_ || !queue_pair ||
      queue_pair->joined() != accepted_)
    return;
  if (message.uop == Opcode::cnct_gnt) {
    remote_port.port = message.src.port;
    granted_queue_pair_ = BusAddress{message.payload[1]};
    remote_handle = message.handle(2);
    set_state(EndpointState::mapping);
  } else if (message.uop == Opcode::cnct_gntack) {
    confirmed_ = true;
    set_listed(true);
    set_state(EndpointState::connected);
  } else {
    refused_ = true;
    changed.wake_all();
  }
}

}  // namespace fabscope::scif
