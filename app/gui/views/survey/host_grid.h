#pragma once

#include "app/gui/pane_context.h"
#include "replay/survey/host_matrix.h"

namespace fabscope::gui {

/// How wide the matrix would like to be at that height.
[[nodiscard]] float host_grid_width(const HostMatrix& matrix, float height);
/// As many of the sickest hosts as fit.
void draw_host_grid(const PaneContext& context, const HostMatrix& matrix, Box box);

}  // namespace fabscope::gui
