#pragma once

#include "core/rules/judge.h"

namespace fabscope::usnic {

/// On posts, rings, frames, completions and addresses.
[[nodiscard]] RuleSet endpoint_rules();
[[nodiscard]] RuleSet negotiation_rules();
/// On what only a hosted program can come to.
[[nodiscard]] RuleSet program_rules();

}  // namespace fabscope::usnic
