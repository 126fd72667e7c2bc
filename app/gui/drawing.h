#pragma once

// Small pieces that the panes share. Text from a trace goes through these, never through one of
// ImGui's format strings or labels.

#include "app/gui/theme.h"

namespace fabscope::gui {

struct Point {
  float x = 0;
  float y = 0;

  Point() = default;
  Point(float across, float down) : x(across), y(down) {}
  Point(ImVec2 vector) : x(vector.x), y(vector.y) {}
  operator ImVec2() const { return {x, y}; }

  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(float factor) const { return {x * factor, y * factor}; }
};

struct Box {
  Point corner;
  Point size;

  [[nodiscard]] Point end() const { return corner + size; }
  [[nodiscard]] Point centre() const { return corner + size * 0.5F; }
  [[nodiscard]] bool visible() const { return ImGui::IsRectVisible(corner, end()); }
  [[nodiscard]] bool hovered() const {
    return ImGui::IsWindowHovered() && ImGui::IsMouseHoveringRect(corner, end());
  }
  [[nodiscard]] bool clicked() const {
    return hovered() && ImGui::IsMouseClicked(ImGuiMouseButton_Left);
  }
};

[[nodiscard]] constexpr float as_float(auto count) { return static_cast<float>(count); }

/// Takes up room in the layout, for drawing into.
Box reserve(Point size);
/// Scrolls to what was last reserved, once for each `moment`, so that the user can scroll away.
void scroll_here_once(const Box& box, std::uint64_t moment);
[[nodiscard]] float available_width();
[[nodiscard]] float text_width(std::string_view text);
/// As much of the end of an object's path as fits, since that says most.
[[nodiscard]] std::string_view fit_path(std::string_view path, float width);

void show(std::string_view text, ImU32 tint = colour::text);
void show_wrapped(std::string_view text, ImU32 tint = colour::text);
/// A message of several lines, in which columns have to line up.
void show_lines(std::string_view text, ImU32 tint);
void show_heading(std::string_view text);
void show_tooltip(std::string_view text);

enum class Align : std::uint8_t { left, centre, right };

/// One line, centred vertically in the box, and shortened with dots if it does not fit.
void draw_text(const Box& box, std::string_view text, ImU32 tint = colour::text,
               Align align = Align::left);
/// A rounded box tinted with `accent`, with a bright edge if it is lit.
void draw_card(const Box& box, ImU32 accent, bool lit);
void draw_arrow(Point from, Point to, ImU32 tint, float thickness = 1.5F);
/// A shape for each severity, so that colour is not the only sign.
void draw_severity(Point centre, Severity severity);

}  // namespace fabscope::gui
