#pragma once

// Compression and checksums of what a capture's rows hold.

#include <stdexcept>

#include "core/base/bytes.h"

namespace fabscope {

/// A row that cannot be decoded.
class DamagedData : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// No row may expand to more than this.
inline constexpr std::size_t max_blob_size = std::size_t{256} << 20U;

/// Levels of zstd.
enum class Packing : std::int8_t { usual = 1, hasty = -1 };

[[nodiscard]] Bytes compress(ByteView bytes, Packing packing = Packing::usual);
/// Throws DamagedData.
[[nodiscard]] Bytes decompress(ByteView bytes);
/// XXH3-64 of `second`, seeded with XXH3-64 of `first`.
[[nodiscard]] std::uint64_t checksum(ByteView first, ByteView second = {});

}  // namespace fabscope
