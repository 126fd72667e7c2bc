#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// A field's size and place are nearly always constants, so that inlining an access leaves one
// instruction. Under the sanitizers it would leave hundreds.
#ifdef FABSCOPE_SANITIZE
#define FABSCOPE_INLINE
#else
#define FABSCOPE_INLINE [[gnu::always_inline]]
#endif

namespace fabscope {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

template <class Word, std::endian Order>
[[nodiscard]] Word load_word(const std::uint8_t* from) {
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  return Order == std::endian::native ? word : std::byteswap(word);
}

template <class Word, std::endian Order>
void store_word(std::uint8_t* to, std::uint64_t value) {
  auto word = static_cast<Word>(value);
  if (Order != std::endian::native) word = std::byteswap(word);
  std::memcpy(to, &word, sizeof word);
}

// Whole words go at once, since a sanitizer would check each of their bytes.

template <std::endian Order>
[[nodiscard]] FABSCOPE_INLINE constexpr std::uint64_t read_number(ByteView bytes) {
  if (!std::is_constant_evaluated()) {
    if (bytes.size() == 2) return load_word<std::uint16_t, Order>(bytes.data());
    if (bytes.size() == 4) return load_word<std::uint32_t, Order>(bytes.data());
    if (bytes.size() == 8) return load_word<std::uint64_t, Order>(bytes.data());
  }
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index)
    value = value << 8U | bytes[Order == std::endian::big ? index : bytes.size() - 1 - index];
  return value;
}

template <std::endian Order>
FABSCOPE_INLINE constexpr void write_number(MutableBytes bytes, std::uint64_t value) {
  switch (std::is_constant_evaluated() ? 0 : bytes.size()) {
    case 2: store_word<std::uint16_t, Order>(bytes.data(), value); break;
    case 4: store_word<std::uint32_t, Order>(bytes.data(), value); break;
    case 8: store_word<std::uint64_t, Order>(bytes.data(), value); break;
    default:
      for (std::size_t index = 0; index < bytes.size(); ++index, value >>= 8U)
        bytes[Order == std::endian::little ? index : bytes.size() - 1 - index] =
            static_cast<std::uint8_t>(value);
  }
}

[[nodiscard]] FABSCOPE_INLINE constexpr std::uint64_t read_big_endian(ByteView bytes) {
  return read_number<std::endian::big>(bytes);
}

[[nodiscard]] FABSCOPE_INLINE constexpr std::uint64_t read_little_endian(ByteView bytes) {
  return read_number<std::endian::little>(bytes);
}

FABSCOPE_INLINE constexpr void write_big_endian(MutableBytes bytes, std::uint64_t value) {
  write_number<std::endian::big>(bytes, value);
}

FABSCOPE_INLINE constexpr void write_little_endian(MutableBytes bytes, std::uint64_t value) {
  write_number<std::endian::little>(bytes, value);
}

[[nodiscard]] inline ByteView as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

[[nodiscard]] inline std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Copies to the front of `to`, and gives the rest of that. The std::ranges::copy of libstdc++ 12
/// takes constant bytes one by one, and a sanitizer then checks each.
inline MutableBytes copy_bytes(ByteView from, MutableBytes to) {
  if (!from.empty()) std::memmove(to.first(from.size()).data(), from.data(), from.size());
  return to.subspan(from.size());
}

[[nodiscard]] std::string to_hex(ByteView bytes);

/// Reads hex as people paste it: with spaces, colons, commas, 0x prefixes and row offsets. Throws
/// InputError.
[[nodiscard]] Bytes from_hex(std::string_view text);

/// The Ethernet and zlib CRC-32, continued from `crc`.
[[nodiscard]] std::uint32_t crc32(ByteView bytes, std::uint32_t crc = 0);

/// Test data that differs with `seed` and does not repeat at any power-of-two segment size.
[[nodiscard]] Bytes pattern_bytes(std::size_t size, std::uint64_t seed);

}  // namespace fabscope
