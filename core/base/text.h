#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope {

/// A format of fmt, checked when it is compiled. It takes at least one argument, so that an
/// overload for plain text gets every call that has none.
template <class... Args>
  requires(sizeof...(Args) > 0)
using FormatString = fmt::format_string<Args...>;

/// Decimal or 0x hexadecimal, optionally signed or in KiB, MiB or GiB. Negatives wrap to 64 bits.
[[nodiscard]] std::optional<std::uint64_t> parse_number(std::string_view text);

/// A number with one of the units ns, us, ms and s, such as "5.12ms".
[[nodiscard]] std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);

/// The exact value in the largest unit that fits; `parse_duration` reads it back.
[[nodiscard]] std::string format_duration(std::chrono::nanoseconds duration);

[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// "1 packet", "2 packets".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

/// "; did you mean 'x'?" for the candidate nearest to `word`, or nothing if none is near.
[[nodiscard]] std::string suggestion(std::string_view word,
                                     std::span<const std::string_view> candidates);

/// Valid UTF-8 without control characters, so that text from a file cannot drive a terminal.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace fabscope
