#pragma once

// What loggers and people put before a line, in any order:
//
//   > > Oct 23 11:51:15 node7 kernel: [  710.434016] ...
//   12: [2026-10-23 11:51:15] ...
//   [1,3]<stderr>:[1780308005.100000] ...

#include "core/logs/scanner.h"
#include "core/trace/event.h"

namespace fabscope {

/// When a line was logged. Of two stamps of a kind, the inner one counts.
struct Stamp {
  std::optional<Time> uptime;
  std::optional<Time> date;  ///< Since 1970, taken as UTC unless it gives an offset.
  bool has_year = false;     ///< If not, `date` is in a leap year of no meaning.
  bool has_zone = false;
  std::uint8_t decimal_count = 0;  ///< Of the date's seconds.
  std::string_view zone_name;      ///< Of a zone whose offset is unknown, such as "CEST".

  /// The date stands for all the time up to this.
  [[nodiscard]] Time end() const;
};

struct LinePrefix {
  Stamp stamp;
  std::string host;  ///< As syslog or the journal names it.
};

/// Takes the prefixes that it knows off the front of the line.
LinePrefix take_prefix(std::string_view& line);

/// Seconds, perhaps with decimals.
std::optional<Time> take_seconds(Scanner& scanner);

}  // namespace fabscope
