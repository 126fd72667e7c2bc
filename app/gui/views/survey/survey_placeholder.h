#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// Says why the document has no survey, or why the filter cannot be applied to it yet.
inline void draw_survey_placeholder(const Document& document, const Box& box) {
  std::string_view text = "Reading the whole trace…";
  if (document.can_grow()) text = "This covers the whole run, so it appears when that has ended.";
  if (document.verdict() != nullptr)
    text = "The trace cannot be surveyed. See the verdict's details.";
  if (document.survey()) text = "Applying the filter to the whole trace…";
  draw_placeholder(box, text);
}

}  // namespace fabscope::gui
