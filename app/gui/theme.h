#pragma once

#include <imgui.h>

#include "core/rules/judge.h"

namespace fabscope::gui {

namespace colour {
inline constexpr ImU32 background = IM_COL32(20, 23, 28, 255);
inline constexpr ImU32 pane = IM_COL32(27, 31, 38, 255);
inline constexpr ImU32 card = IM_COL32(36, 41, 51, 255);
inline constexpr ImU32 line = IM_COL32(62, 70, 85, 255);
inline constexpr ImU32 text = IM_COL32(222, 227, 235, 255);
inline constexpr ImU32 faint = IM_COL32(143, 153, 170, 255);
inline constexpr ImU32 lit = IM_COL32(255, 255, 255, 255);
inline constexpr ImU32 blue = IM_COL32(97, 165, 250, 255);
inline constexpr ImU32 green = IM_COL32(94, 206, 150, 255);
inline constexpr ImU32 amber = IM_COL32(240, 184, 84, 255);
inline constexpr ImU32 red = IM_COL32(246, 114, 114, 255);
inline constexpr ImU32 violet = IM_COL32(184, 150, 250, 255);
inline constexpr ImU32 teal = IM_COL32(84, 204, 218, 255);

[[nodiscard]] constexpr ImU32 faded(ImU32 solid, unsigned alpha = 60) {
  return (solid & ~IM_COL32_A_MASK) | alpha << IM_COL32_A_SHIFT;
}
[[nodiscard]] ImU32 of(Severity severity);
[[nodiscard]] ImU32 of(Kind kind);
}  // namespace colour

/// Loads the fonts and sets the style, for a monitor with that scale.
void apply_theme(float scale);

/// Uses the fixed-width font within a scope.
class Monospace : Pinned {
 public:
  Monospace() { ImGui::PushFont(ImGui::GetIO().Fonts->Fonts.back()); }
  ~Monospace() override { ImGui::PopFont(); }
};

/// The font's height, the unit of every size.
[[nodiscard]] inline float em(float count = 1) { return count * ImGui::GetFontSize(); }

}  // namespace fabscope::gui
