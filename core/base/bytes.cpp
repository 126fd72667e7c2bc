#include "core/base/bytes.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/input_error.h"

namespace fabscope {

std::string to_hex(ByteView bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

Bytes from_hex(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n:,=-";
  Bytes bytes;
  for (std::size_t at = text.find_first_not_of(separators); at < text.size();
       at = text.find_first_not_of(separators, at)) {
    std::string_view group = text.substr(at, text.find_first_of(separators, at) - at);
    at += group.size();
    // The offset that starts a row of a kernel's dump.
    if (group.size() == 8 && text.substr(at).starts_with(": ")) continue;
    const std::string_view written = group;
    if (group.starts_with("0x") || group.starts_with("0X")) group.remove_prefix(2);
    if (group.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos)
      throw InputError("'{}' is not hexadecimal", written);
    if (group.size() % 2 != 0) throw InputError("'{}' has an odd number of hex digits", written);
    for (; !group.empty(); group.remove_prefix(2)) {
      const std::string_view digits = group.substr(0, 2);
      std::from_chars(digits.begin(), digits.end(), bytes.emplace_back(), 16);
    }
  }
  return bytes;
}

std::uint32_t crc32(ByteView bytes, std::uint32_t crc) {
  // libdeflate takes a null pointer as a request for the initial value.
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

Bytes pattern_bytes(std::size_t size, std::uint64_t seed) {
  static constexpr std::size_t period = 251;
  static constexpr auto ramp = [] {
    std::array<std::uint8_t, 2 * period> values{};
    for (std::size_t index = 0; index < values.size(); ++index)
      values[index] = static_cast<std::uint8_t>(index % period);
    return values;
  }();
  Bytes bytes(size);
  for (std::size_t at = 0; at < size; at += period)
    std::copy_n(&ramp[seed % period], std::min(period, size - at), &bytes[at]);
  return bytes;
}

}  // namespace fabscope
