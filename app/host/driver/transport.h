#pragma once

#include "core/scenario/registry.h"

namespace fabscope::driver {

/// The built-in transports and `driver`, whose operations run the module that has been loaded. Its
/// scenarios parse, and its rules judge captures, also where none is.
std::vector<Transport> all_transports(const std::vector<Transport>& added = {});

/// Makes the module's code part of this process, and names it in the registry. Throws InputError.
void load_module(const std::string& path, Registry& registry);

}  // namespace fabscope::driver
