#include "core/transports/roce/rules/analyser.h"

#include <fmt/core.h>

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

TrafficTally& TrafficTally::operator+=(const TrafficTally& other) {
  message_count += other.message_count;
  byte_count += other.byte_count;
  packet_count += other.packet_count;
  resent_count += other.resent_count;
  latency_count += other.latency_count;
  latency_sum += other.latency_sum;
  add_stall(other.stalled);
  first = std::min(first, other.first);
  last = std::max(last, other.last);
  return *this;
}

std::string ConnectionSummary::text() const {
  const bool paired = raw(ends[0].qpn) != 0 && raw(ends[1].qpn) != 0;
  return fmt::format("{} {} {}", end_text(ends[0].address, ends[0].qpn), paired ? "<->" : "->",
                     end_text(ends[1].address, ends[1].qpn));
}

}  // namespace fabscope::roce
