#pragma once

#include "core/scenario/registry.h"

namespace fabscope::worker {

/// Gives the worker's registry, with the module that the arguments name. If they hold a command
/// line, it carries that out and exits. The application defines it. Throws InputError.
const Registry& start(std::span<char* const> arguments);

}  // namespace fabscope::worker
