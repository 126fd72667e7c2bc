#pragma once

#include "app/host/programs/call_server.h"
#include "app/host/programs/hosting.h"

namespace fabscope::host {

/// What became of the commands and their programs, which the machine's own verdict does not cover.
[[nodiscard]] Verdict verdict_on_commands(const Plan& plan, const Result& result,
                                          CallServer& call_server);

}  // namespace fabscope::host
