#include "app/cli/report/connection_table.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "app/cli/report/output.h"
#include "core/base/text.h"

namespace fabscope::cli {

void print_connections(std::span<const ConnectionRow> rows, std::size_t limit) {
  if (rows.empty() || limit == 0) return;
  Table lines(std::min(limit, rows.size()) + 1);
  for (const ConnectionColumn& column : connection_columns()) {
    if (column.needs_survey) continue;
    lines[0].emplace_back(column.title);
    for (std::size_t line = 1; line < lines.size(); ++line)
      lines[line].push_back(boost::replace_first_copy(column.text(rows[line - 1]), "µ", "u"));
  }
  print_line("");
  print_table(lines);
  if (rows.size() > limit)
    print_line("These are the worst {} of {}; --connections N or --all shows more.", limit,
               counted(rows.size(), "connection"));
}

void print_connections_as_json(std::span<const ConnectionRow> rows, std::size_t limit) {
  for (const ConnectionRow& row : rows.first(std::min(limit, rows.size()))) {
    const auto& [ends, traffic, filter] = row.connection;
    JsonObject object;
    object.add("connection", row.name())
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
    if (const auto rate = row.goodput())
      object.add("goodput_bps", static_cast<std::uint64_t>(std::round(std::min(*rate, 1e18))));
    if (const auto latency = row.mean_latency()) object.add("ack_latency_ns", latency->count());
    print_json(object);
  }
}

}  // namespace fabscope::cli
