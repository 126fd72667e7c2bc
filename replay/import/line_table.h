#pragma once

#include <string>
#include <vector>

#include "core/trace/event.h"

namespace fabscope {

/// The line of text that each imported event came from, and where the order of the files is in
/// doubt. It is kept beside the events, so that theirs is the same digest wherever they stood.
class LineTable {
 public:
  enum class Doubt : std::uint8_t {
    same_date,  ///< These events of several files may have come in any order.
    no_date,    ///< They may have come before or after any event of another file.
  };

  LineTable() = default;
  /// From `text()`. It stops at what it cannot read.
  explicit LineTable(std::string_view text);

  /// The events from `first` on are from that line. `first` never falls.
  void add(Seq first, std::uint64_t line);
  /// 0 if it has none.
  [[nodiscard]] std::uint64_t line_of(Seq seq) const;
  /// For the events from `first` to before `end`. These never fall either.
  void add_unordered(Seq first, Seq end, Doubt doubt);
  /// For two events of different files.
  [[nodiscard]] bool knows_order(Seq one, Seq other) const;

  /// Three numbers a run: how far its event and its line are from the previous run's, and its
  /// count. After a "?" come three for each doubt: its first event, its end and its kind.
  [[nodiscard]] std::string text() const;

 private:
  /// `count` events, one a line. Those after them are from the last of these lines.
  struct Run {
    std::uint64_t seq = 0;
    std::uint64_t line = 0;
    std::uint64_t count = 0;
  };

  struct Unordered {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    Doubt doubt = Doubt::same_date;
  };

  [[nodiscard]] const Unordered* unordered_at(Seq seq) const;

  std::vector<Run> runs_;
  std::vector<Unordered> unordered_;
};

}  // namespace fabscope
