#pragma once

#include "app/host/driver/interface/flows.h"

namespace fabscope::driver {

/// Adds those that the driver's macros define, those that its handlers of ioctls compare with, and
/// last one that is neither; and the structures that their members point to.
void learn_commands(Interface& interface, const ir::Program& program, const Flows& flows,
                    std::span<const ir::Function* const> handlers);

}  // namespace fabscope::driver
