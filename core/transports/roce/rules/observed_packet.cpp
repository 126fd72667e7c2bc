#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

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
          traffic};
}

void ObservedEndpoint::count(const ObservedPacket& seen, bool resent) {
  const Packet& packet = seen.packet;
  traffic.note_time(seen.time);
  ++traffic.packet_count;
  if (resent) {
    ++traffic.resent_count;
    return;
  }
  if (packet.info.ends_message()) ++traffic.message_count;
  traffic.byte_count += packet.info.verb == Verb::atomic ? atomic_size : packet.payload_size;
  if (packet.info.verb == Verb::read && !packet.reth.empty() && !packet.is_damaged())
    traffic.byte_count += reth::length.get(packet.reth);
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
