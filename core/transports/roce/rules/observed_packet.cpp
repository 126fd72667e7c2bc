#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {
namespace {

/// Matches the packets that are sent to that end.
std::string filter_for_end(const Address& address, Qpn qpn) {
  constexpr std::string_view lid = "lid-";
  const std::string text = address.text();
  return fmt::format(
      "{} && bth.destqp == {:#x}",
      text.starts_with(lid) ? "lrh.dlid == " + text.substr(lid.size()) : "ip.dst == " + text,
      raw(qpn));
}

void tell_sink(const ObservedEndpoint& endpoint, const ObservedPacket& seen,
               TrafficSample::Role role, std::uint64_t byte_count = 0) {
  TrafficSink* sink = endpoint.judge->traffic_sink();
  if (sink == nullptr) return;
  // An imported packet is about the queue pair that it is sent to, which is known before pairing.
  const bool is_imported = seen.evidence.frame != 0;
  sink->on_packet({seen.evidence.seq, role,
                   is_imported ? seen.evidence.object : endpoint.queue_pair,
                   !is_imported || !seen.packet.info.is_request(), seen.packet.psn.value(),
                   Psn::modulus, byte_count});
}

}  // namespace

std::string ObservedEndpoint::text() const {
  return fmt::format("{} -> {}", end_text(path.local, path.qpn),
                     end_text(path.remote, path.remote_qpn));
}

void ObservedEndpoint::report(const Rule& rule, const Evidence& evidence, ObjectId blame,
                              std::string_view message) const {
  judge->report(rule, evidence, blame, fmt::format("{} ({})", message, text()),
                queue_pair == ObjectId::none ? std::vector<ObjectId>{} : std::vector{queue_pair});
}

ConnectionSummary ObservedEndpoint::summary(ObjectId peer_queue_pair) const {
  return {{{{path.local.text(), raw(path.qpn), queue_pair},
            {path.remote.text(), raw(path.remote_qpn), peer_queue_pair}}},
          traffic,
          raw(path.qpn) == 0
              ? filter_for_end(path.remote, path.remote_qpn)
              : fmt::format("({}) || ({})", filter_for_end(path.remote, path.remote_qpn),
                            filter_for_end(path.local, path.qpn))};
}

void ObservedEndpoint::count(const ObservedPacket& seen, bool resent) {
  const Packet& packet = seen.packet;
  traffic.note_time(seen.time);
  ++traffic.packet_count;
  if (resent) {
    ++traffic.resent_count;
    tell_sink(*this, seen, TrafficSample::Role::resent);
    return;
  }
  if (packet.info.ends_message()) ++traffic.message_count;
  std::uint64_t size = packet.info.verb == Verb::atomic ? atomic_size : packet.payload_size;
  if (packet.info.verb == Verb::read && !packet.reth.empty() && !packet.is_damaged())
    size += reth::length.get(packet.reth);
  traffic.byte_count += size;
  tell_sink(*this, seen, TrafficSample::Role::request, size);
}

void ObservedEndpoint::count_response(const ObservedPacket& seen) {
  traffic.note_time(seen.time);
  tell_sink(
      *this, seen,
      seen.packet.syndrome() > aeth::ack ? TrafficSample::Role::nak : TrafficSample::Role::answer);
}

void ObservedEndpoint::add_latency(Seq answer, Time latency) {
  traffic.add_latency(latency);
  if (TrafficSink* sink = judge->traffic_sink()) sink->on_latency(answer, latency);
}

std::optional<std::uint64_t> read_response_size(std::uint64_t length, std::int32_t index,
                                                std::uint32_t mtu) {
  const std::uint64_t before = static_cast<std::uint64_t>(index) * mtu;
  if (index < 0 || (index > 0 && before >= length)) return std::nullopt;
  return std::min<std::uint64_t>(mtu, length - before);
}

std::string psn_range_text(Psn first, Psn end) {
  if (end - first == 1) return fmt::format("PSN {}", first.value());
  return fmt::format("PSNs {} to {}", first.value(), (end + -1).value());
}

std::string end_text(const Address& address, Qpn qpn) {
  return address.text() + (raw(qpn) == 0 ? "" : fmt::format(" QP {:#x}", raw(qpn)));
}

std::string packet_text(const Packet& packet) {
  const std::string_view name = opcode_name(packet.opcode);
  if (packet.bth.empty()) return fmt::format("a packet from {}", packet.source.text());
  return fmt::format("{} with PSN {} from {}",
                     name.empty() ? fmt::format("opcode {:#x}", packet.opcode) : std::string(name),
                     packet.psn.value(), packet.source.text());
}

std::string_view shape_problem(const Packet& packet) {
  return packet.problem.empty() ? "it is shorter than it says" : packet.problem;
}

std::string response_text(const Packet& packet) {
  return fmt::format("{} for PSN {}",
                     packet.info.verb == Verb::acknowledge ? aeth::syndrome_name(packet.syndrome())
                                                           : opcode_name(packet.opcode),
                     packet.psn.value());
}

}  // namespace fabscope::roce
