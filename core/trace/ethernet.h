#pragma once

// The Ethernet, IPv4 and UDP headers, which several transports use. Field names follow Wireshark's.

#include "core/trace/layout.h"

namespace fabscope {

using MacAddress = std::array<std::uint8_t, 6>;

namespace ether_type {
inline constexpr std::uint16_t ipv4 = 0x0800;
inline constexpr std::uint16_t vlan = 0x8100;
inline constexpr std::uint16_t ipv6 = 0x86dd;
inline constexpr std::uint16_t mac_control = 0x8808;
inline constexpr std::uint16_t service_vlan = 0x88a8;
inline constexpr std::uint16_t roce_v1 = 0x8915;
}  // namespace ether_type

namespace eth {
inline constexpr std::size_t size = 14;
inline constexpr BitField dst = text_field("eth.dst", 0, 6, BitField::Text::mac);
inline constexpr BitField src = text_field("eth.src", 6, 6, BitField::Text::mac);
inline constexpr BitField type{"eth.type", 12, 2, Format::hex};
inline constexpr std::array fields{dst, src, type};
}  // namespace eth

inline constexpr std::uint8_t udp_protocol = 17;

namespace ipv4 {
inline constexpr std::size_t size = 20;
inline constexpr BitField version{"ip.version", 0, 1, Format::decimal, {7, 4}};
inline constexpr BitField header_words{"ip.hdr_words", 0, 1, Format::decimal, {3, 0}};
inline constexpr BitField dscp{"ip.dsfield.dscp", 1, 1, Format::decimal, {7, 2}};
inline constexpr BitField ecn{"ip.dsfield.ecn", 1, 1, Format::decimal, {1, 0}};
inline constexpr BitField length{"ip.len", 2, 2};
inline constexpr BitField id{"ip.id", 4, 2, Format::hex};
inline constexpr BitField dont_fragment{"ip.flags.df", 6, 2, Format::decimal, {14, 14}};
inline constexpr BitField fragment_offset{"ip.frag_offset", 6, 2, Format::decimal, {12, 0}};
inline constexpr BitField ttl{"ip.ttl", 8};
inline constexpr BitField protocol{"ip.proto", 9};
inline constexpr BitField checksum{"ip.checksum", 10, 2, Format::hex};
inline constexpr BitField src = text_field("ip.src", 12, 4, BitField::Text::ip);
inline constexpr BitField dst = text_field("ip.dst", 16, 4, BitField::Text::ip);
inline constexpr std::array fields{
    version,         header_words, dscp,     ecn,      length, id, dont_fragment,
    fragment_offset, ttl,          protocol, checksum, src,    dst};
}  // namespace ipv4

namespace udp {
inline constexpr std::size_t size = 8;
inline constexpr BitField src_port{"udp.srcport", 0, 2};
inline constexpr BitField dst_port{"udp.dstport", 2, 2};
inline constexpr BitField length{"udp.length", 4, 2};
inline constexpr BitField checksum{"udp.checksum", 6, 2, Format::hex};
inline constexpr std::array fields{src_port, dst_port, length, checksum};
}  // namespace udp

/// The checksum of RFC 1071, continued from the plain `sum` of a pseudo-header's words. Bytes that
/// include their own correct checksum give 0.
[[nodiscard]] constexpr std::uint16_t internet_checksum(ByteView bytes, std::uint64_t sum = 0) {
  // The carries of wider words fold in just the same.
  std::size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4) sum += read_big_endian(bytes.subspan(at, 4));
  for (; at < bytes.size(); ++at) sum += std::uint64_t{bytes[at]} << (at % 2 == 0 ? 8U : 0U);
  while (sum > 0xffff) sum = (sum & 0xffffU) + (sum >> 16U);
  return static_cast<std::uint16_t>(~sum);
}

}  // namespace fabscope
