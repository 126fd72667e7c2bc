#include "replay/import/packets/points/links.h"

namespace fabscope::points {
namespace {

int order_of(auto one, auto other) {
  return static_cast<int>(one > other) - static_cast<int>(one < other);
}

/// Which of two points is nearer the first of two hosts. A positive number speaks for `one`.
class OrderVote {
 public:
  void add(const Survey& survey, Link::Twins twins) {
    constexpr Time longest_pause = std::chrono::milliseconds(100);
    const Sighting& one = survey.sightings[twins.first];
    const Sighting& other = survey.sightings[twins.second];
    const Flow& flow = survey.flows[one.flow];
    const int sense = flow.is_reversed ? -1 : 1;
    by_hops_ += std::int64_t{sense} * order_of(one.hop_limit, other.hop_limit);
    // The difference of the clocks drops out between two packets that go opposite ways.
    const Time lag = other.time - one.time;
    if (latest_sense_ == -sense && one.time - latest_time_ < longest_pause) {
      // Two clocks drift apart by up to 200 ppm.
      const bool is_clear =
          std::chrono::abs(lag / 2 - latest_lag_ / 2) > (one.time - latest_time_) / 10'000;
      const int vote = is_clear ? sense * order_of(lag, latest_lag_) : 0;
      by_time_ += vote;
      timed_count_ += std::abs(vote);
      ++turn_count_;
    }
    std::tie(latest_sense_, latest_time_, latest_lag_) = std::tuple(sense, one.time, lag);

    // The later point lacks what was lost between them.
    const std::int64_t lead = std::int64_t{one.ordinal} - other.ordinal;
    if (const auto earlier = std::exchange(leads_[flow.is_reversed ? 1 : 0], lead))
      by_losses_ += sense * (lead - *earlier);
    else
      by_totals_ += sense * (std::int64_t{survey.totals.at({one.point, flow.direction()})} -
                             survey.totals.at({other.point, flow.direction()}) - lead);
  }

  [[nodiscard]] bool is_one_nearer() const {
    const bool is_timed = 2 * std::abs(by_time_) > timed_count_ && 4 * timed_count_ >= turn_count_;
    for (const std::int64_t vote : {by_hops_, is_timed ? by_time_ : 0, by_losses_, by_totals_})
      if (vote != 0) return vote > 0;
    return true;
  }
  /// Two runs of one program, with the same packets, do not keep such step.
  [[nodiscard]] bool is_in_step() const {
    return turn_count_ != 0 && 10 * std::abs(by_time_) >= 9 * timed_count_;
  }

 private:
  std::int64_t by_hops_ = 0;
  std::int64_t by_time_ = 0;
  std::int64_t by_losses_ = 0;
  std::int64_t by_totals_ = 0;
  std::int64_t turn_count_ = 0;
  std::int64_t timed_count_ = 0;
  int latest_sense_ = 0;
  Time latest_time_{};
  Time latest_lag_{};
  std::array<std::optional<std::int64_t>, 2> leads_;
};

std::optional<Link> link_of(const Survey& survey, std::vector<Link::Twins> twins) {
  std::ranges::sort(twins, {}, [&](const Link::Twins& it) {
    return std::pair(survey.sightings[it.first].time, it.first);
  });
  Link link{survey.sightings[twins[0].first].point, survey.sightings[twins[0].second].point};
  std::map<std::uint32_t, OrderVote> votes;
  std::size_t ack_count = 0;
  std::size_t unrepeated_count = 0;
  bool has_moving_id = false;
  for (const Link::Twins& pair : twins) {
    const Sort sort = survey.sightings[pair.first].sort;
    const Flow& flow = survey.flow_of(pair.first);
    votes[flow.hosts].add(survey, pair);
    ack_count += sort == Sort::ack ? 1 : 0;
    unrepeated_count += sort == Sort::tcp || sort == Sort::datagram ? 1 : 0;
    has_moving_id = has_moving_id || (flow.ids_move && sort < Sort::datagram);
  }
  constexpr std::size_t beyond_chance = 3;
  const Point& one = survey.points[link.one];
  const Point& other = survey.points[link.other];
  const bool overlap = one.start < other.end && other.start < one.end;
  // A window that was sent twice, with a new file between, is not most of both.
  constexpr std::size_t least_twin_count = 16;
  const bool is_most = twins.size() >= least_twin_count &&
                       2 * twins.size() > std::max(one.frame_count, other.frame_count);
  const bool in_step = ack_count >= (is_most ? 1 : beyond_chance) &&
                       std::ranges::any_of(votes, [](auto& it) { return it.second.is_in_step(); });
  if (!overlap && !has_moving_id && unrepeated_count < beyond_chance && !in_step)
    return std::nullopt;
  for (const auto& [hosts, vote] : votes)
    link.is_one_nearer_first_host[hosts] = vote.is_one_nearer();
  link.twins = std::move(twins);
  return link;
}

}  // namespace

std::vector<Link> find_links(const Survey& survey) {
  // A packet that is sent again and again may be in each of a thousand rotated files.
  constexpr std::size_t most_neighbours = 8;
  struct Shared {
    std::vector<Link::Twins> certain;
    std::vector<Link::Twins> guessed;
  };
  std::map<std::pair<PointIndex, PointIndex>, Shared> shared;
  survey.for_each_shared([&](std::span<Survey::Run> runs) {
    for (std::size_t at = 0; at < runs.size(); ++at)
      for (const Survey::Run other :
           runs.subspan(at + 1, std::min(most_neighbours, runs.size() - at - 1))) {
        const Survey::Run one = runs[at];
        Shared& both = shared[{survey.point_of(one), survey.point_of(other)}];
        if (one.size() != other.size())
          both.guessed.emplace_back(one[0].second, other[0].second);
        else
          for (std::size_t index = 0; index < one.size(); ++index)
            both.certain.emplace_back(one[index].second, other[index].second);
      }
  });
  std::vector<Link> links;
  for (auto& [ends, both] : shared) {
    // Each two hosts need some, to have their points put in order.
    std::vector<bool> is_certain(both.guessed.empty() ? 0 : survey.hosts.size());
    if (!both.guessed.empty())
      for (const Link::Twins& it : both.certain) is_certain[survey.flow_of(it.first).hosts] = true;
    std::ranges::copy_if(
        both.guessed, std::back_inserter(both.certain),
        [&](const Link::Twins& it) { return !is_certain[survey.flow_of(it.first).hosts]; });
    if (auto link = link_of(survey, std::move(both.certain))) links.push_back(std::move(*link));
  }
  return links;
}

Paths::Paths(const Survey& survey, std::span<const Link> links) : stops_(2 * survey.hosts.size()) {
  std::map<std::size_t, std::vector<std::pair<PointIndex, PointIndex>>> steps;
  for (const Link& link : links)
    for (const auto& [hosts, is_one_first] : link.is_one_nearer_first_host)
      steps[hosts].push_back(is_one_first ? std::pair(link.one, link.other)
                                          : std::pair(link.other, link.one));
  for (const auto& [hosts, pairs] : steps) {
    // The longest chain of points before each. The limit ends it where the votes form a circle.
    constexpr int longest_path = 16;
    std::map<PointIndex, int> ranks;
    for (int round = 0; round < longest_path; ++round)
      for (const auto& [before, after] : pairs) {
        const int least = ranks[before] + 1;
        ranks[after] = std::max(ranks[after], least);
      }
    for (const auto& [point, rank] : ranks) {
      stops_[2 * hosts].push_back({point, rank});
      stops_[2 * hosts + 1].push_back({point, -rank});
    }
  }
  for (std::vector<Stop>& stops : stops_)
    std::ranges::sort(stops, {}, [](const Stop& it) { return std::pair(it.rank, it.point); });
}

std::optional<int> Paths::rank(const Flow& flow, PointIndex point) const {
  const std::span<const Stop> stops = of(flow);
  const auto stop = std::ranges::find(stops, point, &Stop::point);
  return stop == stops.end() ? std::nullopt : std::optional(stop->rank);
}

}  // namespace fabscope::points
