#pragma once

// libFuzzer clears and reads every coverage counter around each run, which for the whole program
// takes far longer than decoding a message. So the linker diverts their registration to here, and
// libFuzzer is told of them later. Where it does not, these functions do nothing.

#include <cstdint>
#include <span>

namespace fabscope::worker {

void watch_all_counters();
/// Those of code that was loaded later, with an address and flags for each in `places`.
void watch_counters_of(std::span<std::uint8_t> counters, const std::uintptr_t* places);
/// Forgets what has been executed so far.
void clear_counters();
/// Only those near code that has been executed since `clear_counters`. Call it again for more.
void watch_touched_counters();

}  // namespace fabscope::worker
