#include "core/transports/roce/packet_tracer.h"

#include "core/sim/machine.h"
#include "core/transports/roce/management.h"

namespace fabscope::roce {

PacketTracer::PacketTracer(EventSink& sink) : tracer_(sink) {}

bool PacketTracer::add(const CapturedPacket& captured) {
  const Packet packet = dissect(captured.framing, captured.bytes);
  if (packet.form == Packet::Form::foreign) return false;
  tracer_.now = captured.time;
  tracer_.context = {};
  if (!machine_.exists()) {
    machine_ = tracer_.create(Subject().in(transport_name), ObjectType::machine, "machine");
    tracer_.create(machine_, ObjectType::device, network_actor);
  }
  const Subject sender = packet.form == Packet::Form::pause ? machine_ : node_at(packet.source);
  const Service service = service_of(packet.opcode);
  const bool trusted = packet.form == Packet::Form::sound && packet.icrc != Crc::bad;
  const bool connected =
      trusted && (service == Service::rc || service == Service::uc || service == Service::xrc);
  Flow* flow = connected ? &flow_for({packet.source, packet.destination, packet.dest_qp}) : nullptr;
  if (flow != nullptr && flow->reverse == nullptr && packet.info.is_response())
    pair_by_psn(*flow, packet);

  tracer_.context = {.actor = sender.id};
  tracer_.emit(flow == nullptr ? sender : flow->target,
               {.action = Action::observed,
                .name = "packet",
                .shape = imported_packet::shape,
                .values = {captured.frame, captured.wire_length},
                .layout = framing_layouts[raw(captured.framing)],
                .bytes = captured.bytes});
  if (trusted && packet.mad().size() == mad::size) on_management(packet);
  if (flow != nullptr && packet.info.is_request()) on_request(*flow, packet);
  if (flow != nullptr && flow->reverse != nullptr && packet.info.is_response())
    on_response(*flow->reverse, packet);
  return true;
}

Subject PacketTracer::node_at(const Address& address) {
  Subject& node = nodes_[address];
  if (!node.exists()) node = tracer_.create(machine_, ObjectType::node, address.text());
  return node;
}

PacketTracer::Flow& PacketTracer::flow_for(const FlowKey& key) {
  const auto [entry, fresh] = flows_.try_emplace(key);
  if (fresh) {
    const Subject node = node_at(key.destination);
    entry->second.key = key;
    entry->second.target =
        tracer_.create_queue_pair(node, node.id, std::to_underlying(key.dest_qp));
  }
  return entry->second;
}

void PacketTracer::retire(const FlowKey& key) {
  const auto found = flows_.find(key);
  if (found == flows_.end()) return;
  std::vector<const Flow*> ends{&found->second};
  if (ends[0]->reverse != nullptr && ends[0]->reverse != ends[0]) ends.push_back(ends[0]->reverse);
  for (const Flow* flow : ends)
    if (flow->window.exists()) tracer_.destroy(flow->window);
  for (const Flow* flow : ends) {
    tracer_.destroy(flow->target);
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
  // A repeated request keeps its entry, which is empty once it has been answered.
  requests_.try_emplace({packet.source, packet.destination, cm::local_id.get32(message)},
                        message.begin(), message.end());
}

void PacketTracer::on_reply(const Packet& packet, ByteView reply) {
  const Address& client = packet.destination;
  const Address& server = packet.source;
  const auto found = requests_.find({client, server, cm::remote_id.get32(reply)});
  if (found == requests_.end() || found->second.empty()) return;
  const Bytes request = std::exchange(found->second, {});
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
  // A NAK may name a packet that was lost before the capture point, or sent before it began.
  constexpr std::int32_t window_size = 128;
  const std::int32_t slack = packet.syndrome() > aeth::ack ? window_size : 0;
  const FlowKey first{responses.key.destination, responses.key.source};
  std::vector<FlowKey> fitting;
  for (auto entry = flows_.lower_bound(first); entry != flows_.end(); ++entry) {
    const auto& [key, flow] = *entry;
    if (key.source != first.source || key.destination != first.destination) break;
    if (flow.started && flow.reverse == nullptr && &flow != &responses &&
        packet.psn - flow.oldest >= -slack && packet.psn - flow.reach < slack)
      fitting.push_back(key);
  }
  std::vector<FlowKey> narrowed;
  std::ranges::set_intersection(fitting, responses.candidates, std::back_inserter(narrowed));
  responses.candidates = narrowed.empty() ? fitting : narrowed;
  if (responses.candidates.size() != 1) return;
  Flow& requests = flows_.at(responses.candidates[0]);
  join(requests, responses, {});
  join(responses, requests, {});
}

void PacketTracer::join(Flow& own, Flow& answers, Path path) {
  path.local = own.key.source;
  path.remote = own.key.destination;
  path.qpn = answers.key.dest_qp;
  path.remote_qpn = own.key.dest_qp;
  own.reverse = &answers;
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
  }
  const std::uint64_t read_length =
      packet.info.verb == Verb::read ? reth::length.get(packet.reth) : 0;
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
