#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// Cuts the place for a bar, and a gap, off the top of the box.
[[nodiscard]] Box cut_verdict_bar(Box& box);

/// The verdict and its first reason in one line, with a button for all of them. A click on a
/// failure goes to its event in `document`, which may be null.
void draw_verdict_bar(UiHost& ui, Box bar, const StatedVerdict& stated, Document* document);
/// The same, or else why there is none yet.
void draw_verdict_bar(const PaneContext& context, Box bar);

/// For what puts every verdict on the screen in doubt.
void draw_warning_bar(Box bar, std::string_view text);

}  // namespace fabscope::gui
