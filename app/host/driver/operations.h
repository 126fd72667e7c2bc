#pragma once

#include "core/scenario/operation.h"

namespace fabscope::driver {

std::vector<Operation> operations();

}  // namespace fabscope::driver
