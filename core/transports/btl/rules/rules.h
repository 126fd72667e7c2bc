#pragma once

#include "core/rules/judge.h"

namespace fabscope::btl {

RuleSet setup_rules();
RuleSet caller_rules();
RuleSet fifo_rules();
RuleSet message_rules();
RuleSet pool_rules();
RuleSet put_rules();

}  // namespace fabscope::btl
