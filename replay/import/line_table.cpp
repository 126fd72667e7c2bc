#include "replay/import/line_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace fabscope {

LineTable::LineTable(std::string_view text) {
  std::istringstream numbers{std::string(text)};
  Run run;
  std::int64_t line_step = 0;
  for (std::uint32_t seq_step = 0;
       numbers >> seq_step >> line_step >> run.count && run.count != 0;) {
    run.seq += seq_step;
    run.line += static_cast<std::uint64_t>(line_step);
    runs_.push_back(run);
  }
}

void LineTable::add(Seq first, std::uint64_t line) {
  if (!runs_.empty() && raw(first) == runs_.back().seq + runs_.back().count &&
      line == runs_.back().line + runs_.back().count)
    ++runs_.back().count;
  else
    runs_.push_back({raw(first), line, 1});
}

std::uint64_t LineTable::line_of(Seq seq) const {
  const auto after = std::ranges::upper_bound(runs_, raw(seq), {}, &Run::seq);
  if (after == runs_.begin()) return 0;
  const Run& run = after[-1];
  return run.line + std::min(raw(seq) - run.seq, run.count - 1);
}

std::string LineTable::text() const {
  std::string text;
  for (Run previous; const Run& run : runs_) {
    fmt::format_to(std::back_inserter(text), "{} {} {}\n", run.seq - previous.seq,
                   static_cast<std::int64_t>(run.line - previous.line), run.count);
    previous = run;
  }
  return text;
}

}  // namespace fabscope
