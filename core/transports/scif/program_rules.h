#pragma once

#include "core/rules/judge.h"

namespace fabscope::scif {

/// On the misuse that only a hosted program can commit.
[[nodiscard]] RuleSet program_rules();

}  // namespace fabscope::scif
