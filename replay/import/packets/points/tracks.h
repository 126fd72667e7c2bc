#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "replay/import/packets/points/links.h"

namespace fabscope::points {

/// Follows each packet through captures of the same traffic that were taken at several points. They
/// need no common clock: packets are known again by their headers.
class Tracks {
 public:
  /// Null where no two files or interfaces share traffic. If there is too much to follow, it says
  /// so in `unexamined`.
  [[nodiscard]] static std::unique_ptr<Tracks> find(std::span<InputStream> inputs,
                                                    std::span<const std::uint16_t> usnic_ports,
                                                    std::vector<std::string>& unexamined);

  Tracks(Survey survey, std::span<const Link> links);

  /// On the common clock.
  [[nodiscard]] Time time_of(std::size_t input, std::uint64_t frame, Time own) const;
  /// When the last capture ended.
  [[nodiscard]] Time end() const;
  /// Nothing if no other point sees its hosts. `object_for` gives the object of a point, and times
  /// count from `origin`.
  [[nodiscard]] std::optional<TrackedPacket> track(
      std::size_t input, std::uint64_t frame, Time origin,
      const std::function<ObjectId(const Point&)>& object_for) const;
  /// Whether two points have its flow, and so would show a loss between them.
  [[nodiscard]] bool is_watched(std::size_t input, std::uint64_t frame) const;
  /// For the report: the order of the points, and their clocks.
  [[nodiscard]] std::span<const std::string> lines() const { return lines_; }

 private:
  /// Puts packets in the order in which they set out.
  using Departure = std::pair<Time, std::uint32_t>;
  /// What a point has of a flow.
  struct Share {
    Departure first{max_time, 0};
    Departure last{-max_time, 0};
    std::uint32_t newest_previous = 0;
    Time latest_time{};
  };
  /// The sizes that reach a point in one direction, by when they left the point before.
  struct Sizes {
    std::vector<std::pair<Time, std::uint16_t>> rising;   ///< Each larger than all before it.
    std::vector<std::pair<Time, std::uint16_t>> falling;  ///< Each larger than all after it.
  };

  [[nodiscard]] const Sighting* sighting_of(std::size_t input, std::uint64_t frame) const;
  [[nodiscard]] Departure departure_of(std::uint32_t sighting) const;
  [[nodiscard]] Time margin_of(PointIndex one, PointIndex other) const;
  void describe_paths();
  void join(std::span<Survey::Run> runs);
  void join_run(std::vector<std::uint32_t>& ends, Survey::Run run);
  void note_arrival(std::uint32_t index);
  void find_next_point(std::uint32_t index);
  void settle(std::uint32_t index);

  Survey survey_;
  Paths paths_;
  std::vector<std::string> lines_;
  boost::unordered_flat_map<std::pair<std::uint32_t, PointIndex>, Share> shares_;  ///< By flow.
  boost::unordered_flat_map<std::pair<std::uint32_t, PointIndex>, Sizes> sizes_;  ///< By direction.
  /// Of each point: others have packets that must have passed it after its end.
  std::vector<bool> was_stopped_;
};

}  // namespace fabscope::points
