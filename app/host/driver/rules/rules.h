#pragma once

#include "core/rules/judge.h"

namespace fabscope::driver {

/// What only a module can do wrong. Their judge also adds stacks to the findings of other rules.
RuleSet rules();

}  // namespace fabscope::driver
