#pragma once

#include "replay/import/import_report.h"
#include "replay/io/input_stream.h"

namespace fabscope {

/// What reading one text file gave.
struct LogSummary {
  /// Looks at the file's first bytes, for what to say if nothing in it is recognised.
  explicit LogSummary(InputStream& input);

  std::string name;
  std::string if_unknown;
  /// It may be a log that has nothing to report, and is not something else gone wrong.
  bool may_be_quiet = false;

  std::uint64_t line_count = 0;
  std::uint64_t record_count = 0;
  std::string damage;   ///< Why it could not be read in full.
  std::string trouble;  ///< On lines that are not understood.
  std::vector<std::string> unjudged;
  std::vector<std::string> warnings;
};

/// Says what the files gave, and what in them could hide a failure. Call it once the report has the
/// count of packets.
void write_log_coverage(std::span<const LogSummary> files, ImportReport& report);

}  // namespace fabscope
