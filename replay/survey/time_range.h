#pragma once

#include <algorithm>

#include "core/trace/event.h"

namespace fabscope {

/// With both its ends.
struct TimeRange {
  Time from{};
  Time to{};

  void include(Time time) { *this = {std::min(from, time), std::max(to, time)}; }
  bool operator==(const TimeRange&) const = default;
};

}  // namespace fabscope
