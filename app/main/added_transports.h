#pragma once

#include "core/scenario/registry.h"

namespace fabscope {

/// Those of another project, beside Fabscope's own. CMake's `fabscope_program` defines it.
[[nodiscard]] std::vector<Transport> added_transports();

}  // namespace fabscope
