#include "core/transports/scif/model/card.h"

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {
namespace {

constexpr std::size_t smpt_register_size = 4;
constexpr std::uint64_t unknown_numa_node = UINT64_MAX;

}  // namespace

Card::Card(Fabric& owner, Node& home, NodeId number, std::string_view label,
           const Options& settings)
    : Driver(owner, home, number, label),
      options(settings),
      hang_timer_(machine.scheduler, name + ".hang", placement(), [this] { end_hang(); }) {
  const ActingAs driver(tracer, subject.id);
  smpt_ = node.memory.provide(subject, "smpt", smpt_entries * smpt_register_size);
}

Task<int> Card::setup_card_qp(BusAddress host_queue_pair) {
  const ActingAs driver(tracer, subject.id);
  if (host_queue_pair == BusAddress::none) co_return -EINVAL;
  if (const int error = setup_loopback(); error != 0) co_return error;
  for (auto& [node_id, other] : peers_)
    if (node_id != id && node_id != host_node) set_state(other, DeviceState::init);
  Peer& host = peer(host_node);
  const Doorbell doorbell = free_doorbell();
  Link& link = add_link(host);
  link.own_doorbell = doorbell;
  QueuePair& pair = link.queue_pair;
  if (const int error = pair.setup_accept(host_queue_pair, fabric.options.node_ring_size);
      error != 0)
    co_return error;
  if (pair.remote_version() != version) co_return -ENXIO;
  set_state(host, DeviceState::running);
  co_return co_await send(host,
                          {.uop = Opcode::init, .payload = {raw(pair.address()), raw(doorbell)}});
}

Doorbell Card::free_doorbell() const {
  constexpr std::uint64_t register_size = 4;
  Doorbell doorbell{first_card_doorbell};
  while (std::ranges::any_of(peers_, [&](const auto& entry) {
    return entry.second.link && entry.second.link->own_doorbell == doorbell;
  }))
    doorbell = Doorbell{raw(doorbell) + register_size};
  return doorbell;
}

Task<int> Card::exit() {
  const ActingAs driver(tracer, subject.id);
  co_await admit();
  if (!running()) co_return -ENODEV;
  for (auto& [node_id, other] : peers_)
    if (node_id != id && node_id != host_node) remove(other);
  stop(peer(id), DeviceState::stopping);
  stop(peer(host_node), DeviceState::stopping);
  const std::uint64_t ending = life;
  if (co_await send(peer(host_node), {{id}, {host_node}, Opcode::exit}) == 0)
    co_await persist(host_node, changed, subject, "the echo of EXIT",
                     [&] { return life != ending; });
  if (life != ending) co_return 0;
  reset();
  co_return -ENODEV;
}

int Card::hang(std::optional<Time> duration) {
  if (peer(id).state == DeviceState::stopped) return -ENODEV;
  tracer.inject(subject, "hang", static_cast<std::uint64_t>(duration.value_or(Time()).count()));
  if (!std::exchange(hung, true)) {
    hung_since_ = tracer.now;
    tracer.halt(subject, "HUNG");
  }
  if (duration) {
    hang_timer_.wake_at(tracer.now + *duration);
  } else {
    hang_timer_.cancel();
    machine.disturb([this] { end_hang(); });
  }
  return 0;
}

void Card::end_hang() {
  hang_timer_.cancel();
  if (!std::exchange(hung, false)) return;
  time_hung += tracer.now - hung_since_;
  tracer.set_state(subject, "AWAKE");
  resume();
  fabric.wake_waiters();
}

void Card::reset() {
  hang_timer_.cancel();
  const bool was_hung = hung;
  Driver::reset();
  if (was_hung) fabric.wake_waiters();
}

Task<int> Card::reach(Peer& other) {
  const auto settled = [&] {
    return !running() || other.state == DeviceState::notpresent ||
           (other.alive() && other.link->online);
  };
  if (other.id == id || other.id == host_node) co_return other.alive() ? 0 : -ENODEV;
  const Message request{.uop = Opcode::node_connect, .payload = {raw(other.id)}};
  if (!settled() && !other.alive() && co_await send(peer(host_node), request) != 0)
    co_return -ENODEV;
  co_await wait(changed, other.subject, "a link", settled, within(timeout()));
  co_return other.alive() && other.link->online ? 0 : -ENODEV;
}

Task<std::optional<std::uint64_t>> Card::online_nodes() {
  const std::optional<Message> reply =
      co_await ask(peer(host_node), {{id}, {host_node}, Opcode::get_node_info}, 3);
  if (!reply) co_return std::nullopt;
  co_return reply->payload[0];
}

Peer* Card::other_card(std::uint64_t node_id) {
  if (node_id == raw(id) || node_id == raw(host_node) || node_id > max_node_id) return nullptr;
  return &peer(static_cast<NodeId>(node_id));
}

Task<> Card::manage(Peer& from, Message message) {
  if (from.id != host_node) co_return;
  const auto [p0, p1, p2, p3] = message.payload;
  if (message.uop == Opcode::exit && from.state == DeviceState::stopping) {
    reset();
  } else if (message.uop == Opcode::node_alive) {
    co_await send(from, {{id}, {host_node}, Opcode::node_alive_ack});
  } else if (message.uop == Opcode::smpt_set && p1 < smpt_entries) {
    constexpr unsigned smpt_page_shift = 34;
    std::array<std::uint8_t, smpt_register_size> value{};
    write_little_endian(value, p0 >> smpt_page_shift << 2U);
    node.memory.write(*smpt_, p1 * smpt_register_size, value);
  } else if (message.uop == Opcode::node_connect_nack) {
    // The other card may have asked for the link in the meantime.
    if (Peer* other = other_card(p0); other != nullptr && !other->link) give_up(*other);
  } else if (Peer* other = other_card(raw(message.src.node))) {
    if (message.uop == Opcode::node_add) co_await add_peer(*other, message);
    if (message.uop == Opcode::node_add_ack) join_peer(*other, message);
    if (message.uop == Opcode::node_add_nack) give_up(*other);
  }
}

Task<> Card::add_peer(Peer& other, Message message) {
  if (other.alive()) co_return;
  Message reply{{id}, {other.id}, Opcode::node_add_nack, message.payload};
  unlink(other);
  if (other.state != DeviceState::init) set_state(other, DeviceState::init);
  const Doorbell doorbell = free_doorbell();
  if (fabric.driver(other.id) != nullptr &&
      add_link(other).queue_pair.setup_connect(fabric.options.node_ring_size) == 0) {
    Link& link = *other.link;
    link.own_doorbell = doorbell;
    link.online = false;
    announce(NodeEvent::added, other.id);
    link.queue_pair.set(qp::state, qp_offline);
    reply.uop = Opcode::node_add_ack;
    reply.payload = {raw(link.queue_pair.address()), message.payload[1], raw(doorbell),
                     options.numa_node.value_or(unknown_numa_node)};
  } else {
    give_up(other);
  }
  co_await send(peer(host_node), reply);
}

void Card::join_peer(Peer& other, const Message& message) {
  if (!other.link || other.link->queue_pair.joined()) return;
  QueuePair& pair = other.link->queue_pair;
  if (pair.setup_connect_response(BusAddress{message.payload[0]}) != 0) {
    give_up(other);
    return;
  }
  other.link->remote_doorbell = Doorbell{message.payload[2]};
  other.numa_node = message.payload[3];
  set_state(other, DeviceState::running);
  pair.set_remote(qp::state, qp_online);
  spawn("link", await_online(other, other.link));
}

Task<> Card::await_online(Peer& other, std::shared_ptr<Link> link) {
  for (unsigned retry = 0; retry <= online_poll_retries; ++retry) {
    if (retry != 0) co_await sleep(machine.scheduler, online_poll_interval);
    co_await thaw();
    if (other.link != link) co_return;
    if (link->queue_pair.get(qp::state) != qp_online) continue;
    link->online = true;
    tracer.set_state(link->queue_pair.subject(), "ONLINE");
    changed.wake_all();
    co_return;
  }
  link->queue_pair.set_remote_now(qp::state, qp_offline);
  give_up(other);
}

void Card::give_up(Peer& other) {
  stop(other, DeviceState::notpresent);
  unlink(other);
}

void Card::remove(Peer& other) {
  if (!other.link) return;
  stop(other, DeviceState::stopped);
  unlink(other);
  announce(NodeEvent::removed, other.id);
}

std::optional<std::uint64_t> Card::sleepers(const Message& message) {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bitmap{};
  const std::size_t size = std::min<std::size_t>(message.payload[1] >> 32U, bitmap.size());
  const Path& path = peer(host_node).link->queue_pair.path();
  if (!path.read(BusAddress{message.payload[0]}, MutableBytes(bitmap).first(size)))
    return std::nullopt;
  return read_little_endian(bitmap);
}

}  // namespace fabscope::scif
