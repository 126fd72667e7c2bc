#pragma once

#include <string>

#include "core/trace/event.h"

namespace fabscope {

/// What went over a connection.
struct TrafficTally {
  std::uint64_t message_count = 0;
  std::uint64_t byte_count = 0;    ///< Of payload, each byte once. A READ counts what it asks for.
  std::uint64_t packet_count = 0;  ///< Requests, resent ones included.
  std::uint64_t resent_count = 0;
  /// From a request to its answer, for those that were sent only once.
  std::uint64_t latency_count = 0;
  std::chrono::duration<double, std::nano> latency_sum{};
  /// Spent waiting for what had to be sent again.
  Time stalled{};
  Time first = max_time;
  Time last = -max_time;

  void note_time(Time time) {
    first = std::min(first, time);
    last = std::max(last, time);
  }
  void add_latency(Time latency) {
    ++latency_count;
    latency_sum += latency;
  }
  void add_stall(Time stall) {
    stalled = std::min(stalled + std::clamp(stall, Time(), max_time), max_time);
  }
  TrafficTally& operator+=(const TrafficTally& other) {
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
};

/// A row of the table of connections that `check` prints.
struct ConnectionSummary {
  struct End {
    std::string address;
    std::uint64_t qpn = 0;  ///< 0 where the directions could not be paired.
    ObjectId queue_pair = ObjectId::none;
  };

  std::array<End, 2> ends;  ///< The one that began comes first.
  TrafficTally traffic;
};

}  // namespace fabscope
