#pragma once

#include <string>
#include <string_view>

namespace fabscope::driver {

/// AddressSanitizer's calls do not say which accesses are volatile or atomic, or which stores only
/// fill a new variable with the pattern. This adds calls that do to a unit of LLVM's text, before
/// it is instrumented.
[[nodiscard]] std::string with_access_marks(std::string_view unit);

}  // namespace fabscope::driver
