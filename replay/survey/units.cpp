#include "replay/survey/units.h"

#include <fmt/core.h>

#include <algorithm>

namespace fabscope {
namespace {

using namespace std::chrono_literals;

constexpr auto time_units =
    std::to_array<std::pair<Time, std::string_view>>({{1s, "s"}, {1ms, "ms"}, {1us, "µs"}});

/// In that unit, exactly, down to the digit that `resolution` still reaches.
std::string decimal_in(Time time, Time unit, Time resolution) {
  std::string text = std::to_string(time / unit) + '.';
  for (Time digit = unit / 10; digit > 0ns && digit * 10 > resolution; digit /= 10)
    text += std::to_string(time / digit % 10);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

std::string short_time(Time time, Time resolution) {
  if (time < 0ns) return "-" + short_time(-time, resolution);
  if (resolution == 0ns) resolution = time / 100;
  if (time >= 1min) {
    const bool in_hours = time >= 1h;
    const Time rest = in_hours ? time % 1h : time % 1min;
    std::string whole =
        in_hours ? fmt::format("{} h", time / 1h) : fmt::format("{} min", time / 1min);
    if (rest < std::max(resolution, 1ns)) return whole;
    return whole + ' ' + short_time(rest - rest % (resolution > 1s ? 1s : 1ns), resolution);
  }
  for (const auto& [unit, name] : time_units)
    if (time >= unit) return fmt::format("{} {}", decimal_in(time, unit, resolution), name);
  return time == 0ns ? "0" : fmt::format("{} ns", time.count());
}

TimeFormat::TimeFormat(std::span<const Time> times) {
  const Time largest = times.empty() ? 0ns : std::ranges::max(times);
  std::tie(unit_, unit_name_) = *std::find_if(time_units.begin(), time_units.end() - 1,
                                              [&](const auto& it) { return largest >= it.first; });
  Time least_gap{};
  for (std::size_t index = 1; index < times.size(); ++index)
    if (const Time gap = abs(times[index] - times[index - 1]);
        gap != 0ns && (least_gap == 0ns || gap < least_gap))
      least_gap = gap;
  // A digit goes if it is 0 in all, or if the least gap still has three without it.
  const auto is_round = [this](Time time) { return time % (last_digit_ * 10) == 0ns; };
  while (last_digit_ < unit_ &&
         (least_gap >= last_digit_ * 1000 || std::ranges::all_of(times, is_round)))
    last_digit_ *= 10;
}

std::string TimeFormat::number_of(Time time) const {
  if (time < 0ns) return "-" + number_of(-time);
  std::string text = std::to_string(time / unit_) + (last_digit_ < unit_ ? "." : "");
  for (Time digit = unit_ / 10; digit >= last_digit_; digit /= 10)
    text += std::to_string(time / digit % 10);
  return text;
}

std::string short_size(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  // Small odd sizes are what an engineer counts bytes of.
  if (bytes < 65'536 && bytes % 1024 != 0) return fmt::format("{} B", bytes);
  return fmt::format("{:.4g} {}", value, units[unit]);
}

std::string in_units(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return value >= 999.5 ? fmt::format("{:.0f} {}", value, *unit)
                        : fmt::format("{:.3g} {}", value, *unit);
}

std::string rough_time(Time time) {
  return in_units(static_cast<double>(time.count()), {"ns", "µs", "ms", "s"});
}

std::string short_rate(double bits_per_second) {
  return in_units(bits_per_second, {"bit/s", "kbit/s", "Mbit/s", "Gbit/s"});
}

double bit_rate(std::uint64_t bytes, std::chrono::duration<double> time) {
  return 8 * static_cast<double>(bytes) / time.count();
}

std::string grouped(std::uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", grouped(count / 1000), count % 1000);
}

std::int64_t round_step(double least) {
  constexpr std::int64_t largest = 1'000'000'000'000'000'000;
  for (std::int64_t decade = 1; decade < largest; decade *= 10)
    for (const int factor : {1, 2, 5})
      if (static_cast<double>(decade * factor) >= least) return decade * factor;
  return largest;
}

Time round_time_step(double least_ns) {
  const std::chrono::duration<double, std::nano> least(least_ns);
  if (least <= 10s) return Time(round_step(least_ns));
  for (const Time step : {Time(30s), Time(1min), Time(2min), Time(5min), Time(10min), Time(30min)})
    if (step >= least) return step;
  return round_step(least / 1h) * 1h;
}

}  // namespace fabscope
