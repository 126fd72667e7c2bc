#pragma once

#include <cstdint>

namespace fabscope {

/// The colours that the window and the HTML report have in common.
enum class Hue : std::uint8_t { faint, blue, green, teal, violet, amber, red };

}  // namespace fabscope
