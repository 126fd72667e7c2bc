#include "replay/store/blob.h"

#include <xxhash.h>
#include <zstd.h>

#include <memory>
#include <utility>

namespace fabscope {

Bytes compress(ByteView bytes, Packing packing) {
  // Setting a context up costs as much as packing a batch.
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const std::size_t room = ZSTD_compressBound(bytes.size());
  const auto packed =
      std::make_unique_for_overwrite<std::uint8_t[]>(room);  // NOLINT(modernize-avoid-c-arrays)
  const std::size_t size = ZSTD_compressCCtx(context.get(), packed.get(), room, bytes.data(),
                                             bytes.size(), std::to_underlying(packing));
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  return {packed.get(), packed.get() + size};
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
