#pragma once

#include "app/host/driver/interface/interface.h"

namespace fabscope::driver {

/// Lets `make_target` make the target that writes programs for the module that has been loaded.
void offer_module_target(Interface interface);

}  // namespace fabscope::driver
