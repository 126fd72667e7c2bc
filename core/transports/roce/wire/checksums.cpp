#include "core/transports/roce/wire/checksums.h"

#include <algorithm>
#include <boost/crc.hpp>

#include "core/transports/roce/wire/headers.h"

namespace fabscope::roce {

std::uint32_t compute_icrc(Network network, ByteView covered, std::size_t bth_offset) {
  // Room for the longest IPv4 header, and for the usual extension headers in the same pass.
  constexpr std::size_t room = 112;
  constexpr std::size_t block_size = 16;
  const std::size_t size = std::min(covered.size(), room);
  // Eight bytes of ones stand in for the LRH, unless the real one is covered. The first four only
  // clear the CRC's register, after which zeros change nothing. So zeros can fill the front up to
  // whole aligned blocks, which are several times as fast as loose bytes.
  alignas(block_size) std::array<std::uint8_t, block_size + room> copy{};
  const MutableBytes headers = MutableBytes(copy).last(size);
  copy_bytes(covered.first(size), headers);

  // What switches and routers may change counts as all ones.
  const auto mask = [&](const auto&... fields) { (fields.set(headers, UINT64_MAX), ...); };
  if (network == Network::ipv4)
    mask(ipv4::dscp, ipv4::ecn, ipv4::ttl, ipv4::checksum);
  else if (network == Network::lrh)
    mask(lrh::virtual_lane);
  else
    mask(ipv6::traffic_class, ipv6::flow, ipv6::hop_limit);
  if (network == Network::ipv4 || network == Network::ipv6)
    udp::checksum.set(headers.subspan(bth_offset - udp::size), UINT64_MAX);
  headers[bth_offset + bth::fecn.offset] = 0xff;

  if (network == Network::lrh) return crc32(covered.subspan(size), crc32(headers));
  std::ranges::fill(MutableBytes(copy).last(size + 4).first(4), 0xff);
  const std::size_t blocks_size = (size + 4 + block_size - 1) / block_size * block_size;
  return crc32(covered.subspan(size), crc32(ByteView(copy).last(blocks_size), UINT32_MAX));
}

std::uint16_t compute_vcrc(ByteView covered) {
  constexpr std::uint16_t polynomial = 0x100b;
  return static_cast<std::uint16_t>(boost::crc<16, polynomial, UINT16_MAX, UINT16_MAX, true, true>(
      covered.data(), covered.size()));
}

}  // namespace fabscope::roce
