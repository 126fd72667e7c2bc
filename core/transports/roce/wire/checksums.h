#pragma once

#include "core/base/bytes.h"

namespace fabscope::roce {

/// The first header that the ICRC covers.
enum class Network : std::uint8_t { ipv4, ipv6, grh, lrh };

/// The invariant CRC of `covered`, which runs from the network header to the end of the pad. The
/// BTH starts at `bth_offset` in it. The wire has the result least significant byte first. Given
/// less, from the end of the BTH on, it returns a sum that `crc32` can continue.
[[nodiscard]] std::uint32_t compute_icrc(Network network, ByteView covered, std::size_t bth_offset);

/// InfiniBand's variant CRC, over the LRH through the ICRC.
[[nodiscard]] std::uint16_t compute_vcrc(ByteView covered);

}  // namespace fabscope::roce
