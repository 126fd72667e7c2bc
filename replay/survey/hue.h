#pragma once

#include "core/rules/verdict.h"

namespace fabscope {

/// The colours that the window and the HTML report have in common.
enum class Hue : std::uint8_t { faint, blue, green, teal, violet, amber, red };

[[nodiscard]] constexpr Hue hue_of(Severity severity) {
  return std::array{Hue::blue, Hue::amber, Hue::red}[raw(severity)];
}

[[nodiscard]] constexpr Hue hue_of(Answer answer) {
  return std::array{Hue::green, Hue::red, Hue::amber}[raw(answer)];
}

}  // namespace fabscope
