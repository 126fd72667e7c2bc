#pragma once

#include "core/scenario/registry.h"

namespace fabscope::btl {

Transport transport();

}  // namespace fabscope::btl
