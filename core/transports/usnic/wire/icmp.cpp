#include "core/transports/usnic/wire/icmp.h"

namespace fabscope::usnic {
namespace {

constexpr std::size_t icmp_header_size = 8;

bool is_plain_ipv4(ByteView ip, std::uint64_t protocol) {
  return ipv4::version.get(ip) == 4 && ipv4::header_words.get(ip) == ipv4::size / 4 &&
         ipv4::fragment_offset.get(ip) == 0 && ipv4::protocol.get(ip) == protocol;
}

}  // namespace

ByteView IcmpError::quotation_in(ByteView ip) {
  constexpr std::uint64_t icmp_protocol = 1;
  if (ip.size() < ipv4::size + icmp_header_size + frame::ip_overhead ||
      !is_plain_ipv4(ip, icmp_protocol) ||
      (ip[ipv4::size] != unreachable && ip[ipv4::size] != time_exceeded))
    return {};
  const ByteView quoted = ip.subspan(ipv4::size + icmp_header_size);
  return is_plain_ipv4(quoted, udp_protocol) ? quoted : ByteView();
}

std::optional<IcmpError> IcmpError::of(ByteView bytes) {
  const ByteView quoted =
      bytes.size() < eth::size ? ByteView() : quotation_in(bytes.subspan(frame::ip_offset));
  if (quoted.empty()) return std::nullopt;
  const ByteView header = bytes.subspan(frame::ip_offset + ipv4::size, icmp_header_size);
  const auto address = [&](const BitField& ip, const BitField& port) {
    return Station{.address = {ip.get32(quoted),
                               static_cast<std::uint16_t>(port.get(quoted.subspan(ipv4::size)))}};
  };
  return IcmpError{.type = header[0],
                   .code = header[1],
                   .mtu = static_cast<std::uint16_t>(read_big_endian(header.last(2))),
                   .datagram = {.source = address(ipv4::src, udp::src_port),
                                .destination = address(ipv4::dst, udp::dst_port)}};
}

}  // namespace fabscope::usnic
