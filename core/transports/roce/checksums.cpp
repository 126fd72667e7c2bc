#include "core/transports/roce/checksums.h"

#include <algorithm>

#include "core/transports/roce/headers.h"

namespace fabscope::roce {

std::uint32_t compute_icrc(Network network, ByteView covered, std::size_t bth_offset) {
  constexpr std::size_t longest_ipv4_header = 60;
  std::array<std::uint8_t, lrh::size + longest_ipv4_header + udp::size + bth::size> copy{};
  // Eight bytes of ones stand in for the LRH, unless the real one is covered.
  const std::size_t lead = network == Network::lrh ? 0 : lrh::size;
  const std::size_t header_size = bth_offset + bth::size;
  std::fill_n(copy.begin(), lead, 0xff);
  const MutableBytes headers = MutableBytes(copy).subspan(lead, header_size);
  std::ranges::copy(covered.first(header_size), headers.begin());

  // What switches and routers may change counts as all ones.
  const auto mask = [&](std::initializer_list<BitField> fields) {
    for (const BitField& field : fields) field.set(headers, UINT64_MAX);
  };
  if (network == Network::ipv4)
    mask({ipv4::dscp, ipv4::ecn, ipv4::ttl, ipv4::checksum});
  else if (network == Network::lrh)
    mask({lrh::virtual_lane});
  else
    mask({ipv6::traffic_class, ipv6::flow, ipv6::hop_limit});
  if (network == Network::ipv4 || network == Network::ipv6)
    udp::checksum.set(headers.subspan(bth_offset - udp::size), UINT64_MAX);
  headers[bth_offset + bth::fecn.offset] = 0xff;

  return crc32(covered.subspan(header_size), crc32(ByteView(copy).first(lead + header_size)));
}

std::uint16_t compute_vcrc(ByteView covered) {
  static constexpr auto table = [] {
    constexpr unsigned reflected_polynomial = 0xd008;
    std::array<std::uint16_t, 256> entries{};
    for (unsigned byte = 0; byte < entries.size(); ++byte) {
      unsigned crc = byte;
      for (int bit = 0; bit < 8; ++bit)
        crc = crc >> 1U ^ ((crc & 1U) != 0 ? reflected_polynomial : 0);
      entries[byte] = static_cast<std::uint16_t>(crc);
    }
    return entries;
  }();
  unsigned crc = 0xffff;
  for (const std::uint8_t byte : covered) crc = crc >> 8U ^ table[(crc ^ byte) & 0xffU];
  return static_cast<std::uint16_t>(~crc);
}

}  // namespace fabscope::roce
