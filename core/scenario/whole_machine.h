#pragma once

#include "core/scenario/registry.h"

namespace fabscope {

/// The fuzz target that belongs to no one transport, since it uses them all.
FuzzTarget whole_machine_target();

}  // namespace fabscope
