#pragma once

#include "core/scenario/registry.h"

namespace fabscope::roce {

Transport transport();

}  // namespace fabscope::roce
