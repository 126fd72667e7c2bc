#include "core/logs/line_prefix.h"

#include <algorithm>

#include "core/logs/time_zone.h"

namespace fabscope {
namespace {

namespace chrono = std::chrono;

constexpr std::uint64_t unknown_year = 2000;
constexpr std::string_view weekday_names = "MonTueWedThuFriSatSun";

/// The position of the next three letters among names of three letters each.
std::optional<std::uint64_t> take_short_name(Scanner& scanner, std::string_view names) {
  scanner.skip_blanks();
  const std::size_t at = scanner.rest().size() < 3 ? 1 : names.find(scanner.rest().substr(0, 3));
  if (at == std::string_view::npos || at % 3 != 0) return std::nullopt;
  scanner.skip(3);
  return at / 3;
}

/// Of the seconds that end where the second scanner has got to.
std::uint8_t decimals_between(const Scanner& start, const Scanner& end) {
  constexpr std::size_t max_count = 9;
  const std::string_view text = start.rest().substr(0, start.rest().size() - end.rest().size());
  const std::size_t point = text.find_last_of(".,");
  return static_cast<std::uint8_t>(
      point == std::string_view::npos ? 0 : std::min(text.size() - point - 1, max_count));
}

struct TimeOfDay {
  Time since_midnight{};
  std::uint8_t decimal_count = 0;
  TimeZone zone;
};

/// The hour of 24, once any "AM" or "PM" is taken.
std::uint64_t take_half_of_day(Scanner& scanner, std::uint64_t hour) {
  Scanner trial = scanner;
  const std::string word = trial.token(is_host_part);
  const bool is_late = word == "PM" || word == "pm";
  if (!is_late && word != "AM" && word != "am") return hour;
  scanner = trial;
  return hour > 12 ? hour : hour % 12 + (is_late ? 12 : 0);
}

std::optional<TimeOfDay> take_time_of_day(Scanner& scanner) {
  const Scanner start = scanner;
  const auto hour = scanner.decimal();
  const auto minute = scanner.decimal_after(":");
  const auto second = scanner.take(":") ? take_seconds(scanner) : std::nullopt;
  if (!hour || !minute || !second || *hour > 23 || *minute > 59 || *second > chrono::seconds(61))
    return std::nullopt;
  const std::uint8_t decimal_count = decimals_between(start, scanner);
  const Time time = chrono::minutes(take_half_of_day(scanner, *hour) * 60 + *minute) + *second;
  return TimeOfDay{time, decimal_count, take_time_zone(scanner)};
}

void set_date(Stamp& stamp, Time day_start, const TimeOfDay& time, bool has_year) {
  stamp = {.uptime = stamp.uptime,
           .date = day_start + time.since_midnight - time.zone.offset.value_or(Time()),
           .has_year = has_year,
           .has_zone = time.zone.offset.has_value(),
           .decimal_count = time.decimal_count,
           .zone_name = time.zone.name};
}

std::optional<Time> midnight(std::uint64_t year, std::uint64_t month, std::uint64_t day) {
  if (year < 1970 || year > 2099 || month > 12 || day > 31) return std::nullopt;
  const chrono::year_month_day date{chrono::year(static_cast<int>(year)),
                                    chrono::month(static_cast<unsigned>(month)),
                                    chrono::day(static_cast<unsigned>(day))};
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date).time_since_epoch();
}

/// "2026-10-23T11:51:15.5+02:00", or with a space for the T, and from the journal after a weekday.
bool take_iso_date(Scanner& scanner, Stamp& stamp) {
  Scanner trial = scanner;
  take_short_name(trial, weekday_names);
  const auto year = trial.decimal();
  const auto month = trial.decimal_after("-");
  const auto day = trial.decimal_after("-");
  if (!year || !month || !day) return false;
  trial.take("T");
  const auto start = midnight(*year, *month, *day);
  const auto time = take_time_of_day(trial);
  if (!start || !time) return false;
  set_date(stamp, *start, *time, true);
  scanner = trial;
  return true;
}

/// "Oct 23 11:51:15" from syslog, or "Fri Oct 23 11:51:15 2026" from dmesg -T.
bool take_named_date(Scanner& scanner, Stamp& stamp) {
  Scanner trial = scanner;
  const bool has_year = take_short_name(trial, weekday_names).has_value();
  const auto month = take_short_name(trial, "JanFebMarAprMayJunJulAugSepOctNovDec");
  const auto day = month ? trial.decimal() : std::nullopt;
  auto time = day ? take_time_of_day(trial) : std::nullopt;
  if (!month || !day || !time) return false;
  const auto start =
      midnight(has_year ? trial.decimal().value_or(0) : unknown_year, *month + 1, *day);
  if (!start) return false;
  // The zone may stand before the year or after it.
  if (!time->zone.offset && time->zone.name.empty()) time->zone = take_time_zone(trial);
  set_date(stamp, *start, *time, has_year);
  scanner = trial;
  return true;
}

/// "node7 kernel:" or "node7 python[12]:". A message can begin with two such words too, so a tag
/// without a process id is taken for one only where `any_tag` says that it must be.
void take_host_and_tag(Scanner& scanner, bool any_tag, LinePrefix& prefix) {
  if (scanner.take("kernel:")) return;
  Scanner trial = scanner;
  const std::string host = trial.token(is_host_part);
  const std::string tag = trial.token([](char it) { return is_host_part(it) || it == '/'; });
  const bool has_pid = trial.decimal_after("[") && trial.take("]");
  if (tag.empty() || !trial.take(":") || !(any_tag || has_pid || tag == "kernel")) return;
  prefix.host = host;
  scanner = trial;
}

bool take_stamp(Scanner& scanner, LinePrefix& prefix) {
  if (Scanner trial = scanner; trial.take("[")) {
    Stamp stamp = prefix.stamp;
    if (!take_iso_date(trial, stamp) && !take_named_date(trial, stamp)) {
      if (!trial.rest().substr(0, trial.rest().find(']')).contains('.')) return false;
      // UCX counts from 1970, and no machine is up for decades.
      const std::optional<Time> seconds = take_seconds(trial);
      if (seconds > chrono::years(30))
        stamp = {.uptime = stamp.uptime,
                 .date = seconds,
                 .has_year = true,
                 .has_zone = true,
                 .decimal_count = decimals_between(scanner, trial)};
      else
        stamp.uptime = seconds;
    }
    if (!trial.take("]")) return false;
    prefix.stamp = stamp;
    scanner = trial;
    take_host_and_tag(scanner, false, prefix);
    return true;
  }
  const bool from_syslog = take_named_date(scanner, prefix.stamp);
  if (!from_syslog && !take_iso_date(scanner, prefix.stamp)) return false;
  take_host_and_tag(scanner, from_syslog, prefix);
  return true;
}

/// torchrun's "[rank3]:", or mpirun's "[1,3]<stderr>:".
bool take_launcher_tag(Scanner& scanner) {
  Scanner trial = scanner;
  if (!trial.take("[") ||
      trial.token([](char it) { return is_word_part(it) || it == ','; }).empty())
    return false;
  if (!trial.take("]:") && !trial.take("]<stdout>:") && !trial.take("]<stderr>:")) return false;
  scanner = trial;
  return true;
}

/// A quotation mark, a kernel priority such as "<4>", or a rank such as "12: ".
bool take_marker(Scanner& scanner) {
  if (scanner.take(">")) return true;
  Scanner trial = scanner;
  const bool priority = trial.take("<");
  const std::size_t digit_count = trial.token(is_digit).size();
  if (digit_count == 0 || digit_count > (priority ? 1U : 5U) ||
      !trial.rest().starts_with(priority ? ">" : ": "))
    return false;
  trial.skip(1);
  scanner = trial;
  return true;
}

}  // namespace

Time Stamp::end() const {
  Time tick = chrono::seconds(1);
  for (unsigned count = 0; count < decimal_count; ++count) tick /= 10;
  return date.value_or(Time()) + tick;
}

std::optional<Time> take_seconds(Scanner& scanner) {
  constexpr std::uint64_t max_seconds = 4'000'000'000;
  const auto whole = scanner.decimal();
  if (!whole || *whole > max_seconds) return std::nullopt;
  Time time = chrono::seconds(*whole);
  if (!scanner.rest().starts_with('.') && !scanner.rest().starts_with(',')) return time;
  scanner.skip(1);
  Time unit = chrono::seconds(1);
  for (const char digit : scanner.token(is_digit)) time += (unit /= 10) * (digit - '0');
  return time;
}

LinePrefix take_prefix(std::string_view& line) {
  LinePrefix prefix;
  Scanner scanner(line);
  while (take_marker(scanner) || take_launcher_tag(scanner) || take_stamp(scanner, prefix)) {
  }
  // One space belongs to the prefix. More may be those between two words that a wrap parted.
  if (scanner.rest().size() != line.size() && scanner.rest().starts_with(' ')) scanner.skip(1);
  line = scanner.rest();
  return prefix;
}

}  // namespace fabscope
