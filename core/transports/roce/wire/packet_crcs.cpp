// Checks the ICRC and VCRC of a packet whose headers have been found.

#include "core/transports/roce/wire/checksums.h"
#include "core/transports/roce/wire/packet.h"

namespace fabscope::roce {
namespace {

/// A sender that got a length wrong has still sealed what it sent, at one of the stated ends.
void verify_malformed(Packet& packet, ByteView bytes) {
  for (const std::size_t end : packet.stated_ends) {
    if (end > bytes.size() || end < packet.payload_offset + icrc_size) continue;
    const ByteView rest = bytes.subspan(packet.payload_offset, end - packet.payload_offset);
    packet.computed_icrc = crc32(rest.first(rest.size() - icrc_size), packet.header_crc);
    packet.icrc =
        packet.computed_icrc == read_little_endian(rest.last(icrc_size)) ? Crc::good : Crc::bad;
    if (packet.icrc == Crc::good) return;
  }
}

}  // namespace

void verify(Packet& packet, ByteView bytes) {
  if (!packet.network || packet.bth.empty()) return;
  const std::size_t start = packet.network_offset;
  const auto bth_offset = static_cast<std::size_t>(packet.bth.data() - bytes.data());
  // No adapter sends one, so it was put in after the ICRC was made.
  if (packet.has_ipv6_extension) {
    packet.header_crc = crc32(packet.bth);
    return;
  }
  // Headers that overrun a malformed packet's end are none of it.
  if (packet.form == Packet::Form::malformed) packet.payload_offset = bth_offset + bth::size;
  packet.header_crc = compute_icrc(
      *packet.network, bytes.subspan(start, packet.payload_offset - start), bth_offset - start);
  if (packet.form == Packet::Form::malformed) verify_malformed(packet, bytes);
  if (packet.form != Packet::Form::sound || packet.cut) return;

  const std::size_t pad_offset = packet.payload_offset + packet.payload_size;
  packet.payload_crc = crc32(packet.payload, packet.header_crc);
  packet.computed_icrc =
      crc32(bytes.subspan(pad_offset, packet.icrc_offset - pad_offset), packet.payload_crc);
  const std::uint64_t stored = read_little_endian(bytes.subspan(packet.icrc_offset, icrc_size));
  packet.icrc = stored == packet.computed_icrc ? Crc::good : Crc::bad;
  packet.icrc_skips_pad = packet.icrc == Crc::bad && stored == packet.payload_crc;

  const std::size_t end = packet.icrc_offset + icrc_size;
  if (!packet.lrh_offset || end + 2 > bytes.size()) return;
  const std::uint16_t computed =
      compute_vcrc(bytes.subspan(*packet.lrh_offset, end - *packet.lrh_offset));
  packet.vcrc = computed == read_little_endian(bytes.subspan(end, 2)) ? Crc::good : Crc::bad;
}

}  // namespace fabscope::roce
