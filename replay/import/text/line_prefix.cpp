#include "replay/import/text/line_prefix.h"

#include <algorithm>

namespace fabscope {
namespace {

namespace chrono = std::chrono;

constexpr std::uint64_t unknown_year = 2000;

/// The position of the next three letters among names of three letters each.
std::optional<std::uint64_t> take_short_name(Scanner& scanner, std::string_view names) {
  scanner.skip_blanks();
  const std::size_t at = scanner.rest().size() < 3 ? 1 : names.find(scanner.rest().substr(0, 3));
  if (at == std::string_view::npos || at % 3 != 0) return std::nullopt;
  scanner.skip(3);
  return at / 3;
}

/// Of the seconds that end where a trial has got to.
std::uint8_t decimals_between(const Scanner& scanner, const Scanner& trial) {
  constexpr std::size_t max_count = 9;
  const std::string_view text =
      scanner.rest().substr(0, scanner.rest().size() - trial.rest().size());
  const std::size_t point = text.find_last_of(".,");
  return static_cast<std::uint8_t>(
      point == std::string_view::npos ? 0 : std::min(text.size() - point - 1, max_count));
}

std::optional<Time> take_time_of_day(Scanner& scanner) {
  const auto hour = scanner.decimal();
  const auto minute = scanner.decimal_after(":");
  const auto second = scanner.take(":") ? take_seconds(scanner) : std::nullopt;
  if (!hour || !minute || !second || *hour > 23 || *minute > 59 || *second > chrono::seconds(61))
    return std::nullopt;
  return chrono::minutes(*hour * 60 + *minute) + *second;
}

std::optional<Time> midnight(std::uint64_t year, std::uint64_t month, std::uint64_t day) {
  if (year < 1970 || year > 2099 || month > 12 || day > 31) return std::nullopt;
  const chrono::year_month_day date{chrono::year(static_cast<int>(year)),
                                    chrono::month(static_cast<unsigned>(month)),
                                    chrono::day(static_cast<unsigned>(day))};
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date).time_since_epoch();
}

/// "Z", "+02:00" or "-0700", right after a time.
Time take_zone(Scanner& scanner) {
  const char sign = scanner.rest().empty() ? ' ' : scanner.rest()[0];
  if (sign == 'Z' || sign == '+' || sign == '-') scanner.skip(1);
  if (sign != '+' && sign != '-') return {};
  std::uint64_t digits = scanner.decimal().value_or(0) % 10'000;
  if (digits < 24) digits = digits * 100 + scanner.decimal_after(":").value_or(0) % 60;
  return chrono::minutes(digits / 100 * 60 + digits % 100) * (sign == '+' ? 1 : -1);
}

/// "2026-10-23T11:51:15.5+02:00", or with a space for the T.
bool take_iso_date(Scanner& scanner, Stamp& stamp) {
  Scanner trial = scanner;
  const auto year = trial.decimal();
  const auto month = trial.decimal_after("-");
  const auto day = trial.decimal_after("-");
  if (!year || !month || !day) return false;
  trial.take("T");
  const auto start = midnight(*year, *month, *day);
  const auto time = take_time_of_day(trial);
  if (!start || !time) return false;
  stamp.decimal_count = decimals_between(scanner, trial);
  const std::size_t size = trial.rest().size();
  stamp.date = *start + *time - take_zone(trial);
  stamp.has_zone = trial.rest().size() != size;
  stamp.has_year = true;
  scanner = trial;
  return true;
}

/// "Oct 23 11:51:15" from syslog, or "Fri Oct 23 11:51:15 2026" from dmesg -T.
bool take_named_date(Scanner& scanner, Stamp& stamp) {
  Scanner trial = scanner;
  const bool has_year = take_short_name(trial, "MonTueWedThuFriSatSun").has_value();
  const auto month = take_short_name(trial, "JanFebMarAprMayJunJulAugSepOctNovDec");
  const auto day = month ? trial.decimal() : std::nullopt;
  const auto time = day ? take_time_of_day(trial) : std::nullopt;
  if (!month || !day || !time) return false;
  const std::uint8_t decimal_count = decimals_between(scanner, trial);
  const auto start =
      midnight(has_year ? trial.decimal().value_or(0) : unknown_year, *month + 1, *day);
  if (!start) return false;
  stamp.date = *start + *time;
  stamp.has_year = has_year;
  stamp.has_zone = false;
  stamp.decimal_count = decimal_count;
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
