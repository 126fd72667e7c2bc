#pragma once

#include "core/scenario/registry.h"

namespace fabscope::usnic {

[[nodiscard]] Transport transport();

}  // namespace fabscope::usnic
