#include "core/transports/roce/packet_tracer.h"

#include <fmt/format.h>

#include "core/sim/machine.h"
#include "core/transports/roce/management.h"

namespace fabscope::roce {
namespace {

bool is_intact(Packet packet, ByteView bytes) {
  verify(packet, bytes);
  return !packet.is_damaged();
}

}  // namespace

std::size_t PacketTracer::FlowHash::operator()(const FlowKey& key) const {
  std::uint64_t hash = raw(key.dest_qp);
  for (const Address& address : {key.source, key.destination})
    for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 2>>(address.bytes))
      hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15U, 31);
  return hash;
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
  if (flows_.find({packet.source, packet.destination, packet.dest_qp}) != nullptr) return true;
  Packet checked = packet;
  verify(checked, captured.bytes);
  constexpr std::uint8_t reserved_bits = 0x3f;
  return checked.icrc == Crc::good ||
         (known_version && known_opcode && packet.form != Packet::Form::malformed &&
          (packet.bth[bth::fecn.offset] & reserved_bits) == 0);
}

void PacketTracer::begin(Time time) {
  tracer_.now = time;
  tracer_.context = {};
  latest_ = std::max(latest_, time);
  if (machine_.exists()) return;
  machine_ = tracer_.create(Subject().in(transport_name), ObjectType::machine, "machine");
  tracer_.create(machine_, ObjectType::device, network_actor);
  if (setup_.lossless || setup_.link_gbps != 0) tracer_.emit(machine_, setup_.event());
}

Subject PacketTracer::finish(Time end) {
  if (machine_.exists() && end > latest_) {
    begin(end);
    tracer_.set_state(machine_, capture_state::ended);
  }
  return machine_;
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
  if (packet.form != Packet::Form::malformed &&
      (packet.is_connected() || packet.info.verb == Verb::congestion)) {
    flow = flows_.find({packet.source, packet.destination, packet.dest_qp});
    if (flow != nullptr && flow->reverse != nullptr) prefetch(*flow->reverse);
    // The analyser checks every ICRC. Here one matters only where the packet brings news.
    believed = flow != nullptr && is_in_sequence(*flow, packet);
    if (!believed) std::tie(flow, believed) = place(flow, captured, packet);
  }
  const bool is_answer = believed && packet.info.is_response() &&
                         (packet.info.verb != Verb::acknowledge || !packet.aeth.empty());
  if (believed && flow->reverse == nullptr && packet.info.is_response()) pair_by_psn(*flow, packet);
  const Subject sender = flow == nullptr ? sender_of(captured, packet) : flow->sender;

  tracer_.context = {.actor = sender.id};
  tracer_.emit(flow == nullptr ? sender : flow->target, captured.event());
  if (believed) flow->latest = captured.time;
  if (believed && packet.info.is_request()) on_request(*flow, packet);
  if (is_answer && flow->reverse != nullptr) on_response(*flow->reverse, packet);
  if (packet.mad().size() == mad::size && is_intact(packet, captured.bytes)) on_management(packet);
}

bool PacketTracer::is_in_sequence(const Flow& flow, const Packet& packet) {
  if (packet.info.is_request())
    return flow.started && packet.psn == flow.next && packet.info.verb != Verb::read;
  const Flow* requests = flow.reverse;
  return packet.info.is_response() && requests != nullptr && requests->started &&
         packet.psn - requests->oldest >= 0 && packet.psn - requests->next < 0;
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
  const FlowKey key{packet.source, packet.destination, packet.dest_qp};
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

PacketTracer::Flow& PacketTracer::flow_for(const FlowKey& key) {
  const auto [flow, fresh] = flows_.find_or_add(key);
  if (fresh) {
    flow.sender = node_at(key.source);
    const Subject node = node_at(key.destination);
    flow.target = tracer_.create_queue_pair(node, node.id, std::to_underlying(key.dest_qp));
  }
  return flow;
}

void PacketTracer::retire(const FlowKey& key) {
  std::vector<const Flow*> ends{flows_.find(key)};
  if (ends[0] == nullptr) return;
  if (ends[0]->reverse != nullptr && ends[0]->reverse != ends[0]) ends.push_back(ends[0]->reverse);
  for (const Flow* flow : ends)
    if (flow->window.exists()) tracer_.destroy(flow->window);
  for (const Flow* flow : ends) {
    tracer_.destroy(flow->target);
    leave_unpaired(*flow);
    flows_.erase(FlowKey(flow->key));
  }
}

void PacketTracer::on_management(const Packet& packet) {
  constexpr std::size_t max_open_requests = 65'536;
  if (mad::management_class.get(packet.mad()) != mad::connection_class) return;
  const std::uint64_t attribute = mad::attribute.get(packet.mad());
  const ByteView message = packet.mad().subspan(mad::header_size);
  if (attribute == cm::reply) on_reply(packet, message);
  if (attribute != cm::request) return;
  if (requests_.size() == max_open_requests) requests_.erase(requests_.begin());
  // A repeated request keeps its entry.
  Request& request = requests_[{packet.source, packet.destination, cm::local_id.get32(message)}];
  if (!std::ranges::equal(request.message, message))
    request = {Bytes(message.begin(), message.end())};
}

void PacketTracer::on_reply(const Packet& packet, ByteView reply) {
  const Address& client = packet.destination;
  const Address& server = packet.source;
  const auto found = requests_.find({client, server, cm::remote_id.get32(reply)});
  if (found == requests_.end() || std::exchange(found->second.answered, true)) return;
  const ByteView request = found->second.message;
  const FlowKey to_server{client, server, Qpn{cm::reply_qpn.get32(reply)}};
  const FlowKey to_client{server, client, Qpn{cm::request_qpn.get32(request)}};
  // The numbers may have served an earlier connection.
  retire(to_server);
  retire(to_client);
  Flow& outward = flow_for(to_server);
  Flow& inward = flow_for(to_client);
  // Each message gives the first PSN that its sender expects, and the RNR retries that it asks for.
  Path path{.send_psn = Psn(cm::reply_psn.get(reply)),
            .receive_psn = Psn(cm::request_psn.get(request)),
            .mtu = mtu_from_code(cm::mtu_code.get(request)),
            .timeout_code = cm::ack_timeout.get32(request),
            .retry_count = cm::retry_count.get32(request),
            .rnr_retry = cm::reply_rnr_retry.get32(reply)};
  join(outward, inward, path);
  std::swap(path.send_psn, path.receive_psn);
  path.rnr_retry = cm::request_rnr_retry.get32(request);
  if (&inward != &outward) join(inward, outward, path);
}

void PacketTracer::pair_by_psn(Flow& responses, const Packet& packet) {
  const auto others = unpaired_.find({responses.key.destination, responses.key.source});
  if (others == unpaired_.end()) return;
  const std::map<Qpn, Flow*>& flows = others->second;
  // Many connections in step could make each response cost a search of them all.
  constexpr std::size_t searched_a_response = 16;
  const bool is_nak = packet.syndrome() > aeth::ack;
  if (!is_nak && responses.responses_to_skip != 0) {
    --responses.responses_to_skip;
    return;
  }
  responses.responses_to_skip = flows.size() / searched_a_response;

  // A NAK may name a packet that was lost before the capture point, or sent before it began. If
  // nothing was missed and there is only one flow, so may a faulty ACK.
  constexpr std::int32_t window_size = 128;
  const std::int32_t before = is_nak ? window_size : 0;
  const std::int32_t after = is_nak || (setup_.lossless && flows.size() == 1) ? window_size : 0;
  std::vector<Qpn> fitting;
  for (const auto& [qpn, flow] : flows)
    if (flow != &responses && packet.psn - flow->oldest >= -before &&
        packet.psn - flow->reach < after)
      fitting.push_back(qpn);
  std::vector<Qpn> narrowed;
  std::ranges::set_intersection(fitting, responses.candidates, std::back_inserter(narrowed));
  responses.candidates = narrowed.empty() ? fitting : narrowed;
  if (responses.candidates.size() != 1) return;
  Flow& requests = *flows.at(responses.candidates[0]);
  join(requests, responses, {});
  join(responses, requests, {});
}

void PacketTracer::leave_unpaired(const Flow& flow) {
  const auto found = unpaired_.find({flow.key.source, flow.key.destination});
  if (found == unpaired_.end()) return;
  found->second.erase(flow.key.dest_qp);
  if (found->second.empty()) unpaired_.erase(found);
}

void PacketTracer::join(Flow& own, Flow& answers, Path path) {
  path.local = own.key.source;
  path.remote = own.key.destination;
  path.qpn = answers.key.dest_qp;
  path.remote_qpn = own.key.dest_qp;
  own.reverse = &answers;
  own.candidates = {};
  leave_unpaired(own);
  if (path.mtu != 0) own.mtu = path.mtu;
  announce_path(tracer_, {answers.target, own.target.id}, "paired", path);
  if (path.send_psn) own.oldest = own.next = own.reach = *path.send_psn;
  if (path.send_psn || own.started) open_window(own, own.oldest, own.next);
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
  if (!flow.started) {
    flow.reach = packet.psn;
    open_window(flow, packet.psn, packet.psn);
    if (flow.reverse == nullptr && service_of(packet.opcode) != Service::uc)
      unpaired_[{flow.key.source, flow.key.destination}][flow.key.dest_qp] = &flow;
  }
  if (packet.info.verb != Verb::read || packet.reth.empty()) {
    advance(flow, packet.psn + 1);
    if (flow.next - flow.reach > 0) flow.reach = flow.next;
    return;
  }
  const std::uint64_t read_length = reth::length.get(packet.reth);
  advance(flow, packet.psn + packets_for(read_length, flow.mtu == 0 ? mtu_sizes.back() : flow.mtu));
  const Psn reach = packet.psn + packets_for(read_length, mtu_sizes.front());
  if (reach - flow.reach > 0) flow.reach = reach;
}

void PacketTracer::on_response(Flow& requests, const Packet& packet) {
  if (!requests.started) return;
  const Psn end = packet.syndrome() <= aeth::ack ? packet.psn + 1 : packet.psn;
  advance(requests, end);
  acknowledge(requests, end);
}

}  // namespace fabscope::roce
