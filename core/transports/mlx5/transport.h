#pragma once

#include "core/scenario/registry.h"

namespace fabscope::mlx5 {

/// It needs the `roce` transport in the same registry.
Transport transport();

/// What scenarios can declare and call.
std::vector<Operation> operations();

}  // namespace fabscope::mlx5
