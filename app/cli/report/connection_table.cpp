#include "app/cli/report/connection_table.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "app/cli/report/output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

/// "10.1.16.62 QP 0x2c <-> 10.1.16.61 QP 0x2b", or with "->" for a flow that is not paired.
std::string connection_text(const ConnectionSummary& connection) {
  const auto text = [](const ConnectionSummary::End& end) {
    return end.qpn == 0 ? end.address : fmt::format("{} QP {:#x}", end.address, end.qpn);
  };
  const auto& [from, to] = connection.ends;
  return fmt::format("{} {} {}", text(from), from.qpn != 0 && to.qpn != 0 ? "<->" : "->", text(to));
}

/// Three digits, in the largest of the units that fits. Each is a thousand times the one before.
std::string in_units(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return value >= 999.5 ? fmt::format("{:.0f} {}", value, *unit)
                        : fmt::format("{:.3g} {}", value, *unit);
}

std::string rough_time(Time time) {
  return in_units(static_cast<double>(time.count()), {"ns", "us", "ms", "s"});
}

double resent_share(const TrafficTally& traffic) {
  return static_cast<double>(traffic.resent_count) /
         static_cast<double>(std::max<std::uint64_t>(traffic.packet_count, 1));
}

/// In bits a second, from the first packet to the last.
std::optional<double> goodput(const TrafficTally& traffic) {
  if (traffic.packet_count == 0 || traffic.last <= traffic.first) return std::nullopt;
  return 8 * static_cast<double>(traffic.byte_count) /
         std::chrono::duration<double>(traffic.last - traffic.first).count();
}

std::optional<Time> mean_latency(const TrafficTally& traffic) {
  if (traffic.latency_count == 0) return std::nullopt;
  return std::chrono::round<Time>(traffic.latency_sum / traffic.latency_count);
}

struct ConnectionRow {
  ConnectionSummary connection;
  std::uint64_t error_count = 0;
  std::uint64_t warning_count = 0;
};

std::vector<ConnectionRow> worst_connections(std::span<const ConnectionSummary> connections,
                                             std::span<const Finding> findings, std::size_t limit) {
  std::vector<ConnectionRow> rows;
  std::map<ObjectId, std::size_t> places;
  for (const ConnectionSummary& connection : connections) {
    for (const auto& end : connection.ends) places[end.queue_pair] = rows.size();
    rows.push_back({connection});
  }
  places.erase(ObjectId::none);
  for (const Finding& finding : findings) {
    const auto object =
        std::ranges::find_if(finding.objects, [&](ObjectId id) { return places.contains(id); });
    if (object == finding.objects.end()) continue;
    ConnectionRow& row = rows[places[*object]];
    if (finding.severity == Severity::error) ++row.error_count;
    if (finding.severity == Severity::warning) ++row.warning_count;
  }
  std::ranges::sort(rows, std::greater(), [](const ConnectionRow& row) {
    const TrafficTally& traffic = row.connection.traffic;
    return std::tuple(row.error_count != 0, traffic.stalled, row.warning_count,
                      resent_share(traffic), traffic.byte_count,
                      ~raw(row.connection.ends[1].queue_pair));
  });
  rows.resize(std::min(limit, rows.size()));
  return rows;
}

}  // namespace

void print_connections(std::span<const ConnectionSummary> connections,
                       std::span<const Finding> findings, std::size_t limit) {
  if (connections.empty() || limit == 0) return;
  Table lines{{"connection", "messages", "bytes", "goodput", "resent", "ACK latency", "stalled",
               "errors", "warnings"}};
  for (const ConnectionRow& row : worst_connections(connections, findings, limit)) {
    const TrafficTally& traffic = row.connection.traffic;
    const std::optional<double> rate = goodput(traffic);
    const std::optional<Time> latency = mean_latency(traffic);
    lines.push_back({connection_text(row.connection), std::to_string(traffic.message_count),
                     std::to_string(traffic.byte_count),
                     rate ? in_units(*rate, {"bit/s", "kbit/s", "Mbit/s", "Gbit/s"}) : "-",
                     fmt::format("{:.3g}%", 100 * resent_share(traffic)),
                     latency ? rough_time(*latency) : "-",
                     traffic.stalled == Time() ? "0" : rough_time(traffic.stalled),
                     std::to_string(row.error_count), std::to_string(row.warning_count)});
  }
  print_line("");
  print_table(lines);
  if (connections.size() > limit)
    print_line("These are the worst {} of {}; --connections N or --all shows more.", limit,
               counted(connections.size(), "connection"));
}

void print_connections_as_json(std::span<const ConnectionSummary> connections,
                               std::span<const Finding> findings, std::size_t limit) {
  for (const ConnectionRow& row : worst_connections(connections, findings, limit)) {
    const auto& [ends, traffic, filter] = row.connection;
    JsonObject object;
    object.add("connection", connection_text(row.connection))
        .add("address", ends[0].address)
        .add("qp", ends[0].qpn)
        .add("peer_address", ends[1].address)
        .add("peer_qp", ends[1].qpn)
        .add("messages", traffic.message_count)
        .add("bytes", traffic.byte_count)
        .add("requests", traffic.packet_count)
        .add("resent", traffic.resent_count)
        .add("stalled_ns", traffic.stalled.count())
        .add("errors", row.error_count)
        .add("warnings", row.warning_count);
    if (const auto rate = goodput(traffic))
      object.add("goodput_bps", static_cast<std::uint64_t>(std::round(std::min(*rate, 1e18))));
    if (const auto latency = mean_latency(traffic)) object.add("ack_latency_ns", latency->count());
    print_json(object);
  }
}

}  // namespace fabscope::cli
