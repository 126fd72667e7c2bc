// How the host boots, watches and removes its cards.

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {

void Host::load() {
  const ActingAs driver(tracer, subject.id);
  setup_loopback();
}

int Host::unload() {
  if (!running()) return -ENODEV;
  for (const auto& card : fabric.cards()) {
    (*card).reset();
    Slot& place = slot(card->id);
    place.booting = false;
    if (place.watchdog) place.watchdog->cancel();
  }
  reset();
  return 0;
}

Task<int> Host::boot(Card& card) {
  Slot& place = slot(card.id);
  Peer& record = peer(card.id);
  if (!running() || card.node.power.dead) co_return -ENODEV;
  if (place.booting || place.removing || record.alive()) co_return -EBUSY;
  if (card.peer(card.id).state != DeviceState::stopped) card.reset();
  place.booting = true;
  const std::uint64_t attempt = ++place.boot_count;
  unlink(record);
  set_state(record, DeviceState::init);
  QueuePair& pair = add_link(record).queue_pair;
  int error = pair.setup_connect(fabric.options.node_ring_size);
  if (error == 0) {
    pair.set(qp::version, fabric.options.host_version);
    error = co_await card.setup_card_qp(pair.address());
  }
  const auto ended = [&] { return !place.booting || place.boot_count != attempt; };
  if (error == 0) co_await wait(changed, record.subject, "INIT", ended, within(timeout()));
  if (place.last_good_boot >= attempt) co_return 0;
  if (!ended()) {
    place.booting = false;
    card.reset();
    stop(record, DeviceState::stopped);
    unlink(record);
  }
  co_return error == 0 ? -ENODEV : error;
}

Task<> Host::respond_to_init(Peer& card, Message message) {
  Slot& place = slot(card.id);
  QueuePair& pair = card.link->queue_pair;
  if (!place.booting || pair.joined() ||
      pair.setup_connect_response(BusAddress{message.payload[0]}) != 0)
    co_return;
  // That has rewound the ring, so the same INIT is there again.
  MessageBytes again{};
  pair.inbound.get_next(again);
  card.link->remote_doorbell = Doorbell{message.payload[1]};
  Message reply = message.echo(Opcode::init);
  reply.dst.node = card.id;
  reply.payload[0] = init_reply;
  transmit(card, reply);
  highest_id_ = std::max(highest_id_, raw(card.id));
  place.booting = false;
  place.last_good_boot = place.boot_count;
  set_state(card, DeviceState::running);
  announce(NodeEvent::added, card.id);
  arm_watchdog(*fabric.card(raw(card.id)));
}

void Host::arm_watchdog(Card& card) {
  if (fabric.options.watchdog == Watchdog::off) return;
  std::unique_ptr<Timer>& timer = slot(card.id).watchdog;
  if (!timer)
    timer = std::make_unique<Timer>(machine.scheduler, card.name + ".watchdog", placement(), [&] {
      const Peer* record = live_card(raw(card.id));
      if (record == nullptr) return;
      if (std::exchange(slot(card.id).heard, false) ||
          (record->state == DeviceState::sleeping && !card.node.power.dead))
        arm_watchdog(card);
      else
        spawn("watchdog", watch(card));
    });
  // The machine is not idle while a dead card has yet to be found.
  timer->wake_at(tracer.now + timeout(),
                 card.node.power.dead ? Urgency::work : Urgency::background);
  card.node.on_killed = [&watchdog = *timer] {
    if (watchdog.pending()) watchdog.wake_at(watchdog.due());
  };
}

Task<> Host::watch(Card& card) {
  Slot& place = slot(card.id);
  Peer& record = peer(card.id);
  const std::uint64_t boot_count = place.boot_count;
  const auto gone = [&] {
    return live_card(raw(card.id)) == nullptr || place.boot_count != boot_count;
  };
  const auto ended = [&] { return place.heard || gone(); };
  const Message probe{{id}, {card.id}, Opcode::node_alive};
  ++record.references;
  if (!gone()) co_await send(record, probe);
  co_await wait(changed, record.subject, "NODE_ALIVE_ACK", ended, within(timeout()));
  --record.references;
  if (gone()) co_return;
  if (place.heard)
    arm_watchdog(card);
  else
    co_await recover(card);
}

Task<> Host::recover(Card& card) { co_await lose(card, fabric.options.watchdog != Watchdog::stop); }

Task<int> Host::lose(Card& card, bool reboot) {
  Peer* record = live_card(raw(card.id));
  if (record == nullptr) co_return -ENODEV;
  tracer.inject(record->subject, "lost");
  card.reset();
  co_await remove_everywhere(*record);
  unlink(*record);
  if (!reboot) co_return 0;
  co_return co_await boot(card);
}

Task<> Host::handle_exit(Peer& card, Message message) {
  if (live_card(raw(card.id)) == nullptr) co_return;
  co_await remove_everywhere(card);
  if (!card.link) co_return;
  transmit(card, message);
  set_state(card, DeviceState::init);
}

Task<> Host::remove_everywhere(Peer& card) {
  Slot& place = slot(card.id);
  place.removing = true;
  place.awaited.clear();
  for (const auto& [node_id, other] : peers_) {
    if (node_id == card.id && node_id != peers_.rbegin()->first &&
        machine.has_defect(defect::removal_skips_nodes))
      break;
    if (node_id != card.id) place.awaited.insert(node_id);
  }
  const Message request{.uop = Opcode::node_remove,
                        .payload = {raw(card.id), raw(DisconnectType::lost_node), 0, raw(card.id)}};
  co_await collect_answers(place.awaited, request);
  // In case its own message is stuck.
  remove(card);
  place.removing = false;
}

Task<bool> Host::collect_answers(Awaited& awaited, Message message) {
  std::map<NodeId, std::shared_ptr<Link>> asked;
  const Awaited receivers = awaited;
  for (const NodeId node_id : receivers) {
    Message copy = message;
    copy.dst.node = node_id;
    if (node_id == id && (copy.payload[1] & UINT32_MAX) == raw(DisconnectType::power))
      copy.payload[0] = 0;
    if (co_await send(peer(node_id), copy) == 0) asked[node_id] = peer(node_id).link;
  }
  const auto answered = [&] {
    return std::ranges::none_of(asked, [&](const auto& entry) {
      const Peer& other = peer(entry.first);
      return awaited.contains(other.id) && other.alive() && other.link == entry.second;
    });
  };
  co_return co_await wait(changed, subject, "NODE_REMOVE_ACK", answered, within(timeout())) ==
      Wake::woken;
}

void Host::note_remove_ack(const Peer& from, const Message& message) {
  const auto [result, type, number, about] = message.payload;
  if ((type & UINT32_MAX) != raw(DisconnectType::power)) {
    if (about <= max_cards) slots_[about].awaited.erase(from.id);
  } else if (round_ && round_->number == number) {
    round_->awaited.erase(from.id);
    round_->failed |= result != 0;
  }
  changed.wake_all();
}

void Host::remove(Peer& card) {
  if (!card.alive()) return;
  Slot& place = slot(card.id);
  for (const NodeId other : std::exchange(place.linked, {})) slot(other).linked.erase(card.id);
  place.depends_on.clear();
  stop(card, DeviceState::stopped);
  announce(NodeEvent::removed, card.id);
}

}  // namespace fabscope::scif
