#pragma once

// For work that has to end in good order when the user interrupts it.

#include <cstdint>

namespace fabscope {

/// What becomes of a read or a wait that the signal interrupts.
enum class SystemCalls : std::uint8_t { end, go_on };

/// From now on SIGINT, SIGTERM and SIGHUP are only noted.
void catch_interruptions(SystemCalls calls = SystemCalls::end);
/// The signal that has come since, or 0.
[[nodiscard]] int interrupting_signal();
[[nodiscard]] inline bool was_interrupted() { return interrupting_signal() != 0; }

}  // namespace fabscope
