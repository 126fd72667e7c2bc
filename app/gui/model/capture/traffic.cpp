#include "app/gui/model/capture/traffic.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "app/gui/model/capture/places.h"

namespace fabscope::gui {
namespace {

PacketNumber::Role role_in_connection(std::uint64_t opcode, std::string_view syndrome) {
  using enum PacketNumber::Role;
  constexpr std::uint64_t first_response = 0x0d;
  constexpr std::uint64_t acknowledge = 0x11;
  constexpr std::uint64_t last_response = 0x12;
  constexpr std::uint64_t datagram_service = 3;
  constexpr std::uint64_t congestion_service = 4;
  const std::uint64_t service = opcode >> 5U;
  const std::uint64_t verb = opcode & 0x1fU;
  if (service == datagram_service || service == congestion_service) return other;
  if (verb < first_response || verb > last_response) return request;
  if (verb != acknowledge) return response;
  return syndrome.contains("nak") ? nak : ack;
}

/// Whose code or memory the object is: its device, or else its thread or node.
ObjectId party_of(const State& state, ObjectId id) {
  for (const ObjectType type : {ObjectType::device, ObjectType::thread, ObjectType::node})
    if (const ObjectId found = enclosing(state, id, type); found != ObjectId::none) return found;
  return ObjectId::none;
}

}  // namespace

std::int32_t PacketNumber::distance(std::uint32_t from, std::uint32_t to) {
  const auto forwards = static_cast<std::int32_t>((to - from) % psn_modulus);
  constexpr auto modulus = static_cast<std::int32_t>(psn_modulus);
  return forwards < modulus / 2 ? forwards : forwards - modulus;
}

void Traffic::accept(const Event& event, const State& state) {
  const Object* object = state.find(event.object);
  if (object == nullptr) return;
  if (event.action == Action::observed && event.value("frame")) {
    observe(event, state);
  } else if (const auto peer = event.value("peer"); peer && event.action == Action::observed) {
    Transit& transit =
        add(event, node_of(state, event.object), node_of(state, static_cast<ObjectId>(*peer)));
    transit.fate = Transit::Fate::arrived;
    transit.settled = event.seq;
  } else if (object->type == ObjectType::port && event.action == Action::sent) {
    launch(event, node_of(state, event.object), ObjectId::none);
    by_cause_[event.seq] = between_nodes_.size() - 1;
  } else {
    if (event.kind() == Kind::message || event.kind() == Kind::fault) follow(event, state);
    if (object->type != ObjectType::port) note_call(event, state);
  }
}

Transit& Traffic::add(const Event& event, ObjectId from, ObjectId to) {
  return between_nodes_.emplace_back(
      Transit{.event = &event, .from = from, .to = to, .sent = event.seq, .port = event.object});
}

Transit& Traffic::launch(const Event& event, ObjectId from, ObjectId to) {
  Transit& transit = add(event, from, to);
  const std::optional<PacketNumber> number = transit.number = number_of(event);
  if (!number || number->role != PacketNumber::Role::request) return transit;
  const auto [highest, is_first] =
      highest_requests_.try_emplace({from, event.object, number->destination_qpn}, *number);
  transit.resent = !is_first && PacketNumber::distance(highest->second.psn, number->psn) <= 0;
  if (transit.resent) return transit;
  const PacketNumber before = std::exchange(highest->second, *number);
  if (event.action == Action::observed && from != to) note_gap(before, number->psn);
  return between_nodes_.back();
}

void Traffic::observe(const Event& event, const State& state) {
  Transit& transit = launch(event, node_of(state, event.actor), node_of(state, event.object));
  transit.fate = Transit::Fate::arrived;
  transit.settled = event.seq;
  // One that belongs to no connection, such as a datagram, is an event of its sender.
  if (event.object == event.actor) note_addressee();
  if (transit.number && transit.number->asks_again) mark_missed(transit, transit.number->psn);
}

void Traffic::note_addressee() {
  constexpr std::string_view mapped_ipv4 = "::ffff:";
  between_nodes_.back().to = ObjectId::none;
  for (const Field& field : fields_) {
    if (field.name != "ip.dst" && field.name != "ipv6.dst" && field.name != "grh.dgid" &&
        field.name != "lrh.dlid")
      continue;
    std::string name = field.name == "lrh.dlid" ? fmt::format("lid-{}", field.number) : field.text;
    if (name.starts_with(mapped_ipv4)) name.erase(0, mapped_ipv4.size());
    addressees_.emplace_back(between_nodes_.size() - 1, std::move(name));
  }
}

void Traffic::note_gap(const PacketNumber& highest, std::uint32_t psn) {
  // More is a new start.
  constexpr std::int32_t longest = 4096;
  const std::int32_t count = PacketNumber::distance(highest.psn, psn) - 1;
  if (highest.reads || count <= 0 || count > longest) return;
  Transit gap = between_nodes_.back();
  gap.fate = Transit::Fate::arrived;
  gap.settled = gap.sent;
  gap.number = {highest.role, (highest.psn + 1) % PacketNumber::psn_modulus,
                highest.destination_qpn};
  gap.unseen_count = static_cast<std::uint32_t>(count);
  between_nodes_.insert(between_nodes_.end() - 1, gap);
}

void Traffic::follow(const Event& event, const State& state) {
  const auto found = by_cause_.find(event.cause);
  if (found == by_cause_.end()) return;
  const std::size_t index = found->second;
  Transit& transit = between_nodes_[index];
  const bool at_port = state.find(event.object)->type == ObjectType::port;
  if (event.action == Action::dropped && transit.fate == Transit::Fate::arrived) {
    transit.discarded = event.seq;
  } else if (event.action == Action::dropped) {
    transit.fate = Transit::Fate::dropped;
    transit.settled = event.seq;
  } else if (event.action == Action::injected) {
    if (event.name == "corrupt") transit.corrupted = event.seq;
    by_cause_[event.seq] = index;
  } else if (event.action == Action::delivered && at_port) {
    transit.fate = Transit::Fate::arrived;
    transit.settled = std::min(transit.settled, event.seq);
    transit.to = destinations_[transit.port] = node_of(state, event.object);
    by_cause_[event.seq] = index;
  }
}

void Traffic::note_call(const Event& event, const State& state) {
  const bool is_dma = event.action == Action::dma_read || event.action == Action::dma_write;
  // A DMA through a pin, or to where nothing is mapped, is more than a device's routine.
  const bool is_notable_dma = is_dma && (event.value("via") || state.is_dead(event.object));
  if (event.kind() != Kind::call && event.kind() != Kind::message &&
      event.action != Action::entered && !is_notable_dma)
    return;
  ObjectId from = event.actor == ObjectId::none ? event.thread : event.actor;
  ObjectId to = party_of(state, event.object);
  if (event.action == Action::entered && to == from) to = state.find(event.object)->owner;
  if (from == ObjectId::none) from = to;
  if (to == ObjectId::none) to = from;
  const bool is_inner_work =
      from == to && event.kind() == Kind::message && event.thread != ObjectId::none;
  if (from == ObjectId::none || is_inner_work) return;
  // A log shows only its own end of a message.
  if (from == to && event.value("line")) {
    if (event.action == Action::sent) to = ObjectId::none;
    if (event.action == Action::delivered) from = ObjectId::none;
  }
  between_actors_.push_back({&event, from, to, Transit::Fate::arrived, event.seq});
}

std::optional<PacketNumber> Traffic::number_of(const Event& event) {
  constexpr std::uint64_t read_request = 0x0c;
  const Layout* layout = find_layout(layouts_, event.layout);
  fields_.clear();
  if (layout == nullptr) return std::nullopt;
  layout->decode(event.bytes, fields_);
  const auto find = [this](std::string_view name) {
    const auto found = std::ranges::find(fields_, name, &Field::name);
    return found == fields_.end() ? nullptr : &*found;
  };
  const Field* psn = find("bth.psn");
  const Field* opcode = find("bth.opcode");
  const Field* destination = find("bth.destqp");
  if (psn == nullptr || opcode == nullptr || destination == nullptr) return std::nullopt;
  const Field* syndrome = find("aeth.syndrome");
  const std::string_view answer = syndrome == nullptr ? std::string_view() : syndrome->text;
  return PacketNumber{role_in_connection(opcode->number, answer),
                      static_cast<std::uint32_t>(psn->number), destination->number,
                      answer == "nak_sequence", (opcode->number & 0x1fU) == read_request};
}

void Traffic::mark_missed(const Transit& nak, std::uint32_t psn) {
  for (Transit& earlier : between_nodes_ | std::views::reverse | std::views::take(nak_reach)) {
    if (earlier.from != nak.to || earlier.to != nak.from || !earlier.number ||
        earlier.number->role != PacketNumber::Role::request || earlier.number->psn != psn)
      continue;
    earlier.missed = std::min(earlier.missed, nak.sent);
    return;
  }
}

void Traffic::infer_destinations(const State& state) {
  std::map<ObjectId, ObjectId> peers;
  std::map<std::string_view, ObjectId> nodes;
  for (const Object* object : state.objects()) {
    if (object->type == ObjectType::node) nodes[object->name] = object->id;
    if (const auto* pair = object->as<QueuePairState>(); pair != nullptr) {
      const ObjectId peer = node_of(state, pair->peer);
      if (peer != ObjectId::none && peer != pair->node) peers[pair->node] = peer;
    }
  }
  for (const auto& [index, name] : addressees_)
    if (const auto node = nodes.find(name); node != nodes.end())
      between_nodes_[index].to = node->second;
  for (Transit& transit : between_nodes_) {
    if (transit.fate == Transit::Fate::arrived) continue;
    const auto known = destinations_.find(transit.port);
    transit.to = known == destinations_.end() ? peers[transit.from] : known->second;
  }
}

std::vector<Transit> Traffic::take_old() {
  constexpr std::size_t taken = SIZE_MAX;
  between_actors_.clear();
  if (between_nodes_.size() < 2 * nak_reach) return {};
  std::vector<Transit> old;
  std::vector<Transit> kept;
  std::vector<std::size_t> new_index;
  for (const Transit& transit : between_nodes_) {
    const bool stays = transit.fate == Transit::Fate::in_flight ||
                       new_index.size() + nak_reach >= between_nodes_.size();
    new_index.push_back(stays ? kept.size() : taken);
    (stays ? kept : old).push_back(transit);
  }
  between_nodes_ = std::move(kept);
  for (auto& [cause, index] : by_cause_) index = new_index[index];
  for (auto& [index, name] : addressees_) index = new_index[index];
  std::erase_if(by_cause_, [](const auto& it) { return it.second == taken; });
  std::erase_if(addressees_, [](const auto& it) { return it.first == taken; });
  return old;
}

}  // namespace fabscope::gui
