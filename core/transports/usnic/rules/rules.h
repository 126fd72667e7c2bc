#pragma once

#include "core/rules/judge.h"

namespace fabscope::usnic {

[[nodiscard]] RuleSet post_rules();
[[nodiscard]] RuleSet ring_rules();
[[nodiscard]] RuleSet buffer_rules();
[[nodiscard]] RuleSet wire_rules();
[[nodiscard]] RuleSet completion_rules();
[[nodiscard]] RuleSet queue_rules();
[[nodiscard]] RuleSet address_rules();
[[nodiscard]] RuleSet negotiation_rules();
[[nodiscard]] RuleSet failure_rules();
/// On what only a hosted program can come to.
[[nodiscard]] RuleSet program_rules();

}  // namespace fabscope::usnic
