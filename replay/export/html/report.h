#pragma once

#include <ostream>

#include "replay/survey/examination.h"

namespace fabscope::html {

/// The part of a trace that a report's tables and graphs are about.
struct ReportScope {
  std::shared_ptr<const EventSet> listed;  ///< Null for the whole.
  TimeRange range;
  std::string text;
};

/// One page that needs no other file and has no script. The verdict is always that of the whole.
void write_report(const Examination& examined, const ReportScope& scope,
                  std::span<const std::string> warnings, const Registry& registry,
                  std::ostream& out);

}  // namespace fabscope::html
