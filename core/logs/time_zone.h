#pragma once

#include "core/logs/scanner.h"
#include "core/trace/event.h"

namespace fabscope {

/// What a stamp says of its zone, which may be nothing.
struct TimeZone {
  std::optional<Time> offset;  ///< From UTC.
  /// Stands in for the offset. It gives none, since names such as CST and IST have several
  /// meanings. It outlives the text.
  std::string_view name;
};

/// What follows a time: "Z", "+02:00", " -0700", " UTC", " GMT+2", " CEST" or " +0200 CEST".
TimeZone take_time_zone(Scanner& scanner);

}  // namespace fabscope
