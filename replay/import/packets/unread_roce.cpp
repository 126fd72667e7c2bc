#include "replay/import/packets/unread_roce.h"

#include "core/transports/roce/wire/wrappers.h"

namespace fabscope {
namespace {

/// What follows a UDP or GRH header in RoCE: at most 4,096 bytes of payload, and the headers.
bool is_transport_size(std::uint64_t size) {
  constexpr std::uint64_t largest = 4096 + 128;
  return size >= roce::bth::size + roce::icrc_size && size <= largest && size % 4 == 0;
}

/// About one in 130,000 random strings passes, and no run of zeros.
bool looks_like_bth(ByteView bytes) {
  namespace bth = roce::bth;
  if (bytes.size() < bth::size) return false;
  const bool reserved_is_clear =
      (bytes[bth::fecn.offset] & 0x3fU) == 0 && (bytes[bth::ack_request.offset] & 0x7fU) == 0;
  return reserved_is_clear && bth::version.get(bytes) == 0 &&
         (bth::partition.get(bytes) & 0x7fffU) != 0 && bth::dest_qp.get(bytes) != 0;
}

bool starts_roce_v2(ByteView bytes, bool is_cut) {
  if (bytes.size() < udp::size || !is_transport_size(udp::length.get(bytes) - udp::size))
    return false;
  // One wrong bit makes a port of VXLAN of RoCE's, and the dissector then takes the BTH for a
  // tunnel.
  if (udp::dst_port.get(bytes) == roce::vxlan::port ||
      udp::dst_port.get(bytes) == roce::wrapper::vxlan_gpe_port)
    return looks_like_bth(bytes.subspan(udp::size)) &&
           roce::bth::partition.get(bytes.subspan(udp::size)) == roce::bth::default_partition;
  if (udp::dst_port.get(bytes) != roce::udp_port) return false;
  // Adapters send no UDP checksum.
  return bytes.size() < udp::size + roce::bth::size ? is_cut && udp::checksum.get(bytes) == 0
                                                    : looks_like_bth(bytes.subspan(udp::size));
}

bool starts_roce_v1(ByteView bytes) {
  namespace ipv6 = roce::ipv6;
  return bytes.size() >= ipv6::size && ipv6::next.get(bytes) == roce::grh::next_is_bth &&
         ipv6::version.get(bytes) == 6 && is_transport_size(ipv6::length.get(bytes)) &&
         looks_like_bth(bytes.subspan(ipv6::size));
}

/// The ICRC covers the port, so it is right either for this one or, if that is damaged, for RoCE's.
bool is_roce_on_other_port(ByteView bytes, const roce::Packet& packet) {
  if (packet.udp.empty() || !packet.network) return false;
  const auto udp_offset = static_cast<std::size_t>(packet.udp.data() - bytes.data());
  const std::size_t length = udp::length.get(packet.udp);
  if (!is_transport_size(length - udp::size) || udp_offset + length > bytes.size() ||
      !looks_like_bth(bytes.subspan(udp_offset + udp::size)))
    return false;
  const ByteView whole = bytes.first(udp_offset + length).subspan(packet.network_offset);
  Bytes covered(whole.begin(), whole.end() - roce::icrc_size);
  const std::size_t offset = udp_offset - packet.network_offset;
  const auto verifies_on = [&](std::uint64_t port) {
    udp::dst_port.set(MutableBytes(covered).subspan(offset), port);
    return roce::compute_icrc(*packet.network, covered, offset + udp::size) ==
           read_little_endian(whole.last(roce::icrc_size));
  };
  return verifies_on(udp::dst_port.get(packet.udp)) || verifies_on(roce::udp_port);
}

/// What the innermost IP header says that it carries, if it is long enough to say.
std::optional<std::uint64_t> ip_protocol_of(ByteView bytes, const roce::Packet& packet) {
  if (packet.network != roce::Network::ipv4 && packet.network != roce::Network::ipv6)
    return std::nullopt;
  const BitField& field = packet.network == roce::Network::ipv4 ? ipv4::protocol : roce::ipv6::next;
  return field.get(bytes.subspan(packet.network_offset));
}

}  // namespace

bool holds_unread_roce(const roce::CapturedPacket& captured, const roce::Packet& packet) {
  constexpr std::size_t deepest_header = 256;
  constexpr std::uint64_t icmp = 1;
  constexpr std::uint64_t tcp = 6;
  constexpr std::uint64_t icmp_v6 = 58;
  const ByteView bytes = captured.bytes;
  const auto protocol = ip_protocol_of(bytes, packet);
  if (protocol == tcp) return false;
  // An ICMP error quotes the packet that caused it, behind the place of RoCE's own UDP header.
  const std::size_t reach = protocol == icmp || protocol == icmp_v6
                                ? packet.network_offset + roce::ipv6::size + 1
                                : deepest_header;
  const bool is_cut = captured.wire_length > bytes.size();
  // Every link's and tunnel's header has an even size.
  for (std::size_t at = 0; at < std::min(reach, bytes.size()); at += 2)
    if (starts_roce_v2(bytes.subspan(at), is_cut) || starts_roce_v1(bytes.subspan(at))) return true;
  return is_roce_on_other_port(bytes, packet);
}

bool is_cut_before_its_protocol(const roce::CapturedPacket& captured, const roce::Packet& packet) {
  constexpr std::size_t outer_size = eth::size + ipv4::size + udp::size;
  const ByteView bytes = captured.bytes;
  if (captured.wire_length <= bytes.size()) return false;
  if (!packet.udp.empty()) return false;
  if (packet.network) {
    if (packet.has_ipv6_extension) return bytes.size() < packet.network_offset + 3 * outer_size;
    const bool is_later_fragment =
        packet.network == roce::Network::ipv4 &&
        ipv4::fragment_offset.get(bytes.subspan(packet.network_offset)) != 0;
    return !is_later_fragment &&
           ip_protocol_of(bytes, packet).value_or(udp_protocol) == udp_protocol;
  }
  if (bytes.size() < outer_size) return true;
  if (packet.ethernet.empty()) return packet.may_be_clipped;
  const auto rest = static_cast<std::size_t>(std::to_address(bytes.end()) - packet.ethernet.data());
  return rest < outer_size;
}

}  // namespace fabscope
