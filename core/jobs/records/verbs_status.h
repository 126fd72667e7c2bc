#pragma once

// The statuses of a verbs completion, and the words that libraries and the kernel have for them.

#include <cstdint>
#include <optional>
#include <string>

namespace fabscope::jobs {

namespace verbs {
inline constexpr std::uint64_t local_protection = 4;
inline constexpr std::uint64_t flushed = 5;
}  // namespace verbs

/// From its number, its constant or any of its texts, in any case.
[[nodiscard]] std::optional<std::uint64_t> parse_status(std::string_view text);
/// "transport retry counter exceeded (status 12)".
[[nodiscard]] std::string describe_status(std::uint64_t status);
/// A form's pattern for the constants, and for those texts that can mean nothing else.
[[nodiscard]] std::string status_pattern();

}  // namespace fabscope::jobs
