#pragma once

#include "app/gui/model/document.h"

namespace fabscope::gui {

/// Starts a job that writes the format which `export` takes the extension for, or else copies the
/// capture with its bookmarks. A live run is first run to its end. Either throws InputError.
void save_as(Document& document, const std::filesystem::path& path, Overwrite overwrite);

/// "STEM.END" in the folder, or else "STEM-2.END" and so on.
[[nodiscard]] std::filesystem::path unused_name(const std::filesystem::path& folder,
                                                const std::string& stem, const std::string& ending);

inline constexpr std::string_view picture_ending = ".png";

/// Starts a job that exports what the filter lists, within the measured range if there is one. A
/// live run stays where it is. Either throws InputError.
void export_selection(Document& document, const std::filesystem::path& path, Overwrite overwrite);

}  // namespace fabscope::gui
