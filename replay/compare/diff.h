#pragma once

#include "replay/compare/differences.h"
#include "replay/import/trace_file.h"
#include "replay/run/comparer.h"

namespace fabscope {

/// Each pair has the first trace's part, then the second's.
struct TraceDiff {
  /// A part of the first events that differ, with its text in each.
  struct Change {
    std::string name;
    std::array<std::string, 2> values;
  };
  struct Count {
    std::string name;
    std::array<std::uint64_t, 2> counts{};
  };

  Seq divergence = Seq::none;  ///< None if the traces are the same.
  std::vector<Change> changes;
  std::vector<std::string> before;  ///< The last events that they share.
  /// From the divergence on; none if it ends there.
  std::array<std::vector<std::string>, 2> after;

  std::vector<Difference> differences;  ///< The first ten.
  bool has_more_differences = false;

  std::array<std::uint64_t, 2> event_counts{};
  std::array<Time, 2> durations{};
  std::uint64_t differing_count = 0;  ///< Positions that both have, with different events.
  std::vector<Count> events;    ///< By action, object and name, the greatest difference first.
  std::vector<Count> findings;  ///< By rule. Both have only those whose counts differ.
};

struct DiffOptions {
  std::uint32_t context = 3;
  bool ignores_time = false;
};

/// How two events that are not alike differ, given the state after each.
[[nodiscard]] std::vector<TraceDiff::Change> changes_between(
    const std::array<const Event*, 2>& events, const std::array<const State*, 2>& states,
    Layouts layouts, bool ignores_time);

[[nodiscard]] TraceDiff diff_traces(StoredTrace& first, StoredTrace& second,
                                    const Registry& registry, const DiffOptions& options);

}  // namespace fabscope
