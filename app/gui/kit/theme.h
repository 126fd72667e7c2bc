#pragma once

#include "app/gui/kit/geometry.h"
#include "app/gui/kit/icons.h"
#include "core/rules/judge.h"
#include "replay/survey/hue.h"

namespace fabscope::gui {

using Colour = ImU32;

struct Palette {
  Colour background;
  Colour pane;
  Colour card;
  Colour line;
  Colour text;
  Colour faint;
  Colour blue;
  Colour green;
  Colour teal;
  Colour violet;
  Colour amber;
  Colour red;

  [[nodiscard]] Colour of(Severity severity) const;
  [[nodiscard]] Colour of(Kind kind) const;
  [[nodiscard]] Colour of(Hue hue) const;
};

enum class Face : std::uint8_t { plain, bold, small, mono, large };

struct Look {
  bool light = false;
  float scale = 1;

  bool operator==(const Look&) const = default;
};

/// Builds the style anew, and the fonts if the scale has changed. Not during a frame.
void apply_look(const Look& look, bool reloads_fonts);

[[nodiscard]] const Palette& paint();
/// All sizes are given in heights of the plain font, so that they follow the scale.
[[nodiscard]] float em(float count = 1);
/// The width of a line, at least one pixel.
[[nodiscard]] float stroke(float count = 1);
[[nodiscard]] ImFont* font_of(Face face);
[[nodiscard]] float height_of(Face face);

[[nodiscard]] Colour faded(Colour colour, float opacity);
/// The opaque colour that a little of `colour` on a pane gives.
[[nodiscard]] Colour tint(Colour colour, float share);

/// Each severity has a shape of its own, so that colour is not the only sign.
[[nodiscard]] std::string_view icon_of(Severity severity);
[[nodiscard]] std::string_view icon_of(ObjectType type);

}  // namespace fabscope::gui
