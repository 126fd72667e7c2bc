#pragma once

// Every call that differs between Dear ImGui 1.86 and 1.92, and those to its back ends, whose
// headers each distribution puts elsewhere.

#include <cstdint>
#include <span>

#include "app/gui/kit/geometry.h"

struct GLFWwindow;

namespace fabscope::gui {

/// One thing that the user did, in GLFW's terms.
struct Input {
  enum class Type : std::uint8_t { move, button, wheel, key, character };

  Type type = Type::move;
  int code = 0;  ///< Of the button, key or character.
  int action = 0;
  int modifiers = 0;
  Point amount;  ///< The pointer's place, or the wheel's turn.
};

void start_back_ends(GLFWwindow* window);
void stop_back_ends();

/// Starts ImGui's frame with these inputs, and with no others that its back end could poll.
void start_frame(GLFWwindow* window, std::span<const Input> inputs);
void finish_frame();

/// After the atlas has been filled anew.
void upload_fonts();
/// Keeps a text font's private glyphs from hiding the icons.
void leave_to_icons(ImFontConfig& config);
void push_font(ImFont* font, float height);
/// Right after `InputTextMultiline`, how far its text is scrolled.
[[nodiscard]] Point scroll_of_last_editor();
void colour_text_cursor(ImU32 colour);
void outline(ImDrawList& canvas, const Box& box, ImU32 colour, float rounding, float thickness);

}  // namespace fabscope::gui
