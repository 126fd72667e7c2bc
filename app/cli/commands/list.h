#pragma once

#include "core/scenario/registry.h"

namespace fabscope::cli {

/// The names that `fabscope list WHAT` prints.
[[nodiscard]] std::vector<std::string> listed_names(const Registry& registry,
                                                    std::string_view what);

}  // namespace fabscope::cli
