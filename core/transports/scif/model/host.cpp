// The host's handling of node messages: queries, links between cards and power.

#include "core/transports/scif/model/host.h"

#include <algorithm>
#include <bit>
#include <cerrno>

#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {
namespace {

// Where the cards' BARs lie. Messages carry these, but nothing is translated through them.
constexpr std::uint64_t aperture_size = std::uint64_t{1} << 33U;
std::uint64_t aperture_of(NodeId card) { return 0x3800'0000'0000 + raw(card) * aperture_size; }
std::uint64_t registers_of(NodeId card) { return 0xc000'0000 + raw(card) * 0x2'0000; }

Message node_add(NodeId receiver, NodeId other) {
  return {{other},
          {receiver},
          Opcode::node_add,
          {aperture_of(receiver), registers_of(other), aperture_of(other), aperture_size}};
}

}  // namespace

Host::Host(Fabric& owner, Node& home, std::string_view label)
    : Driver(owner, home, host_node, label) {}

Task<int> Host::reach(Peer& other) { co_return other.alive() ? 0 : -ENODEV; }

std::uint64_t Host::node_mask() const {
  std::uint64_t mask = 0;
  for (const auto& [node_id, other] : peers_)
    if (other.alive()) mask |= std::uint64_t{1} << raw(node_id);
  return mask;
}

Task<std::optional<std::uint64_t>> Host::online_nodes() {
  if (!running()) co_return std::nullopt;
  co_return node_mask();
}

Peer* Host::live_card(std::uint64_t node_id) {
  const Card* card = fabric.card(node_id);
  return card != nullptr && peer(card->id).alive() && !slot(card->id).removing ? &peer(card->id)
                                                                               : nullptr;
}

void Host::hear(Peer& from) {
  slot(from.id).heard = true;
  wake(from);
  changed.wake_all();
}

Task<> Host::manage(Peer& from, Message message) {
  switch (message.uop) {
    case Opcode::init: co_await respond_to_init(from, message); break;
    case Opcode::exit: co_await handle_exit(from, message); break;
    case Opcode::node_connect: co_await link_cards(from, message); break;
    case Opcode::node_add_ack:
    case Opcode::node_add_nack: co_await forward(from, message); break;
    case Opcode::node_create_dep: slot(from.id).depends_on.insert(message.payload[0]); break;
    case Opcode::node_destroy_dep: slot(from.id).depends_on.erase(message.payload[0]); break;
    case Opcode::node_remove_ack: note_remove_ack(from, message); break;
    case Opcode::node_wake_up: co_await handle_wake_up(from, message); break;
    case Opcode::get_node_info: {
      const auto total = static_cast<std::uint64_t>(std::popcount(node_mask()));
      const Message reply{message.dst,
                          message.src,
                          message.uop,
                          {node_mask(), highest_id_, total, message.payload[3]}};
      if (from.id != id) co_await send(from, reply);
      break;
    }
    default: break;
  }
}

Task<> Host::link_cards(Peer& requester, Message message) {
  if (live_card(raw(requester.id)) == nullptr) co_return;
  Peer* target = live_card(message.payload[0]);
  if (target == nullptr || target == &requester || target->state != DeviceState::running) {
    Message refusal = message.echo(Opcode::node_connect_nack);
    refusal.dst.node = requester.id;
    co_await send(requester, refusal);
  } else if (slot(requester.id).linked.insert(target->id).second) {
    slot(target->id).linked.insert(requester.id);
    wake(*target);
    co_await send(*target, node_add(target->id, requester.id));
    co_await send(requester, node_add(requester.id, target->id));
  }
}

Task<> Host::forward(const Peer& author, Message message) {
  if (message.src.node != author.id || !slot(author.id).linked.contains(message.dst.node))
    co_return;
  if (message.uop == Opcode::node_add_ack) message.payload[1] = highest_id_;
  co_await send(peer(message.dst.node), message);
}

Task<int> Host::set_smpt(Card& card, std::uint64_t entry, std::uint64_t address) {
  const Message message{{id}, {card.id}, Opcode::smpt_set, {address, entry}};
  if (entry >= smpt_entries) co_return -EINVAL;
  co_return co_await send(peer(card.id), message);
}

bool Host::in_use(const Peer& other) {
  return Driver::in_use(other) || std::ranges::any_of(slots_, [&](const Slot& it) {
           return it.depends_on.contains(raw(other.id));
         });
}

std::optional<std::uint64_t> Host::sleepers(const Message& message) {
  if (!round_ || round_->number != message.payload[2] || round_->failed) return std::nullopt;
  return std::uint64_t{1} << raw(round_->card);
}

Task<int> Host::put_to_sleep(Card& card) {
  constexpr std::uint64_t bitmap_size = max_node_id / 8 + 1;
  Peer* target = live_card(raw(card.id));
  if (target == nullptr) co_return -ENODEV;
  if (target->state == DeviceState::sleeping) co_return 0;
  if (round_ || in_use(*target)) co_return -EBUSY;
  Exposed bitmap = expose(subject, "node-bitmap", bitmap_size);
  if (!bitmap) co_return -ENOMEM;
  const std::array bit{static_cast<std::uint8_t>(1U << raw(card.id) % 8)};
  node.memory.write(*bitmap.block, raw(card.id) / 8, bit);

  Round& round = round_.emplace(Round{++round_count_, card.id, false, slot(card.id).linked});
  round.awaited.insert(id);
  const Message request{
      .uop = Opcode::node_remove,
      .payload = {raw(bitmap.address), bitmap_size << 32U | raw(DisconnectType::power),
                  round.number, raw(card.id)}};
  const bool answered = co_await collect_answers(round.awaited, request);
  const bool asleep =
      answered && !round.failed && !in_use(*target) && target->state == DeviceState::sleeping;
  round_.reset();
  withdraw(bitmap);
  if (!asleep) wake(*target);
  co_return asleep ? 0 : -EAGAIN;
}

void Host::wake(Peer& card) {
  if (round_ && round_->card == card.id) round_->failed = true;
  if (card.state == DeviceState::sleeping) set_state(card, DeviceState::running);
}

Task<> Host::handle_wake_up(Peer& from, Message message) {
  Peer* target = live_card(message.payload[0]);
  Card* card = fabric.card(message.payload[0]);
  const bool woken =
      target != nullptr && (target->state == DeviceState::running || card->responds());
  if (woken) wake(*target);
  // The watchdog skips a sleeping card, so nothing else would find this one.
  if (!woken && target != nullptr) spawn("watchdog", recover(*card));
  co_await send(from, message.echo(woken ? Opcode::node_wake_up_ack : Opcode::node_wake_up_nack));
}

}  // namespace fabscope::scif
