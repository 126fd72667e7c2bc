#pragma once

#include "core/rules/judge.h"

namespace fabscope::scif {

RuleSet rules();

}  // namespace fabscope::scif
