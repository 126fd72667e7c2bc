#pragma once

#include "app/host/driver/interface/interface.h"
#include "core/scenario/scenario.h"

namespace fabscope::driver {

/// Gives a scenario's ioctls the names of the commands with their numbers, and their members those
/// of the fields in their places. The result is for `program_like`, and cannot be run.
void use_learnt_names(Scenario& scenario, const Interface& interface);

}  // namespace fabscope::driver
