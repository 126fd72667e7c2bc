#pragma once

#include "core/scenario/registry.h"

namespace fabscope::nvp2p {

Transport transport();

}  // namespace fabscope::nvp2p
