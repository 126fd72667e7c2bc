#pragma once

#include "core/rules/judge.h"
#include "core/transports/roce/wire/units.h"

namespace fabscope::roce {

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
  TrafficTally& operator+=(const TrafficTally& other);
};

struct ConnectionSummary {
  struct End {
    Address address;
    Qpn qpn{};  ///< 0 where the directions could not be paired.
    ObjectId queue_pair = ObjectId::none;
  };

  std::array<End, 2> ends;  ///< The one that began comes first.
  TrafficTally traffic;

  /// "10.1.16.62 QP 0x2c <-> 10.1.16.61 QP 0x2b", or with "->" for a flow that is not paired.
  [[nodiscard]] std::string text() const;
};

/// The judge of `wire_rules`.
class Analyser : public Judge {
 public:
  using Judge::Judge;

  /// All that the trace has shown so far, in order of appearance.
  [[nodiscard]] virtual std::vector<ConnectionSummary> connections() const = 0;
};

}  // namespace fabscope::roce
