#pragma once

#include <algorithm>

#include "core/trace/event.h"

namespace fabscope {

[[nodiscard]] constexpr Seq operator+(Seq seq, std::uint64_t count) {
  return Seq{raw(seq) + count};
}
/// It stops at `none`.
[[nodiscard]] constexpr Seq operator-(Seq seq, std::uint64_t count) {
  return Seq{raw(seq) - std::min(raw(seq), count)};
}
inline constexpr Seq never{UINT64_MAX};

}  // namespace fabscope
