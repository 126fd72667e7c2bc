#pragma once

// The table of connections, as `check`, the window and the HTML report show it.

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/rules/checker.h"
#include "core/rules/connection_summary.h"
#include "core/scenario/registry.h"

namespace fabscope {

struct ConnectionRow {
  ConnectionSummary connection;
  std::uint64_t error_count = 0;
  std::uint64_t warning_count = 0;
  /// Its first error, or else its first warning. A survey moves it back from an error to the first
  /// request that had no answer by then.
  Seq trouble = Seq::none;

  // Only a survey knows these.
  std::optional<Time> trouble_time;
  Seq first_packet = Seq::none;
  Seq last_packet = Seq::none;
  Seq slowest_answer = Seq::none;
  Time slowest_latency{};

  /// "10.1.16.62 QP 0x2c <-> 10.1.16.61 QP 0x2b", or with "->" for a flow that is not paired.
  [[nodiscard]] std::string name() const;
  /// In bits a second, from the first packet to the last. Nothing if it died unanswered.
  [[nodiscard]] std::optional<double> goodput() const;
  [[nodiscard]] std::optional<Time> mean_latency() const;
  /// The event that tells most about it.
  [[nodiscard]] Seq telling_event() const { return trouble == Seq::none ? first_packet : trouble; }
};

/// Those of all transports, once the checker has finished.
[[nodiscard]] std::vector<ConnectionSummary> connections_in(const Checker& checker,
                                                            const Registry& registry);

class ConnectionTable {
 public:
  ConnectionTable() = default;
  /// `findings` are in the order of their events.
  ConnectionTable(std::vector<ConnectionSummary> connections, std::span<const Finding> findings);

  /// The worst first: by errors, then time stalled, warnings, the share of resent packets, and
  /// bytes.
  std::vector<ConnectionRow> rows;

  /// The row of which it is an end.
  [[nodiscard]] std::optional<std::size_t> row_of(ObjectId queue_pair) const;
  [[nodiscard]] std::optional<std::size_t> row_of(const Finding& finding) const;

 private:
  void index_rows();

  boost::unordered_flat_map<ObjectId, std::size_t> places_;
};

struct ConnectionColumn {
  std::string_view title;
  std::string (*text)(const ConnectionRow&);
  /// To sort by. The first column has none, and goes by its text.
  double (*value)(const ConnectionRow&) = nullptr;
  /// The event behind the figure, if there is one.
  Seq ConnectionRow::* event = nullptr;
  bool needs_survey = false;
  std::string_view title_in_survey = title;  ///< Beside the figures of a survey, it may need more.
};

[[nodiscard]] std::span<const ConnectionColumn> connection_columns();

}  // namespace fabscope
