#pragma once

#include "replay/import/packets/points/survey.h"

namespace fabscope::points {

/// Two points that captured the same packets.
struct Link {
  /// A packet's sightings at `one` and at `other`.
  using Twins = std::pair<std::uint32_t, std::uint32_t>;

  /// Whether the packets of that flow pass `one` before `other`.
  [[nodiscard]] bool starts_at_one(const Flow& flow) const {
    return is_one_nearer_first_host.at(flow.hosts) != flow.is_reversed;
  }

  PointIndex one = 0;
  PointIndex other = 0;
  std::vector<Twins> twins;  ///< Those that are beyond doubt, if any are, by their time at `one`.
  std::map<std::uint32_t, bool> is_one_nearer_first_host;  ///< By the hosts that both see.
};

/// Files that only follow each other, and share a packet because it was sent again, have none.
[[nodiscard]] std::vector<Link> find_links(const Survey& survey);

/// The order of the points on the path between each two hosts.
class Paths {
 public:
  struct Stop {
    PointIndex point = 0;
    int rank = 0;  ///< Those on parallel paths have the same.
  };

  Paths(const Survey& survey, std::span<const Link> links);

  /// As the flow passes them.
  [[nodiscard]] std::span<const Stop> of(const Flow& flow) const {
    return stops_[flow.direction()];
  }
  /// Nothing if the point shares no packet of those hosts with another.
  [[nodiscard]] std::optional<int> rank(const Flow& flow, PointIndex point) const;

 private:
  std::vector<std::vector<Stop>> stops_;
};

}  // namespace fabscope::points
