#pragma once

#include "core/transports/roce/rules/analyser.h"

namespace fabscope::cli {

/// The RoCE connections of a trace, the worst first: by errors, then time stalled, warnings, the
/// share of resent packets, and bytes.
class ConnectionTable {
 public:
  ConnectionTable(std::span<const roce::ConnectionSummary> connections,
                  std::span<const Finding> findings);

  void print(std::size_t limit) const;
  void print_as_json(std::size_t limit) const;

 private:
  struct Row {
    roce::ConnectionSummary connection;
    std::uint64_t error_count = 0;
    std::uint64_t warning_count = 0;
  };

  std::vector<Row> rows_;
};

}  // namespace fabscope::cli
