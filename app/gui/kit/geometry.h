#pragma once

#include <imgui.h>

#include <algorithm>
#include <cmath>

namespace fabscope::gui {

[[nodiscard]] constexpr float as_float(auto count) { return static_cast<float>(count); }
/// Rounded down, and 0 for less than that.
[[nodiscard]] constexpr std::size_t as_count(float value) {
  return value > 0 ? static_cast<std::size_t>(value) : 0;
}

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
  [[nodiscard]] float length() const { return std::hypot(x, y); }
  [[nodiscard]] Point direction() const { return *this * (1 / std::max(length(), 0.001F)); }
  /// A quarter turn clockwise.
  [[nodiscard]] Point turned() const { return {-y, x}; }
};

/// A rectangle on the screen. Layouts are made by cutting strips off one, so nothing can overlap.
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  static Box at(Point corner, Point size) {
    return {corner.x, corner.y, corner.x + size.x, corner.y + size.y};
  }
  static Box around(Point centre, Point size) { return at(centre - size * 0.5F, size); }

  [[nodiscard]] float width() const { return right - left; }
  [[nodiscard]] float height() const { return bottom - top; }
  [[nodiscard]] Point corner() const { return {left, top}; }
  [[nodiscard]] Point end() const { return {right, bottom}; }
  [[nodiscard]] Point size() const { return end() - corner(); }
  [[nodiscard]] Point centre() const { return (corner() + end()) * 0.5F; }
  [[nodiscard]] bool is_empty() const { return right <= left || bottom <= top; }
  [[nodiscard]] bool contains(Point it) const {
    return it.x >= left && it.x < right && it.y >= top && it.y < bottom;
  }

  [[nodiscard]] Box inset(float x, float y) const {
    x = std::min(x, width() / 2);
    y = std::min(y, height() / 2);
    return {left + x, top + y, right - x, bottom - y};
  }
  [[nodiscard]] Box within(const Box& other) const {
    return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
            std::min(bottom, other.bottom)};
  }
  /// The part between two shares of its width.
  [[nodiscard]] Box part(float from, float to) const {
    return {left + width() * from, top, left + width() * to, bottom};
  }
  /// One of `count` equal parts, side by side.
  [[nodiscard]] Box column(std::size_t index, std::size_t count) const {
    return part(as_float(index) / as_float(count), as_float(index + 1) / as_float(count));
  }

  Box cut_left(float size) {
    const Box strip{left, top, std::min(right, left + std::max(0.0F, std::round(size))), bottom};
    left = strip.right;
    return strip;
  }
  Box cut_right(float size) {
    const Box strip{std::max(left, right - std::max(0.0F, std::round(size))), top, right, bottom};
    right = strip.left;
    return strip;
  }
  Box cut_top(float size) {
    const Box strip{left, top, right, std::min(bottom, top + std::max(0.0F, std::round(size)))};
    top = strip.bottom;
    return strip;
  }
  Box cut_bottom(float size) {
    const Box strip{left, std::max(top, bottom - std::max(0.0F, std::round(size))), right, bottom};
    bottom = strip.top;
    return strip;
  }
};

}  // namespace fabscope::gui
