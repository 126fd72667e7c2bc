#include "core/logs/time_zone.h"

#include <algorithm>

namespace fabscope {
namespace {

/// A list, since a host's name or the first word of a message may be in capitals too.
constexpr auto zone_names = std::to_array<std::string_view>(
    {"ACDT", "ACST", "ADT",  "AEDT", "AEST", "AKDT", "AKST", "ART",  "AST", "AWST", "BRST",
     "BRT",  "BST",  "CAT",  "CDT",  "CEST", "CET",  "ChST", "CLST", "CLT", "COT",  "CST",
     "EAT",  "EDT",  "EEST", "EET",  "EST",  "GST",  "HDT",  "HKT",  "HST", "ICT",  "IDT",
     "IRST", "IST",  "JST",  "KST",  "MDT",  "MEST", "MESZ", "MET",  "MEZ", "MSK",  "MST",
     "MYT",  "NDT",  "NPT",  "NST",  "NZDT", "NZST", "PDT",  "PET",  "PHT", "PKT",  "PST",
     "SAST", "SGT",  "SST",  "TRT",  "WAT",  "WEST", "WET",  "WIB",  "WIT", "WITA"});

bool goes_on_as_name(const Scanner& scanner) {
  return !scanner.rest().empty() && is_host_part(scanner.rest()[0]);
}

/// After a space, where a message may begin with a number, only "+02", "+0200" or "+02:00" counts.
std::optional<Time> take_zone_offset(Scanner& scanner) {
  const bool is_apart = scanner.rest().starts_with(' ');
  Scanner trial = scanner;
  const bool is_east = trial.take("+");
  if (!is_east && !trial.take("-")) return std::nullopt;
  const std::string_view text = trial.rest();
  const auto size = std::ranges::find_if_not(text, is_digit) - text.begin();
  if (size == 0 || size > 4 || (is_apart && size % 2 != 0)) return std::nullopt;
  std::uint64_t digits = trial.decimal().value_or(0);
  if (size <= 2) {
    const bool has_minutes = trial.rest().size() > 1 && is_digit(trial.rest()[1]);
    digits = digits * 100 + (has_minutes ? trial.decimal_after(":").value_or(0) % 60 : 0);
  }
  if (digits > 1400 || goes_on_as_name(trial)) return std::nullopt;
  scanner = trial;
  return std::chrono::minutes(digits / 100 * 60 + digits % 100) * (is_east ? 1 : -1);
}

}  // namespace

TimeZone take_time_zone(Scanner& scanner) {
  if (scanner.rest().starts_with('Z')) {
    scanner.skip(1);
    return {.offset = Time()};
  }
  const std::optional<Time> offset = take_zone_offset(scanner);
  Scanner trial = scanner;
  const std::string word = trial.token(is_alphabetic);
  const bool is_utc = word == "UTC" || word == "GMT";
  const Time beside_utc = is_utc ? take_zone_offset(trial).value_or(Time()) : Time();
  const auto* name = std::ranges::find(zone_names, word);
  // "EST-node1" is a host.
  if ((!is_utc && name == zone_names.end()) || goes_on_as_name(trial)) return {.offset = offset};
  scanner = trial;
  if (offset || is_utc) return {.offset = offset.value_or(beside_utc)};
  return {.name = *name};
}

}  // namespace fabscope
