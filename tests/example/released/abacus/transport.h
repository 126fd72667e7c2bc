#pragma once

#include "core/scenario/registry.h"

namespace fabscope::abacus {

[[nodiscard]] Transport transport();

}  // namespace fabscope::abacus
