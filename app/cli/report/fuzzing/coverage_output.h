#pragma once

// How the coverage of a user's driver is shown.

#include "app/cli/report/json.h"
#include "app/host/driver/report/coverage.h"

namespace fabscope::cli {

/// "reached 90 of 100 lines (90%), 9 of 10 functions, and 3 of their 5 error paths"
[[nodiscard]] std::string coverage_summary(std::span<const driver::FileCoverage> files);
/// For each file, the functions and error paths that no run reached.
void print_unreached(std::span<const driver::FileCoverage> files);
[[nodiscard]] JsonObject to_json(std::span<const driver::FileCoverage> files);

}  // namespace fabscope::cli
