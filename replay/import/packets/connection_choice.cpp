#include "replay/import/packets/connection_choice.h"

#include "core/transports/roce/wire/management.h"
#include "core/transports/roce/wire/path.h"
#include "core/transports/usnic/wire/packet.h"
#include "replay/import/packets/usnic_datagrams.h"

namespace fabscope {
namespace {

/// The connection manager's message in a packet, if it has its ids.
ByteView manager_message_in(const roce::Packet& packet) {
  constexpr std::size_t ids_size = 8;
  const ByteView datagram = packet.mad();
  if (datagram.size() < roce::mad::header_size + ids_size ||
      roce::mad::management_class.get(datagram) != roce::mad::connection_class)
    return {};
  return datagram.subspan(roce::mad::header_size);
}

}  // namespace

ConnectionChoice::ConnectionChoice(const Filter& filter, Layouts layouts)
    : filter_(filter), layouts_(roce::packet_layouts()) {
  layouts_.insert(layouts_.end(), layouts.begin(), layouts.end());
  layouts_.push_back(usnic::frame_layout());
}

std::optional<roce::Packet> ConnectionChoice::packet_in(const Event& event) {
  if (const auto framing = roce::framing_of(event.layout))
    return roce::outline(*framing, event.bytes);
  if (event.layout != usnic::frame::layout) return std::nullopt;
  const roce::Packet packet = roce::outline(roce::Framing::ethernet, event.bytes);
  return packet.udp.empty() ? refused_datagram(event.bytes, packet) : packet;
}

ConnectionChoice::Key ConnectionChoice::key_of(const roce::Packet& packet) {
  using Kind = Key::Kind;
  if (packet.form == roce::Packet::Form::pause)
    return {Kind::pauses, packet.ethernet.empty()
                              ? roce::Address()
                              : roce::Address::from(eth::src.view(packet.ethernet))};
  if (const ByteView message = manager_message_in(packet); !message.empty()) {
    // One that refuses a request has no id of its own.
    const std::uint64_t own_id = roce::cm::local_id.get(message);
    return own_id != 0 ? Key{Kind::exchange, packet.source, packet.destination, own_id}
                       : Key{Kind::exchange, packet.destination, packet.source,
                             roce::cm::remote_id.get(message)};
  }
  if (packet.is_connected() || packet.info.verb == roce::Verb::congestion)
    return {Kind::flow, packet.source, packet.destination, raw(packet.dest_qp)};
  const bool has_ports = packet.form == roce::Packet::Form::foreign && !packet.udp.empty();
  const std::pair from(packet.source, has_ports ? udp::src_port.get(packet.udp) : 0);
  const std::pair to(packet.destination, has_ports ? udp::dst_port.get(packet.udp) : 0);
  const auto [low, high] = std::minmax(from, to);
  return {Kind::datagrams, low.first, high.first, low.second << 16U | high.second};
}

bool ConnectionChoice::matches(const Event& event, const State& state) const {
  return filter_.matches(event, state, layouts_);
}

void ConnectionChoice::see(const Event& event, bool may_match) {
  if (const auto packet = packet_in(event)) {
    has_seen_packets_ = true;
    const Key key = key_of(*packet);
    if (packet->is_connected()) flows_.insert(key);
    if (key.kind == Key::Kind::exchange) link_exchange(*packet, manager_message_in(*packet));
    if (may_match && !chosen_.contains(key) && matches(event, state_)) chosen_.insert(key);
  } else if (const auto path = roce::Path::of(event)) {
    pairs_[event.object] = {{Key::Kind::flow, path->local, path->remote, raw(path->remote_qpn)},
                            {Key::Kind::flow, path->remote, path->local, raw(path->qpn)}};
  } else if (event.action == Action::changed && event.name == roce::names::unpaired) {
    pairs_.erase(event.object);
  }
  state_.apply(event);
}

void ConnectionChoice::link(const Key& one, const Key& other) {
  links_[one].insert(other);
  links_[other].insert(one);
}

void ConnectionChoice::link_exchange(const roce::Packet& packet, ByteView message) {
  namespace cm = roce::cm;
  const Key own = key_of(packet);
  const std::uint64_t attribute = roce::mad::attribute.get(packet.mad());
  if (attribute != cm::request && cm::remote_id.get(message) != 0)
    link(own, {Key::Kind::exchange, packet.destination, packet.source, cm::remote_id.get(message)});
  // Each of the two names the queue pair of its sender.
  const BitField& qpn = attribute == cm::request ? cm::request_qpn : cm::reply_qpn;
  if ((attribute == cm::request || attribute == cm::reply) &&
      message.size() >= std::size_t{qpn.offset} + qpn.size)
    link(own, {Key::Kind::flow, packet.destination, packet.source, qpn.get(message)});
}

/// Any unpaired flow may be the answer to any other in the opposite direction.
void ConnectionChoice::link_unpaired() {
  std::set<Key> unpaired = flows_;
  for (const auto& [queue_pair, flows] : pairs_) unpaired.erase(flows.first);
  for (const Key& flow : unpaired) {
    const auto opposite = unpaired.lower_bound({Key::Kind::flow, flow.second, flow.first});
    if (opposite == unpaired.end() || opposite->first != flow.second ||
        opposite->second != flow.first)
      continue;
    const auto [low, high] = std::minmax(flow.first, flow.second);
    link(flow, {Key::Kind::unpaired, low, high});
  }
}

void ConnectionChoice::settle() {
  for (const auto& [queue_pair, flows] : pairs_) link(flows.first, flows.second);
  link_unpaired();
  for (std::vector<Key> open(chosen_.begin(), chosen_.end()); !open.empty();) {
    const Key key = open.back();
    open.pop_back();
    for (const Key& linked : links_[key])
      if (chosen_.insert(linked).second) open.push_back(linked);
  }
}

bool ConnectionChoice::has(ObjectId queue_pair) const {
  const auto found = pairs_.find(queue_pair);
  return found != pairs_.end() && chosen_.contains(found->second.first);
}

}  // namespace fabscope
