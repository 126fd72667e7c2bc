#include "replay/survey/connections.h"

#include <algorithm>

#include "replay/survey/units.h"

namespace fabscope {
namespace {

double resent_share(const ConnectionRow& row) {
  const TrafficTally& traffic = row.connection.traffic;
  return static_cast<double>(traffic.resent_count) /
         static_cast<double>(std::max<std::uint64_t>(traffic.packet_count, 1));
}

double time_value(std::optional<Time> time) {
  return static_cast<double>(time.value_or(-max_time).count());
}

template <auto Count>
constexpr ConnectionColumn count_column(std::string_view title) {
  return {title, [](const ConnectionRow& row) { return std::to_string(Count(row)); },
          [](const ConnectionRow& row) { return static_cast<double>(Count(row)); }};
}

using RowRef = const ConnectionRow&;

constexpr auto column_table = std::to_array<ConnectionColumn>({
    {"connection", [](RowRef row) { return row.name(); }},
    {"went bad at",
     [](RowRef row) -> std::string {
       return row.trouble_time ? short_time(*row.trouble_time, *row.trouble_time / 10'000) : "-";
     },
     [](RowRef row) { return time_value(row.trouble_time); }, &ConnectionRow::trouble, true},
    count_column<[](RowRef row) { return row.connection.traffic.message_count; }>("messages"),
    count_column<[](RowRef row) { return row.connection.traffic.byte_count; }>("bytes"),
    {"goodput",
     [](RowRef row) -> std::string {
       const std::optional<double> rate = row.goodput();
       return rate ? short_rate(*rate) : "-";
     },
     [](RowRef row) { return row.goodput().value_or(-1); }},
    {"resent", [](RowRef row) { return fmt::format("{:.3g}%", 100 * resent_share(row)); },
     resent_share},
    {"ACK latency",
     [](RowRef row) -> std::string {
       const std::optional<Time> latency = row.mean_latency();
       return latency ? rough_time(*latency) : "-";
     },
     [](RowRef row) { return time_value(row.mean_latency()); }, nullptr, false, "mean ACK"},
    {"slowest ACK",
     [](RowRef row) -> std::string {
       return row.slowest_answer == Seq::none ? "-" : rough_time(row.slowest_latency);
     },
     [](RowRef row) { return time_value(row.slowest_latency); }, &ConnectionRow::slowest_answer,
     true},
    {"stalled",
     [](RowRef row) -> std::string {
       const Time stalled = row.connection.traffic.stalled;
       return stalled == Time() ? "0" : rough_time(stalled);
     },
     [](RowRef row) { return time_value(row.connection.traffic.stalled); }},
    count_column<[](RowRef row) { return row.error_count; }>("errors"),
    count_column<[](RowRef row) { return row.warning_count; }>("warnings"),
});

}  // namespace

std::string ConnectionRow::name() const {
  const auto& [from, to] = connection.ends;
  return fmt::format("{} {} {}", from.text(), from.qpn != 0 && to.qpn != 0 ? "<->" : "->",
                     to.text());
}

std::optional<double> ConnectionRow::goodput() const {
  const TrafficTally& traffic = connection.traffic;
  if (traffic.packet_count == 0 || traffic.last <= traffic.first) return std::nullopt;
  if (error_count != 0 && traffic.latency_count == 0) return std::nullopt;
  return bit_rate(traffic.byte_count, traffic.last - traffic.first);
}

std::optional<Time> ConnectionRow::mean_latency() const {
  const TrafficTally& traffic = connection.traffic;
  if (traffic.latency_count == 0) return std::nullopt;
  return std::chrono::round<Time>(traffic.latency_sum / traffic.latency_count);
}

std::vector<ConnectionSummary> connections_in(const Checker& checker, const Registry& registry) {
  std::vector<ConnectionSummary> connections;
  for (const Transport& transport : registry.transports())
    if (transport.connections != nullptr)
      std::ranges::move(transport.connections(checker), std::back_inserter(connections));
  return connections;
}

ConnectionTable::ConnectionTable(std::vector<ConnectionSummary> connections,
                                 std::span<const Finding> findings) {
  rows.reserve(connections.size());
  for (ConnectionSummary& connection : connections) rows.push_back({std::move(connection)});
  index_rows();
  for (const Finding& finding : findings) {
    const std::optional<std::size_t> place = row_of(finding);
    if (!place || finding.severity == Severity::note) continue;
    ConnectionRow& row = rows[*place];
    const bool is_error = finding.severity == Severity::error;
    if (row.trouble == Seq::none || (is_error && row.error_count == 0)) row.trouble = finding.seq;
    ++(is_error ? row.error_count : row.warning_count);
  }
  std::ranges::sort(rows, std::greater(), [](const ConnectionRow& row) {
    const TrafficTally& traffic = row.connection.traffic;
    return std::tuple(row.error_count != 0, traffic.stalled, row.warning_count, resent_share(row),
                      traffic.byte_count, ~raw(row.connection.ends[1].queue_pair));
  });
  index_rows();
}

void ConnectionTable::index_rows() {
  for (std::size_t place = 0; place < rows.size(); ++place)
    for (const auto& end : rows[place].connection.ends) places_[end.queue_pair] = place;
  places_.erase(ObjectId::none);
}

std::optional<std::size_t> ConnectionTable::row_of(ObjectId queue_pair) const {
  const auto found = places_.find(queue_pair);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> ConnectionTable::row_of(const Finding& finding) const {
  for (const ObjectId object : finding.objects)
    if (const std::optional<std::size_t> place = row_of(object)) return place;
  return std::nullopt;
}

std::span<const ConnectionColumn> connection_columns() { return column_table; }

}  // namespace fabscope
