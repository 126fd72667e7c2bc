#pragma once

#include <cstdint>
#include <span>

namespace fabscope::gui {

/// The font files that the build has embedded.
struct FontData {
  std::span<const std::uint8_t> plain;
  std::span<const std::uint8_t> bold;
  std::span<const std::uint8_t> mono;
  std::span<const std::uint8_t> icons;

  static FontData embedded();
};

}  // namespace fabscope::gui
