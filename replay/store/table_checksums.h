#pragma once

#include "replay/store/metadata.h"

namespace fabscope {

/// A row of `findings`, as text.
using FindingColumns = std::array<std::string, 7>;

/// Covers what the checksums of batches do not: the metadata, the findings, and the columns by
/// which a batch is found. Each is a sum over rows, so that every transaction can bring it up to
/// date.
class TableChecksums {
 public:
  void add_batch(std::uint64_t first_seq, std::uint64_t event_count, std::uint64_t start_ns,
                 std::uint64_t end_ns, std::uint64_t kinds);
  void add_finding(const FindingColumns& columns);

  /// The rows of `meta` that hold the sums, given its other rows.
  [[nodiscard]] Metadata::Rows rows_for(const Metadata::Rows& meta) const;
  /// False for a capture that was written before there were any.
  [[nodiscard]] static bool are_in(const Metadata::Rows& meta);
  /// The first table whose stored sum is not this one's, or nothing.
  [[nodiscard]] std::string_view mismatch(const Metadata::Rows& meta) const;

 private:
  std::uint64_t batches_ = 0;
  std::uint64_t findings_ = 0;
};

}  // namespace fabscope
