#pragma once

#include "core/rules/judge.h"

namespace fabscope::nvp2p {

// On the provider.
RuleSet table_rules();
RuleSet extent_rules();
RuleSet lifetime_rules();
RuleSet failure_rules();
// On its clients.
RuleSet call_rules();
RuleSet pointer_rules();
/// On what only the probes of a real machine show.
RuleSet probe_rules();

/// One of `pointer_rules`, which `probe_rules` apply in their own way.
extern const Rule wrong_peer;

}  // namespace fabscope::nvp2p
