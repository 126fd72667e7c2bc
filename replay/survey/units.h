#pragma once

// Quantities, short enough to take in at a glance.

#include <string>

#include "core/trace/event.h"

namespace fabscope {

/// "14.5 µs", "1 h 12 min": to within `resolution`, or without one to about three digits.
[[nodiscard]] std::string short_time(Time time, Time resolution = {});
/// "64 KiB".
[[nodiscard]] std::string short_size(std::uint64_t bytes);
/// "10,000,000".
[[nodiscard]] std::string grouped(std::uint64_t count);

/// The least of 1, 2, 5, 10, 20 … that is at least `least`.
[[nodiscard]] std::int64_t round_step(double least);
/// The same for a time axis, on which minutes and hours have steps of their own.
[[nodiscard]] Time round_time_step(double least_ns);

}  // namespace fabscope
