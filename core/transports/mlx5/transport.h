#pragma once

#include "core/scenario/registry.h"

namespace fabscope::mlx5 {

/// It needs the `roce` transport in the same registry.
Transport transport();

}  // namespace fabscope::mlx5
