#include "replay/store/blob.h"

#include <xxhash.h>
#include <zstd.h>

namespace fabscope {

Bytes compress(ByteView bytes) {
  constexpr int level = 1;
  Bytes packed(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), level);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

Bytes decompress(ByteView bytes) {
  const auto size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size > max_blob_size) throw DamagedData("its compressed data is invalid or too large");
  Bytes plain(size);
  if (ZSTD_decompress(plain.data(), plain.size(), bytes.data(), bytes.size()) != size)
    throw DamagedData("its compressed data is invalid");
  return plain;
}

std::uint64_t checksum(ByteView first, ByteView second) {
  return XXH3_64bits_withSeed(second.data(), second.size(),
                              XXH3_64bits(first.data(), first.size()));
}

}  // namespace fabscope
