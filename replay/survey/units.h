#pragma once

// Quantities, short enough to take in at a glance.

#include <string>

#include "core/trace/event.h"

namespace fabscope {

/// "14.5 µs", "1 h 12 min": to within `resolution`, or without one to about three digits.
[[nodiscard]] std::string short_time(Time time, Time resolution = {});
/// Writes a column of times in one unit, with as many decimals as it takes to tell them apart.
class TimeFormat {
 public:
  explicit TimeFormat(std::span<const Time> times);

  [[nodiscard]] std::string_view unit_name() const { return unit_name_; }
  [[nodiscard]] std::string number_of(Time time) const;

 private:
  Time unit_;
  std::string_view unit_name_;
  Time last_digit_{1};
};

/// "64 KiB".
[[nodiscard]] std::string short_size(std::uint64_t bytes);
/// Three digits, in the largest of the units that fits. Each is a thousand times the one before.
[[nodiscard]] std::string in_units(double value, std::initializer_list<std::string_view> units);
/// "5.24 µs", rounded to three digits.
[[nodiscard]] std::string rough_time(Time time);
/// "8.25 Gbit/s".
[[nodiscard]] std::string short_rate(double bits_per_second);
[[nodiscard]] double bit_rate(std::uint64_t bytes, std::chrono::duration<double> time);
/// "10,000,000".
[[nodiscard]] std::string grouped(std::uint64_t count);

/// The least of 1, 2, 5, 10, 20 … that is at least `least`.
[[nodiscard]] std::int64_t round_step(double least);
/// The same for a time axis, on which minutes and hours have steps of their own.
[[nodiscard]] Time round_time_step(double least_ns);

}  // namespace fabscope
