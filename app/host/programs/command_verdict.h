#pragma once

#include "app/host/programs/call_server.h"
#include "app/host/programs/hosting.h"

namespace fabscope::host {

// What the machine's own verdict does not cover.

/// How the commands and their programs ended.
[[nodiscard]] Verdict verdict_on_ends(const Plan& plan, const Result& result,
                                      CallServer& call_server);
/// What they did past the machine, or did not get to do.
[[nodiscard]] Verdict verdict_on_reach(const Plan& plan, const Result& result,
                                       const CallServer& call_server);

}  // namespace fabscope::host
