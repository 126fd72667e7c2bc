#pragma once

#include "core/scenario/registry.h"

namespace fabscope::scif {

Transport transport();

}  // namespace fabscope::scif
