// Marks, waits and signals: one's own, and those that the peer asks for.

#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"

namespace fabscope::scif {
namespace {

constexpr std::uint32_t init_flags = flag::init_self | flag::init_peer;
constexpr std::uint32_t signal_flags = flag::signal_local | flag::signal_remote;
constexpr std::uint64_t signal_alignment = 4;

void emit_numbered(const Endpoint& endpoint, Action action, std::string_view name,
                   std::uint64_t number) {
  endpoint.driver.tracer.emit(endpoint.subject, {.action = action, .name = name},
                              FenceNumber{.number = number});
}

Opcode refusal_of(Opcode request) {
  if (request == Opcode::mark) return Opcode::mark_nack;
  return request == Opcode::wait ? Opcode::wait_nack : Opcode::sig_nack;
}

}  // namespace

std::int64_t Transfers::put_mark() {
  const std::uint64_t slot = mark_count_++ % mark_slots;
  if (!pending_marks_.insert(slot).second) return -ENOMEM;
  emit_numbered(endpoint_, Action::sent, names::mark, slot);
  channel.push([this, slot](bool /*reached*/) { pending_marks_.erase(slot); });
  return static_cast<std::int64_t>(slot);
}

Task<int> Transfers::await_mark(std::uint64_t mark, bool interruptible) {
  const int result = co_await channel.wait_until(
      endpoint_.subject, [&] { return !pending_marks_.contains(mark); }, interruptible);
  if (result != 0 || channel.failed()) co_return result == 0 ? -EBUSY : result;
  emit_numbered(endpoint_, Action::delivered, names::mark, mark);
  co_return 0;
}

void Transfers::after_queue(std::function<void()> write) {
  const std::uint64_t number = ++signal_count_;
  emit_numbered(endpoint_, Action::sent, names::signal, number);
  channel.push([this, number, write = std::move(write)](bool reached) {
    const bool lands = reached && !channel.failed() && endpoint_.path.open();
    if (lands) write();
    emit_numbered(endpoint_, lands ? Action::delivered : Action::dropped, names::signal, number);
  });
}

int Transfers::put_signal(Part part, Signal signal) {
  std::array<std::uint8_t, sizeof signal.value> value{};
  write_little_endian(value, signal.value);
  if (signal.offset % signal_alignment != 0) return -EINVAL;
  const Lookup found =
      endpoint_.windows.find(part, {signal.offset, value.size()}, flag::prot_write);
  if (found.error != 0 || found.extents.size() != 1) return found.error == 0 ? -ENXIO : found.error;
  Bus& bus = (part == Part::self_window ? &driver_ : endpoint_.path.far)->node.bus;
  after_queue([&bus, value, runs = found.runs()] {
    ByteView rest = value;
    for (const Run& run : runs) {
      bus.land(run.address, rest.first(run.size));
      rest = rest.subspan(run.size);
    }
  });
  return 0;
}

Task<std::int64_t> Transfers::fence_mark(std::uint32_t flags) {
  const std::int64_t mark = co_await endpoint_.while_connected(do_mark(flags));
  if (mark >= 0) latest_mark = static_cast<std::uint64_t>(mark);
  co_return mark;
}

Task<std::int64_t> Transfers::do_mark(std::uint32_t flags) {
  if (flags != flag::init_self && flags != flag::init_peer) co_return -EINVAL;
  if (on_host_loopback()) co_return static_cast<std::int64_t>(host_loopback_mark);
  if (flags == flag::init_self) co_return put_mark();
  const std::optional<Message> reply = co_await endpoint_.ask(endpoint_.request(Opcode::mark), 1);
  if (!reply) co_return -ENODEV;
  if (reply->uop == Opcode::mark_nack) co_return -ENOMEM;
  co_return static_cast<std::int64_t>(reply->payload[2] % remote_fence | remote_fence);
}

Task<std::int64_t> Transfers::fence_wait(std::uint64_t mark) {
  co_return co_await endpoint_.while_connected(do_wait(mark));
}

Task<std::int64_t> Transfers::do_wait(std::uint64_t mark) {
  if (on_host_loopback()) co_return mark == host_loopback_mark ? 0 : -EINVAL;
  if ((mark & remote_fence) == 0) co_return co_await await_mark(mark, true);
  const std::optional<Message> reply =
      co_await endpoint_.ask(endpoint_.request(Opcode::wait, 0, mark), 1);
  if (!reply) co_return -ENODEV;
  co_return reply->uop == Opcode::wait_ack ? 0 : -ENOMEM;
}

Task<std::int64_t> Transfers::fence_signal(Signal local, Signal remote, std::uint32_t flags) {
  co_return co_await endpoint_.while_connected(do_signal(local, remote, flags));
}

Task<std::int64_t> Transfers::do_signal(Signal local, Signal remote, std::uint32_t flags) {
  const std::uint32_t initiator = flags & init_flags;
  const bool to_local = (flags & flag::signal_local) != 0;
  const bool to_remote = (flags & flag::signal_remote) != 0;
  if ((flags & ~(init_flags | signal_flags)) != 0 || initiator == 0 || initiator == init_flags ||
      (flags & signal_flags) == 0 || (to_local && local.offset % signal_alignment != 0) ||
      (to_remote && remote.offset % signal_alignment != 0))
    co_return -EINVAL;
  int error = 0;
  if (initiator == flag::init_self) {
    if (to_local) error = put_signal(Part::self_window, local);
    if (to_remote && error == 0) error = put_signal(Part::peer_window, remote);
  } else {
    // Upstream crosses the two pairs of arguments here.
    if (to_local) error = co_await ask_for_signal(Opcode::sig_local, remote);
    if (to_remote && error == 0) error = endpoint_.verify();
    if (to_remote && error == 0) error = co_await ask_for_signal(Opcode::sig_remote, local);
  }
  co_return error;
}

Task<int> Transfers::ask_for_signal(Opcode uop, Signal signal) {
  const std::optional<Message> reply =
      co_await endpoint_.ask(endpoint_.request(uop, signal.offset, signal.value), 3);
  if (!reply) co_return -ENODEV;
  co_return reply->uop == Opcode::sig_ack ? 0 : -ENXIO;
}

Task<> Transfers::handle(Driver& driver, Peer& from, Message message) {
  Endpoint* found = Endpoint::find(driver, from, message.handle(0));
  // One that is still connecting may yet lose its peer altogether.
  if (found != nullptr && found->state != EndpointState::connecting &&
      found->state != EndpointState::mapping) {
    const std::shared_ptr<Endpoint> endpoint = found->shared();
    if (const std::optional<Message> reply = endpoint->transfers.serve(message))
      co_await endpoint->tell(*reply);
  } else if (message.uop < Opcode::proxy_dma) {
    co_await driver.send(from, message.echo(refusal_of(message.uop), Handle{}));
  }
}

std::optional<Message> Transfers::serve(const Message& message) {
  Message reply = message.echo(refusal_of(message.uop), endpoint_.remote_handle);
  if (message.uop == Opcode::mark) {
    if (endpoint_.state != EndpointState::connected) return reply;
    const std::int64_t mark = put_mark();
    reply.payload[2] = static_cast<std::uint64_t>(mark);
    if (mark >= 0) reply.uop = Opcode::mark_ack;
  } else if (message.uop == Opcode::wait) {
    constexpr std::size_t record_size = 64;
    if ((message.payload[2] & remote_fence) == 0) return reply;
    BlockPtr record = driver_.node.memory.allocate(endpoint_.subject, "fence", record_size);
    if (!record) return reply;
    ++queued_waits;
    driver_.spawn("fences", serve_wait(endpoint_.shared(), reply, std::move(record)));
    return std::nullopt;
  } else if (message.uop >= Opcode::proxy_dma) {
    serve_proxy(message);
    return std::nullopt;
  } else if (put_signal(message.uop == Opcode::sig_local ? Part::self_window : Part::peer_window,
                        {message.payload[1], message.payload[2]}) == 0) {
    reply.uop = Opcode::sig_ack;
  }
  return reply;
}

Task<> Transfers::serve_wait(std::shared_ptr<Endpoint> endpoint, Message message, BlockPtr record) {
  co_await endpoint->driver.thaw();
  const auto error =
      co_await endpoint->transfers.await_mark(message.payload[2] & ~remote_fence, false);
  if (error == 0) message.uop = Opcode::wait_ack;
  co_await endpoint->tell(message);
  endpoint->driver.node.memory.free(*record);
  --endpoint->transfers.queued_waits;
  endpoint->settle();
}

}  // namespace fabscope::scif
