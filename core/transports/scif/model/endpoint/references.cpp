// What keeps another node awake, and what each node does when the host removes one.

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"

namespace fabscope::scif {

Task<int> Driver::take_reference(Peer& other) {
  ++other.references;
  if (other.state != DeviceState::sleeping) co_return other.alive() ? 0 : -ENODEV;
  if (std::exchange(other.wake_up, OpState::in_progress) != OpState::in_progress) {
    if (co_await send(peer(host_node),
                      {{id}, {host_node}, Opcode::node_wake_up, {raw(other.id)}}) != 0)
      other.wake_up = OpState::failed;
  }
  const auto ended = [&] { return other.wake_up != OpState::in_progress || !other.alive(); };
  co_await persist(host_node, changed, other.subject, "the node to wake", ended);
  if (other.wake_up == OpState::in_progress) other.wake_up = OpState::failed;
  co_return other.state == DeviceState::running ? 0 : -ENODEV;
}

void Driver::note_wake_up(const Peer& from, const Message& reply) {
  if (from.id != host_node || reply.payload[0] > max_node_id) return;
  Peer& other = peer(static_cast<NodeId>(reply.payload[0]));
  if (other.wake_up != OpState::in_progress) return;
  const bool awake = reply.uop == Opcode::node_wake_up_ack;
  other.wake_up = awake ? OpState::completed : OpState::failed;
  if (awake && other.state == DeviceState::sleeping) set_state(other, DeviceState::running);
  changed.wake_all();
}

Task<> Driver::count_mapped(Peer& other, std::int64_t pages) {
  const bool depended = other.mapped_pages != 0;
  other.mapped_pages += static_cast<std::uint64_t>(pages);
  if (other.id == id || depended == (other.mapped_pages != 0)) co_return;
  const Opcode uop = depended ? Opcode::node_destroy_dep : Opcode::node_create_dep;
  co_await send(peer(host_node), {.src = {id}, .uop = uop, .payload = {raw(other.id)}});
}

bool Driver::in_use(const Peer& other) {
  return other.references != 0 || other.mapped_pages != 0 || (other.link && !other.link->online) ||
         std::ranges::any_of(endpoints, [&](const auto& entry) {
           return entry.second->remote == &other && !entry.second->transfers.channel.idle();
         });
}

bool Driver::put_to_sleep(std::uint64_t nodes) {
  bool all = true;
  for (auto& [node_id, other] : peers_) {
    if (raw(node_id) > max_cards || (nodes >> raw(node_id) & 1U) == 0) continue;
    if (node_id == id || node_id == host_node || in_use(other))
      all = false;
    else if (other.state == DeviceState::running)
      set_state(other, DeviceState::sleeping);
  }
  return all;
}

Task<> Driver::handle_remove(Peer& from, Message message) {
  if (from.id != host_node) co_return;
  const std::uint64_t type = message.payload[1] & UINT32_MAX;
  const std::uint64_t lost = message.payload[0];
  bool done = false;
  if (type == raw(DisconnectType::power)) {
    const std::optional<std::uint64_t> nodes = sleepers(message);
    done = nodes && put_to_sleep(*nodes);
  } else if (type == raw(DisconnectType::lost_node) && lost != raw(id) && lost != raw(host_node) &&
             lost <= max_node_id) {
    remove(peer(static_cast<NodeId>(lost)));
    done = true;
  }
  Message reply = message.echo(Opcode::node_remove_ack);
  reply.src.node = id;
  reply.payload[0] = done ? 0 : EAGAIN;
  co_await send(from, reply);
}

}  // namespace fabscope::scif
