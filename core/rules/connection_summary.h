#pragma once

#include <string>

#include "core/rules/rule.h"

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

/// One packet of a connection, as its rules understood it.
struct TrafficSample {
  enum class Role : std::uint8_t { request, resent, answer, nak };

  Seq seq = Seq::none;
  Role role = Role::request;
  /// The queue pair of either end.
  ObjectId end = ObjectId::none;
  bool is_requesters_end = false;
  std::uint32_t number = 0;  ///< Its PSN.
  std::uint32_t modulus = 1;
  std::uint64_t byte_count = 0;  ///< As `TrafficTally` counts them.
};

/// A line of a job's logs that tells of trouble, with its hosts as the diagnosis has named them.
struct HostTrouble {
  Seq seq = Seq::none;
  std::string host;
  std::string peer;  ///< Empty if the line names none.
  Severity severity = Severity::error;
  /// It only follows from a failure, as a flush or a timeout does.
  bool is_consequence = false;
};

/// Hears of each packet that goes into a `TrafficTally`, of the answers, and of troubles in logs.
class TrafficSink : public Immovable {
 public:
  /// While the packet's event is being judged.
  virtual void on_packet(const TrafficSample& sample) = 0;
  /// After `on_packet` for that answer, and sometimes long after.
  virtual void on_latency(Seq answer, Time latency) = 0;
  virtual void on_trouble(HostTrouble trouble) = 0;
};

/// A row of the table of connections that `check` prints.
struct ConnectionSummary {
  struct End {
    std::string address;
    std::uint64_t qpn = 0;  ///< 0 where the directions could not be paired.
    ObjectId queue_pair = ObjectId::none;

    [[nodiscard]] std::string text() const {
      return qpn == 0 ? address : fmt::format("{} QP {:#x}", address, qpn);
    }
  };

  std::array<End, 2> ends;  ///< The one that began comes first.
  TrafficTally traffic;
  std::string filter;  ///< It matches the packets of both directions.
};

}  // namespace fabscope
