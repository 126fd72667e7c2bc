#include "replay/survey/ladder/traffic.h"

#include <algorithm>
#include <ranges>

#include "replay/survey/ladder/places.h"

namespace fabscope {
namespace {

/// Whose code or memory the object is: its device, or else its thread or node.
ObjectId party_of(const State& state, ObjectId id) {
  for (const ObjectType type : {ObjectType::device, ObjectType::thread, ObjectType::node})
    if (const ObjectId found = enclosing(state, id, type); found != ObjectId::none) return found;
  return ObjectId::none;
}

}  // namespace

std::size_t rung_at(std::span<const Transit> transits, Seq seq) {
  auto found = std::ranges::find_if(transits, [&](const Transit& it) { return it.involves(seq); });
  if (found != transits.end()) return static_cast<std::size_t>(found - transits.begin());
  found =
      std::ranges::upper_bound(transits, seq, {}, [](const Transit& it) { return it.event->seq; });
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(found - transits.begin(), 1) - 1);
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
  const Layout* layout = find_layout(layouts_, event.layout);
  if (layout == nullptr || layout->sequence == nullptr) return transit;
  const std::optional<SequenceMark> mark = transit.mark = layout->sequence(event.bytes);
  if (!mark || mark->role != SequenceMark::Role::request) return transit;
  const auto [highest, is_first] =
      highest_requests_.try_emplace({from, event.object, mark->queue_pair}, *mark);
  transit.resent = !is_first && mark->ahead_of(highest->second.number) <= 0;
  if (transit.resent) return transit;
  const SequenceMark before = std::exchange(highest->second, *mark);
  if (event.action == Action::observed && from != to) note_gap(before, *mark);
  return between_nodes_.back();
}

void Traffic::observe(const Event& event, const State& state) {
  Transit& transit = launch(event, node_of(state, event.actor), node_of(state, event.object));
  transit.fate = Transit::Fate::arrived;
  transit.settled = event.seq;
  // One that belongs to no connection, such as a datagram, is an event of its sender.
  if (event.object == event.actor) {
    transit.to = ObjectId::none;
    if (const Layout* layout = find_layout(layouts_, event.layout);
        layout != nullptr && layout->addressee != nullptr)
      addressees_.emplace_back(between_nodes_.size() - 1, layout->addressee(event.bytes));
  }
  if (transit.mark && transit.mark->asks_again) mark_missed(transit, transit.mark->number);
}

void Traffic::note_gap(const SequenceMark& highest, const SequenceMark& next) {
  // More is a new start.
  constexpr std::int32_t longest = 4096;
  const std::int64_t count = next.ahead_of(highest.number) - 1;
  if (highest.reads || count <= 0 || count > longest) return;
  Transit gap = between_nodes_.back();
  gap.fate = Transit::Fate::arrived;
  gap.settled = gap.sent;
  gap.mark = highest;
  gap.mark->number = highest.plus(1);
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
  // A DMA through a pin, or to where nothing is mapped, is more than a device's routine.
  const bool is_notable_dma = is_dma(event) && (event.value("via") || state.is_dead(event.object));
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

void Traffic::mark_missed(const Transit& nak, std::uint32_t number) {
  for (Transit& earlier : between_nodes_ | std::views::reverse | std::views::take(nak_reach)) {
    if (earlier.from != nak.to || earlier.to != nak.from || !earlier.mark ||
        earlier.mark->role != SequenceMark::Role::request || earlier.mark->number != number)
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

}  // namespace fabscope
