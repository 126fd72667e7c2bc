#include "core/transports/roce/capture/packet_tracer.h"

#include <fmt/format.h>

#include "core/sim/machine.h"
#include "core/transports/roce/wire/management.h"

namespace fabscope::roce {
namespace {

bool is_intact(Packet packet, ByteView bytes) {
  verify(packet, bytes);
  return !packet.is_damaged();
}

}  // namespace

std::size_t PacketTracer::FlowHash::operator()(const FlowKey& key) const {
  const auto fold = [](const Address& address) {
    const auto [first, second] = std::bit_cast<std::array<std::uint64_t, 2>>(address.bytes);
    return (first * 0xd6e8feb86659fd93U ^ second ^ second >> 32U) * 0x9e3779b97f4a7c15U;
  };
  return raw(key.dest_qp) ^ std::rotl(fold(key.source), 31) ^ std::rotl(fold(key.destination), 21);
}

bool PacketTracer::takes(const CapturedPacket& captured, const Packet& packet) const {
  if (packet.form == Packet::Form::foreign) return false;
  if (packet.udp.empty() || (packet.form == Packet::Form::headless && packet.bth.empty()))
    return true;
  // Any program may be given RoCE's port as its ephemeral one.
  if (packet.bth.empty()) return false;
  const bool known_version = bth::version.get(packet.bth) == 0;
  const bool known_opcode = packet.info.verb != Verb::unknown;
  if ((bth::partition.get(packet.bth) | 0x8000U) == bth::default_partition &&
      (known_version || known_opcode))
    return true;
  if (flows_.contains(FlowKey::of(packet))) return true;
  Packet checked = packet;
  verify(checked, captured.bytes);
  constexpr std::uint8_t reserved_bits = 0x3f;
  return checked.icrc == Crc::good ||
         (known_version && known_opcode && packet.form != Packet::Form::malformed &&
          (packet.bth[bth::fecn.offset] & reserved_bits) == 0);
}

Subject PacketTracer::begin(Time time) {
  tracer_.now = time;
  tracer_.context = {};
  latest_ = std::max(latest_, time);
  if (machine_.exists()) return machine_;
  machine_ = tracer_.create(Subject().in(transport_name), ObjectType::machine, "machine");
  tracer_.create(machine_, ObjectType::device, network_actor);
  if (setup_.lossless || setup_.link_gbps != 0) tracer_.emit(machine_, setup_.event());
  return machine_;
}

Subject PacketTracer::finish(Time end) {
  const bool goes_on = machine_.exists() && end > latest_;
  if (goes_on || !other_traffic_.empty()) begin(std::max(end, latest_));
  for (const auto& [hosts, time] : std::exchange(other_traffic_, {}))
    tracer_.emit(
        machine_, {.action = Action::changed, .name = names::other_traffic},
        OtherTraffic{.source = hosts.first,
                     .destination = hosts.second,
                     .last_ns = static_cast<std::uint64_t>(std::max(time, Time()).count())});
  if (goes_on) tracer_.set_state(machine_, names::capture_ended);
  return machine_;
}

void PacketTracer::add_other(const CapturedPacket& captured, const Packet& packet) {
  const auto source = packet.network ? nodes_.find(packet.source) : nodes_.end();
  if (source == nodes_.end()) return;
  if (const auto destination = nodes_.find(packet.destination); destination != nodes_.end())
    other_traffic_[{source->second.id, destination->second.id}] = captured.time;
}

Subject PacketTracer::sender_of(const CapturedPacket& captured, const Packet& packet) {
  begin(captured.time);
  if (packet.form != Packet::Form::pause) return node_at(packet.source);
  MacAddress mac{};
  if (!packet.ethernet.empty()) std::ranges::copy(eth::src.view(packet.ethernet), mac.begin());
  Subject& port = pausers_[mac];
  if (!port.exists())
    port = tracer_.create(machine_, ObjectType::node, fmt::format("{:02x}", fmt::join(mac, ":")));
  return port;
}

void PacketTracer::add(const CapturedPacket& captured, const Packet& packet) {
  begin(captured.time);
  Flow* flow = nullptr;
  bool believed = false;
  const bool is_copy = captured.tracked != nullptr && captured.tracked->is_copy;
  if (packet.form != Packet::Form::malformed &&
      (packet.is_connected() || packet.info.verb == Verb::congestion)) {
    flow = find_flow(FlowKey::of(packet));
    // The analyser checks every ICRC. Here one matters only where the packet brings news.
    believed = !is_copy && flow != nullptr && is_in_sequence(*flow, packet);
    if (!believed && !is_copy) std::tie(flow, believed) = place(flow, captured, packet);
  }
  const bool is_answer = believed && packet.info.is_response() &&
                         (packet.info.verb != Verb::acknowledge || !packet.aeth.empty());
  if (believed && packet.info.is_response()) {
    if (flow->reverse == nullptr)
      pair_by_psn(*flow, packet);
    else if (flow->on_trial)
      try_pair(*flow, packet);
  }
  const Subject sender = flow == nullptr ? sender_of(captured, packet) : flow->sender;

  tracer_.context = {.actor = sender.id};
  tracer_.emit(flow == nullptr ? sender : flow->target, captured.event());
  if (believed) flow->latest = captured.time;
  if (believed && packet.info.is_request()) on_request(*flow, packet);
  if (is_answer && flow->reverse != nullptr) on_response(*flow->reverse, packet);
  if (!is_copy && packet.mad().size() == mad::size && is_intact(packet, captured.bytes))
    on_management(packet);
}

bool PacketTracer::is_in_sequence(const Flow& flow, const Packet& packet) {
  if (packet.info.is_request())
    return flow.started && packet.psn == flow.next && packet.info.verb != Verb::read;
  const Flow* requests = flow.reverse;
  return packet.info.is_response() && requests != nullptr && requests->started &&
         packet.psn.is_within(requests->oldest, requests->next);
}

bool PacketTracer::is_reused(const Flow& flow, const Packet& packet, Time now) {
  constexpr std::int32_t widest_window = 1 << 16;
  const Flow* requests = packet.info.is_request() ? &flow : flow.reverse;
  if (requests == nullptr || packet.info.verb == Verb::congestion ||
      now - std::max(flow.latest, requests->latest) < std::chrono::seconds(1))
    return false;
  return requests->started && (packet.psn - requests->oldest < -widest_window ||
                               packet.psn - requests->reach > widest_window);
}

std::pair<PacketTracer::Flow*, bool> PacketTracer::place(Flow* flow, const CapturedPacket& captured,
                                                         const Packet& packet) {
  constexpr std::uint32_t beyond_chance = 3;
  constexpr std::size_t max_unproven = 65'536;
  const FlowKey key = FlowKey::of(packet);
  const bool unverifiable = flow != nullptr && flow->unverifiable;
  if (unverifiable || is_intact(packet, captured.bytes)) {
    if (flow != nullptr && is_reused(*flow, packet, captured.time)) retire(key);
    return {&flow_for(key), true};
  }
  if (flow != nullptr) return {flow, false};
  if (unproven_.size() == max_unproven) unproven_.clear();
  if (++unproven_[key] < beyond_chance) return {nullptr, false};
  flow = &flow_for(key);
  flow->unverifiable = true;
  return {flow, true};
}

Subject PacketTracer::node_at(const Address& address) {
  Subject& node = nodes_[address];
  if (!node.exists()) node = tracer_.create(machine_, ObjectType::node, address.text());
  return node;
}

PacketTracer::Flow* PacketTracer::find_flow(const FlowKey& key) const {
  const auto found = flows_.find(key);
  return found == flows_.end() ? nullptr : found->second.get();
}

PacketTracer::Flow& PacketTracer::flow_for(const FlowKey& key) {
  std::unique_ptr<Flow>& flow = flows_[key];
  if (!flow) {
    flow = std::make_unique<Flow>(key, node_at(key.source));
    const Subject node = node_at(key.destination);
    flow->target = tracer_.create_queue_pair(node, node.id, std::to_underlying(key.dest_qp));
  }
  return *flow;
}

void PacketTracer::retire(const FlowKey& key) {
  std::vector<Flow*> ends{find_flow(key)};
  if (ends[0] == nullptr) return;
  if (ends[0]->reverse != nullptr && ends[0]->reverse != ends[0]) ends.push_back(ends[0]->reverse);
  for (const Flow* flow : ends)
    if (flow->window.exists()) tracer_.destroy(flow->window);
  for (Flow* flow : ends) {
    tracer_.destroy(flow->target);
    settle(*flow);
    flows_.erase(FlowKey(flow->key));
  }
}

void PacketTracer::open_window(Flow& flow, Psn oldest, Psn next) {
  flow.started = true;
  flow.oldest = oldest;
  flow.next = next;
  // The ring belongs to the sender's queue pair, which only pairing reveals.
  if (flow.reverse == nullptr) return;
  flow.window =
      create_ring(tracer_, flow.reverse->target, "psn", {0, Psn::modulus, oldest.value()});
  flow.sent = RingPointer(flow.window, Action::produced, "next", oldest.value());
  flow.acknowledged = RingPointer(flow.window, Action::consumed, "unacked", oldest.value());
  if (next != oldest) flow.sent.move_to(tracer_, next.value());
}

void PacketTracer::advance(Flow& flow, Psn end) {
  // With nothing acknowledged, the window must still stay within half the number space.
  constexpr std::int32_t widest = Psn::modulus / 4;
  if (end - flow.next <= 0 || end - flow.next > widest) return;
  flow.next = end;
  if (flow.window.exists()) flow.sent.move_to(tracer_, end.value());
  if (end - flow.oldest > widest) acknowledge(flow, end + -widest);
}

void PacketTracer::acknowledge(Flow& flow, Psn end) {
  if (end - flow.oldest <= 0 || end - flow.next > 0) return;
  flow.oldest = end;
  if (flow.window.exists()) flow.acknowledged.move_to(tracer_, end.value());
}

void PacketTracer::on_request(Flow& flow, const Packet& packet) {
  bool is_unsettled = flow.filing.has_value();
  if (!flow.started) {
    flow.first = flow.reach = packet.psn;
    if (!packet.udp.empty())
      flow.udp_port = static_cast<std::uint16_t>(udp::src_port.get(packet.udp));
    open_window(flow, packet.psn, packet.psn);
    is_unsettled =
        (flow.reverse == nullptr || flow.on_trial) && service_of(packet.opcode) != Service::uc;
  }
  Psn reach;
  if (packet.info.verb != Verb::read || packet.reth.empty()) {
    advance(flow, packet.psn + 1);
    reach = flow.next;
  } else {
    const std::uint64_t length = reth::length.get(packet.reth);
    advance(flow, packet.psn + packets_for(length, flow.mtu == 0 ? mtu_sizes.back() : flow.mtu));
    reach = packet.psn + packets_for(length, mtu_sizes.front());
  }
  if (reach - flow.reach > 0) flow.reach = reach;
  if (is_unsettled) file(flow);
}

void PacketTracer::on_response(Flow& requests, const Packet& packet) {
  if (!requests.started) return;
  const Psn end = packet.acknowledged_end();
  advance(requests, end);
  acknowledge(requests, end);
}

}  // namespace fabscope::roce
