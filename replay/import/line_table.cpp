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
  numbers.clear();
  if (char mark = 0; !(numbers >> mark) || mark != '?') return;
  for (std::uint64_t first = 0, end = 0, doubt = 0; numbers >> first >> end >> doubt;)
    unordered_.push_back({first, end, doubt == 0 ? Doubt::same_date : Doubt::no_date});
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

void LineTable::add_unordered(Seq first, Seq end, Doubt doubt) {
  if (doubt == Doubt::no_date && !unordered_.empty() && unordered_.back().doubt == doubt &&
      unordered_.back().end == raw(first))
    unordered_.back().end = raw(end);
  else
    unordered_.push_back({raw(first), raw(end), doubt});
}

const LineTable::Unordered* LineTable::unordered_at(Seq seq) const {
  const auto after = std::ranges::upper_bound(unordered_, raw(seq), {}, &Unordered::first);
  return after == unordered_.begin() || raw(seq) >= after[-1].end ? nullptr : &after[-1];
}

bool LineTable::knows_order(Seq one, Seq other) const {
  const auto lacks_date = [](const Unordered* it) {
    return it != nullptr && it->doubt == Doubt::no_date;
  };
  const Unordered* first = unordered_at(one);
  const Unordered* second = unordered_at(other);
  return !lacks_date(first) && !lacks_date(second) && (first == nullptr || first != second);
}

std::string LineTable::text() const {
  std::string text;
  for (Run previous; const Run& run : runs_) {
    fmt::format_to(std::back_inserter(text), "{} {} {}\n", run.seq - previous.seq,
                   static_cast<std::int64_t>(run.line - previous.line), run.count);
    previous = run;
  }
  if (!unordered_.empty()) text += "?\n";
  for (const auto& [first, end, doubt] : unordered_)
    fmt::format_to(std::back_inserter(text), "{} {} {}\n", first, end, raw(doubt));
  return text;
}

}  // namespace fabscope
