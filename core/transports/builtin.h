#pragma once

#include "core/scenario/registry.h"

namespace fabscope {

/// The core, and then every transport that Fabscope ships.
std::vector<Transport> builtin_transports();

FuzzTarget whole_machine_target();

}  // namespace fabscope
