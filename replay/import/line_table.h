#pragma once

#include <string>
#include <vector>

#include "core/trace/event.h"

namespace fabscope {

/// The line of text that each imported event came from. It is kept beside the events, so that
/// theirs is the same digest wherever they stood.
class LineTable {
 public:
  LineTable() = default;
  /// From `text()`. It stops at what it cannot read.
  explicit LineTable(std::string_view text);

  /// The events from `first` on are from that line. `first` never falls.
  void add(Seq first, std::uint64_t line);
  /// 0 if it has none.
  [[nodiscard]] std::uint64_t line_of(Seq seq) const;
  /// Three numbers a run: how far its event and its line are from the previous run's, and its
  /// count.
  [[nodiscard]] std::string text() const;

 private:
  /// `count` events, one a line. Those after them are from the last of these lines.
  struct Run {
    std::uint64_t seq = 0;
    std::uint64_t line = 0;
    std::uint64_t count = 0;
  };

  std::vector<Run> runs_;
};

}  // namespace fabscope
