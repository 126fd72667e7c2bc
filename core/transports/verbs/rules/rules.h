#pragma once

#include "core/rules/judge.h"

namespace fabscope::verbs {

/// Why calls and requests are refused.
RuleSet problem_rules();
/// What completions and lost messages say.
RuleSet completion_rules();
/// Why a thread waits for ever.
RuleSet hang_rules();
/// What a hosted server that is left waiting has missed.
RuleSet server_rules();

}  // namespace fabscope::verbs
