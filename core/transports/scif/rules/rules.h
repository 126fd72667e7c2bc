#pragma once

#include "core/rules/judge.h"

namespace fabscope::scif {

RuleSet rules();
RuleSet source_rules();

}  // namespace fabscope::scif
