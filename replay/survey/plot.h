#pragma once

// A stretch of a trace, summed up in columns of equal time.

#include <atomic>

#include "replay/survey/survey.h"

namespace fabscope {

/// The real sequence number for one that has gone on counting.
[[nodiscard]] constexpr std::uint32_t wrapped(std::int64_t number, std::uint32_t modulus) {
  return static_cast<std::uint32_t>((number % modulus + modulus) % modulus);
}

struct TrafficSum {
  std::uint64_t packet_count = 0;
  std::uint64_t wire_bytes = 0;
  std::uint64_t payload_bytes = 0;
  std::uint64_t request_count = 0;  ///< Resent ones included.
  std::uint64_t resent_count = 0;
  std::uint64_t answer_count = 0;
  std::uint64_t nak_count = 0;
  std::uint64_t latency_count = 0;
  Time median_latency{};
  Time high_latency{};  ///< The 99th percentile.
  Time slowest_latency{};

  Seq first_packet = Seq::none;
  Seq first_resent = Seq::none;
  Seq first_nak = Seq::none;
  Seq slowest_answer = Seq::none;

  /// "340 packets", "1.3 MiB of payload at 8.7 Gbit/s" and so on, but not the slowest ACK.
  [[nodiscard]] std::vector<std::string> describe(Time duration) const;
};

struct PlotRequest {
  TimeRange range;
  std::size_t column_count = 1;
  std::shared_ptr<const EventSet> listed;  ///< Null for all events.
  /// The row of the one whose PSNs are wanted. If it is not listed, the worst that is takes its
  /// place.
  std::optional<std::size_t> connection;
  ObjectId ring = ObjectId::none;  ///< None for all rings together.

  bool operator==(const PlotRequest&) const = default;
};

struct Plot {
  /// The PSNs of one column. They go on counting where the real ones wrap.
  struct Numbers {
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    Seq first = Seq::none;
  };
  struct Column {
    TrafficSum traffic;
    std::int64_t ring_level = 0;  ///< The highest.
    Seq ring_move = Seq::none;
    /// For the requests of each end: the requests, the resent ones, the answers and the NAKs.
    std::array<std::array<Numbers, 4>, 2> numbers{};
  };

  PlotRequest request;
  std::vector<Column> columns;
  TrafficSum total;
  bool has_rings = false;
  std::optional<std::size_t> connection;  ///< Whose PSNs the columns have.
  /// For each row of the table, whether one of its packets is listed, at any time.
  std::vector<bool> has_connection;

  /// Those rows, the worst first.
  [[nodiscard]] std::vector<std::size_t> listed_connections() const;
  /// When that column begins.
  [[nodiscard]] Time time_of(std::size_t column) const;
};

/// The result is cut short once `stops` is set.
[[nodiscard]] Plot plot(const Survey& survey, const PlotRequest& request,
                        const std::atomic<bool>& stops = false);

}  // namespace fabscope
