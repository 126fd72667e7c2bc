#pragma once

// Ends a process that hangs. It counts processor time, so a busy or suspended machine is no hang.

#include <chrono>
#include <string_view>

namespace fabscope {

/// The line on standard error before the process aborts.
inline constexpr std::string_view hang_mark = "FABSCOPE HANG";
/// Ten times the longest generated run, under the sanitizers.
inline constexpr std::chrono::seconds usual_hang_limit{3};

/// Without this, the calls below have no effect. A child process has to call it again.
void watch_for_hangs();
void expect_progress_within(std::chrono::seconds limit);
void expect_no_progress();

}  // namespace fabscope
