#pragma once

#include "core/scenario/operation.h"

namespace fabscope::mlx5 {

/// What scenarios can declare and call.
std::vector<Operation> operations();

}  // namespace fabscope::mlx5
