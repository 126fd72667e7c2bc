#pragma once

// A module has fixed addresses and cannot be unloaded, so a rebuilt one takes a new process.

#include "app/gui/window_request.h"

namespace fabscope::gui {

/// Replaces this process by a worker that opens the window with the module. Throws InputError.
[[noreturn]] void restart_window(const WindowRequest& request, const ModuleFile& module);

/// Whether that is how this process began. Only the first call can tell.
[[nodiscard]] bool take_restart_mark();

}  // namespace fabscope::gui
