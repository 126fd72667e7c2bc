#pragma once

// The rules that hold for every transport.

#include "core/rules/judge.h"

namespace fabscope {

RuleSet object_rules();
RuleSet ring_rules();
RuleSet memory_rules();
RuleSet mapping_rules();
RuleSet callback_rules();
RuleSet lock_rules();
RuleSet stall_rules();
RuleSet trace_rules();
RuleSet program_rules();

}  // namespace fabscope
