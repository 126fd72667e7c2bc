#pragma once

#include "core/rules/judge.h"

namespace fabscope::scif {

[[nodiscard]] RuleSet ring_rules();
[[nodiscard]] RuleSet message_rules();
[[nodiscard]] RuleSet reply_rules();
[[nodiscard]] RuleSet endpoint_rules();
[[nodiscard]] RuleSet call_rules();
[[nodiscard]] RuleSet result_rules();
[[nodiscard]] RuleSet window_rules();
[[nodiscard]] RuleSet transfer_rules();
[[nodiscard]] RuleSet node_rules();
[[nodiscard]] RuleSet logged_rules();
/// On the misuse that only a hosted program can commit.
[[nodiscard]] RuleSet program_rules();
[[nodiscard]] RuleSet source_rules();

}  // namespace fabscope::scif
