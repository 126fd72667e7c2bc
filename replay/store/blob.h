#pragma once

// Compression and checksums of what a capture's rows hold.

#include <stdexcept>

#include "core/trace/bytes.h"

namespace fabscope {

/// A row that cannot be decoded.
class DamagedData : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// No row may expand to more than this.
inline constexpr std::size_t max_blob_size = std::size_t{256} << 20U;

[[nodiscard]] Bytes compress(ByteView bytes);
/// Throws DamagedData.
[[nodiscard]] Bytes decompress(ByteView bytes);
/// XXH3-64 of `second`, seeded with XXH3-64 of `first`.
[[nodiscard]] std::uint64_t checksum(ByteView first, ByteView second = {});

}  // namespace fabscope
