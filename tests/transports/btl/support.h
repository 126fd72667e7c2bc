#pragma once

#include "tests/support/trace.h"

namespace fabscope::test {

/// Nodes `a` and `b` with a `bridge`, and a thread `app` that runs the lines, which are separated
/// by semicolons. `mca` gives the parameters; `rest` follows at the top level.
std::string on_bare_bridge(std::string_view lines, std::string_view mca = "",
                           std::string_view rest = "");
/// The same, after an init of `left` and `right` that poll.
std::string on_bridge(std::string_view lines, std::string_view mca = "",
                      std::string_view rest = "");

/// The results of the calls with that name, in order.
std::vector<std::int64_t> results_of(const Trace& trace, std::string_view operation);

}  // namespace fabscope::test
