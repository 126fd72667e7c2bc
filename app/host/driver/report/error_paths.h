#pragma once

#include "app/host/driver/report/coverage.h"

namespace fabscope::driver {

/// Whether the code at each line and column of a function was reached.
using ReachedPlaces = std::map<std::pair<unsigned, unsigned>, bool>;

/// They are known by their text, as kernel code is written: `return -ENOMEM`, `goto fail`.
[[nodiscard]] std::vector<FileCoverage::ErrorPath> error_paths_of(const std::string& function,
                                                                  const ReachedPlaces& places,
                                                                  const SourceFile& file);

}  // namespace fabscope::driver
