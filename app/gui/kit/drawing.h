#pragma once

// Text and shapes. Text from a trace goes through these, never through one of ImGui's format
// strings or labels.

#include "app/gui/kit/theme.h"

namespace fabscope::gui {

/// What the pieces of one frame tell each other and the window. Like ImGui's context, there is one.
struct Frame {
  /// Something that can be read on the screen.
  struct Label {
    Box box;
    int layer = 0;
    std::string text;
  };

  std::string key;  ///< Pressed since the last frame, as the help sheet names keys.
  std::string tooltip;
  bool is_typing = false;
  bool wants_another = false;
  int frames_without_input = 0;  ///< A field needs a few to take the focus.
  int layer = 0;                 ///< 0 for the panes, and more for what lies over them.
  bool on_top = false;
  Box shield;  ///< Drawn on top in the last frame, so nothing below it is hovered.
  Box next_shield;
  std::vector<Box> views;                    ///< Where they were drawn, for a picture of them.
  std::optional<std::vector<Label>> labels;  ///< Kept only for a transcript.
};

[[nodiscard]] Frame& frame();
[[nodiscard]] ImDrawList& canvas();

/// Limits drawing and hovering to a box.
class Clip : Immovable {
 public:
  explicit Clip(const Box& box) { canvas().PushClipRect(box.corner(), box.end(), true); }
  ~Clip() override { canvas().PopClipRect(); }
};

/// Draws over all windows.
class OnTop : Immovable {
 public:
  OnTop();
  ~OnTop() override;
};

[[nodiscard]] Point pointer();
[[nodiscard]] bool is_visible(const Box& box);
[[nodiscard]] bool is_hovered(const Box& box);
[[nodiscard]] bool is_clicked(const Box& box);
[[nodiscard]] bool is_right_clicked(const Box& box);
/// The turn of the wheel over the box, upwards.
[[nodiscard]] float wheel_over(const Box& box);
/// Shown once the pointer has rested on the box.
void offer_tooltip(const Box& box, std::string_view text);
/// Gives what is drawn without words a name in the transcript.
void name_shape(const Box& box, std::string_view name);

enum class Align : std::uint8_t { left, centre, right };

struct Ink {
  Colour colour = paint().text;
  Face face = Face::plain;
  Align align = Align::left;
};

/// For what is said beside the main thing.
[[nodiscard]] inline Ink caption_ink(Align align = Align::left) {
  return {paint().faint, Face::small, align};
}

/// Cuts a place and a gap beside it off the box's left, or its right if so aligned.
Box cut_place(Box& box, Align align, float width, float gap = 0);

[[nodiscard]] float text_width(std::string_view text, Face face = Face::plain);
/// One line, centred vertically, and shortened with dots if it does not fit. Returns its width.
float draw_text(const Box& box, std::string_view text, const Ink& ink = {});
/// The same, cutting what it takes and a gap off the box's left, or its right if so aligned.
Box put_text(Box& box, std::string_view text, const Ink& ink = {});
/// As much of the end of an object's path as fits, since that says most.
[[nodiscard]] std::string_view fit_path(std::string_view path, float width,
                                        Face face = Face::plain);

[[nodiscard]] float line_height(Face face = Face::plain);
/// Broken at spaces where that is possible.
[[nodiscard]] std::vector<std::string_view> wrap(std::string_view text, float width, Face face);
[[nodiscard]] float wrapped_height(std::string_view text, float width, Face face = Face::plain);
/// As many lines as fit.
void draw_wrapped(Box box, std::string_view text, const Ink& ink = {});
/// In the middle of a pane that has nothing to show.
void draw_placeholder(const Box& box, std::string_view text);

void fill(const Box& box, Colour colour, float rounding = 0);
void draw_border(const Box& box, Colour colour, float thickness = 1);
/// A rounded box tinted with `accent`.
void draw_card(const Box& box, Colour accent, float strength = 0.2F);
/// Stripes, for what is gone or wrong.
void draw_hatch(const Box& box, Colour colour);
/// A word on a card, cut off the box as by `put_text`.
Box put_pill(Box& box, std::string_view text, Colour accent, Align align = Align::left);

struct Pen {
  Colour colour = paint().line;
  float thickness = 1;
  bool dashed = false;
};

void draw_line(Point from, Point to, const Pen& pen);
void draw_arrowhead(Point tip, Point direction, Colour colour);
void draw_arrow(Point from, Point to, const Pen& pen);
void draw_cross(Point centre, Colour colour);
/// An icon alone, centred on the point.
void draw_icon(Point centre, std::string_view glyph, Colour colour, Face face = Face::plain);
/// The same, in a place that it cuts off the box's left. `width` is in heights of the font.
void put_icon(Box& box, float width, std::string_view glyph, Colour colour,
              Face face = Face::plain);

}  // namespace fabscope::gui
