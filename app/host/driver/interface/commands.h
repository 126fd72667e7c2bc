#pragma once

#include "app/host/driver/interface/flows.h"

namespace fabscope::driver {

/// Those that the driver's macros define, those that its handlers of ioctls compare with, and last
/// one that is neither.
[[nodiscard]] std::vector<Command> learn_commands(const ir::Program& program, const Flows& flows,
                                                  std::span<const ir::Function* const> handlers);

}  // namespace fabscope::driver
