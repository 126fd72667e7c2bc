#pragma once

#include "core/scenario/operation.h"

namespace fabscope {

/// Just before the end of a lap of a ring whose size is a power of two, or of 16, 24 or 32 bits.
inline constexpr auto ages_before_wrap = std::to_array<std::uint64_t>(
    {30, 62, 63, 126, 127, 254, 510, 0xfe00, 0xfffd, 0xff'fffd, 0xffff'fffd});

/// For a declaration: where its counters start, as if it had long been in use.
constexpr Argument age_argument(std::string_view summary) {
  return {.name = "age", .summary = summary, .fallback = 0, .notable = ages_before_wrap};
}

}  // namespace fabscope
