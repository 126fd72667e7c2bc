#pragma once

#include <map>
#include <ranges>

#include "core/trace/tracked_packet.h"
#include "core/transports/roce/wire/units.h"
#include "replay/io/input_stream.h"

namespace fabscope::points {

using PointIndex = std::uint16_t;
inline constexpr PointIndex no_point = UINT16_MAX;
inline constexpr std::uint32_t no_index = UINT32_MAX;

/// A file, or an interface that shares packets with another of its file; or several such that were
/// rotated.
struct Point {
  std::vector<std::size_t> inputs;
  std::string name;
  Time start = max_time;
  Time end = -max_time;
  std::size_t frame_count = 0;
  Time shift{};  ///< What was added to its last time.
  Time delay{};  ///< Of a packet, to or from the point whose clock is used.
};

/// The packets from one host to a queue pair or port of another.
struct Flow {
  std::uint32_t hosts = 0;
  bool is_reversed = false;  ///< It comes from the second of those.
  bool ids_move = false;     ///< So no resend has the bytes of the first transmission.
  std::optional<std::uint16_t> first_id;

  [[nodiscard]] std::uint32_t direction() const { return 2 * hosts + (is_reversed ? 1 : 0); }
};

enum class Sort : std::uint8_t { request, response, ack, datagram, tcp, other };

/// One frame of a file.
struct Sighting {
  Time time{};
  std::uint32_t flow = no_index;      ///< None for what cannot be known again.
  std::uint32_t ordinal = 0;          ///< Among those of its point and direction.
  std::uint32_t previous = no_index;  ///< The same packet at the point before.
  PointIndex point = 0;
  PointIndex last = no_point;
  PointIndex next = no_point;
  std::uint16_t size = 0;
  std::uint8_t hop_limit = 0;
  Passage passage = Passage::arrived;
  Sort sort : 3 = Sort::other;
  bool is_damaged : 1 = false;
  bool is_followed : 1 = false;   ///< A later point has it.
  bool is_ambiguous : 1 = false;  ///< Its `previous` was chosen among packets that look alike.
};

/// Every frame of the inputs, with a hash of what no switch or router changes.
struct Survey {
  static constexpr std::size_t capacity = 30'000'000;
  using Print = std::pair<std::uint64_t, std::uint32_t>;  ///< The hash, and the sighting.

  /// A quick pass in bounded memory. In a large input it looks only at a sample.
  [[nodiscard]] static bool finds_shared_packet(std::span<InputStream> inputs,
                                                std::span<const std::uint16_t> usnic_ports);
  /// Nothing if there are more frames than its capacity.
  [[nodiscard]] static std::optional<Survey> of(std::span<InputStream> inputs,
                                                std::span<const std::uint16_t> usnic_ports);

  /// Sorts the prints and counts the sightings, for the points that they now have.
  void index();

  /// Those at one point that look alike, in their order.
  using Run = std::span<const Print>;
  /// Visits each hash that several points have, with a run for each.
  void for_each_shared(const std::function<void(std::span<Run>)>& visit) const;
  [[nodiscard]] PointIndex point_of(Run run) const { return sightings[run[0].second].point; }
  [[nodiscard]] auto point_indices() const {
    return std::views::iota(PointIndex{}, static_cast<PointIndex>(points.size()));
  }
  [[nodiscard]] const Flow& flow_of(std::uint32_t sighting) const {
    return flows[sightings[sighting].flow];
  }

  std::vector<Point> points;
  std::vector<std::pair<roce::Address, roce::Address>> hosts;
  std::vector<Flow> flows;
  std::vector<Sighting> sightings;  ///< By when their files start, and by frame.
  /// Where those of each input begin and end.
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  std::vector<Print> prints;  ///< By hash and point.
  /// How many sightings each point has in each direction.
  std::map<std::pair<PointIndex, std::uint32_t>, std::uint32_t> totals;
};

}  // namespace fabscope::points
