#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

[[nodiscard]] constexpr std::uint64_t read_big_endian(ByteView bytes) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes) value = value << 8U | byte;
  return value;
}

[[nodiscard]] constexpr std::uint64_t read_little_endian(ByteView bytes) {
  std::uint64_t value = 0;
  for (std::size_t index = bytes.size(); index-- > 0;) value = value << 8U | bytes[index];
  return value;
}

constexpr void write_big_endian(MutableBytes bytes, std::uint64_t value) {
  for (std::size_t index = bytes.size(); index-- > 0; value >>= 8U)
    bytes[index] = static_cast<std::uint8_t>(value);
}

constexpr void write_little_endian(MutableBytes bytes, std::uint64_t value) {
  for (std::uint8_t& byte : bytes) {
    byte = static_cast<std::uint8_t>(value);
    value >>= 8U;
  }
}

[[nodiscard]] inline ByteView as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

[[nodiscard]] inline std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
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
