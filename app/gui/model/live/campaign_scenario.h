#pragma once

// A scenario as the window has it, which `fuzz` can be given only as a name or a file.

#include "replay/run/record.h"

namespace fabscope::gui {

/// Its name and its settings.
[[nodiscard]] std::string campaign_label(const RunConfig& config);

/// The target for `fuzz`. If it has settings, or its text is not that of its file, it is first
/// written to the campaign's folder with those in place. Throws InputError.
[[nodiscard]] std::string campaign_target(const RunConfig& config, const Registry& registry,
                                          const std::filesystem::path& folder);

}  // namespace fabscope::gui
