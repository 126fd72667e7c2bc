#pragma once

#include "app/gui/model/document.h"

namespace fabscope::gui {

/// Starts a job that writes the format which `export` takes the extension for, or else copies the
/// capture with its bookmarks. A live run is first run to its end. Either throws InputError.
void save_as(Document& document, const std::filesystem::path& path, Overwrite overwrite);

}  // namespace fabscope::gui
