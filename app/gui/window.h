#pragma once

#include "app/gui/window_request.h"

namespace fabscope::gui {

/// Returns when the window is closed, or its screenshot is saved. Throws InputError.
void open_window(const Registry& registry, const WindowRequest& request);

}  // namespace fabscope::gui
