#pragma once

#include "app/host/driver/interface/interface.h"
#include "app/host/driver/interface/ir.h"

namespace fabscope::driver {

/// From all of a driver's sources, each as `translate_with_probes` gives it.
[[nodiscard]] Interface learn_interface(const ir::Program& program);

}  // namespace fabscope::driver
