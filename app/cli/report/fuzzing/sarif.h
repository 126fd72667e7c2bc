#pragma once

#include <list>

#include "app/cli/report/fuzzing/searched_module.h"

namespace fabscope::cli {

/// A log in SARIF 2.1.0, with a result for each finding. `cases` give its verdict.
[[nodiscard]] std::string sarif_text(const std::list<SearchedModule>& modules,
                                     std::span<const TestCase> cases, const Registry& registry,
                                     bool has_baseline);

}  // namespace fabscope::cli
