#pragma once

#include "core/rules/connection_summary.h"
#include "core/rules/rule.h"

namespace fabscope::cli {

/// The connections of a trace, the worst first: by errors, then time stalled, warnings, the
/// share of resent packets, and bytes.
class ConnectionTable {
 public:
  ConnectionTable(std::span<const ConnectionSummary> connections,
                  std::span<const Finding> findings);

  void print(std::size_t limit) const;
  void print_as_json(std::size_t limit) const;

 private:
  struct Row {
    ConnectionSummary connection;
    std::uint64_t error_count = 0;
    std::uint64_t warning_count = 0;
  };

  std::vector<Row> rows_;
};

}  // namespace fabscope::cli
