#pragma once

#include "core/scenario/registry.h"

namespace fabscope {

/// Every transport that Fabscope ships.
std::vector<Transport> builtin_transports();

}  // namespace fabscope
