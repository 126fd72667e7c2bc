#include "replay/import/packets/points/clocks.h"

#include <fmt/core.h>

#include <numeric>

#include "core/base/text.h"

namespace fabscope::points {
namespace {

Time median_of(std::vector<Time> times) {
  if (times.empty()) return {};
  const auto middle = times.begin() + static_cast<std::ptrdiff_t>(times.size() / 2);
  std::ranges::nth_element(times, middle);
  return *middle;
}

/// What has to be added to one point's times.
class ClockOffset {
 public:
  /// A packet at the point, and how much later the other clock has it.
  struct Reading {
    Time time{};
    Time lag{};
    bool is_outward = false;  ///< It passes this point first, so its way adds to the lag.
  };

  explicit ClockOffset(std::vector<Reading> readings) {
    constexpr Time knot_distance = std::chrono::milliseconds(250);
    std::ranges::sort(readings, {}, &Reading::time);
    std::vector<std::pair<Time, Lags>> periods;
    for (auto first = readings.begin(); first != readings.end();) {
      const auto end =
          std::ranges::lower_bound(readings, first->time + knot_distance, {}, &Reading::time);
      periods.emplace_back(first->time, Lags::of({first, end}));
      first = end;
    }
    std::vector<Time> delays;
    for (const auto& [time, lags] : periods)
      if (lags.outward && lags.inward) delays.push_back(*lags.outward / 2 - *lags.inward / 2);
    delay_ = std::clamp<Time>(median_of(delays), Time(), std::chrono::seconds(1));
    for (const auto& [time, lags] : periods) knots_.emplace_back(time, lags.offset(delay_));
    drop_wild_ends();
  }

  [[nodiscard]] Time delay() const { return delay_; }

  [[nodiscard]] Time at(Time time) const {
    const auto after = std::ranges::upper_bound(knots_, time, {}, &Knot::first);
    if (after == knots_.begin()) return after->second;
    const Knot& before = *std::prev(after);
    if (after == knots_.end()) return before.second;
    const double share = static_cast<double>((time - before.first).count()) /
                         static_cast<double>((after->first - before.first).count());
    return before.second +
           std::chrono::duration_cast<Time>(share * (after->second - before.second));
  }

 private:
  using Knot = std::pair<Time, Time>;
  struct Lags {
    std::optional<Time> outward;
    std::optional<Time> inward;

    static Lags of(std::span<const Reading> readings) {
      const auto median = [&](bool is_outward) {
        std::vector<Time> lags;
        for (const Reading& reading : readings)
          if (reading.is_outward == is_outward) lags.push_back(reading.lag);
        return lags.empty() ? std::nullopt : std::optional(median_of(std::move(lags)));
      };
      return {median(true), median(false)};
    }
    [[nodiscard]] Time offset(Time delay) const {
      if (outward && inward) return Time(std::midpoint(outward->count(), inward->count()));
      return outward ? *outward - delay : inward.value_or(Time()) + delay;
    }
  };

  /// Where one capture ends, the other may have only the resend of its last packets.
  void drop_wild_ends() {
    const auto is_wild = [](const Knot& knot, const Knot& neighbour) {
      return std::chrono::abs(knot.second / 2 - neighbour.second / 2) >
             std::chrono::abs(knot.first - neighbour.first) / 20;
    };
    if (knots_.size() > 1 && is_wild(knots_.back(), knots_[knots_.size() - 2]) &&
        (knots_.size() == 2 || !is_wild(knots_[knots_.size() - 2], knots_[knots_.size() - 3])))
      knots_.pop_back();
    if (knots_.size() > 2 && is_wild(knots_[0], knots_[1])) knots_.erase(knots_.begin());
  }

  std::vector<Knot> knots_;
  Time delay_{};
};

class Aligner {
 public:
  explicit Aligner(Survey& survey) : survey_(survey), is_set_(survey.points.size()) {}

  /// Keeps that point's clock, unless it has been set, and sets all that links lead to.
  void spread_from(PointIndex root, const std::multimap<PointIndex, const Link*>& links) {
    if (is_set_[root] || !links.contains(root)) return;
    is_set_[root] = true;
    std::vector<PointIndex> reached{root};
    for (std::size_t at = 0; at < reached.size(); ++at)
      for (auto [entry, end] = links.equal_range(reached[at]); entry != end; ++entry) {
        const Link& link = *entry->second;
        const PointIndex point = link.one == entry->first ? link.other : link.one;
        if (is_set_[point]) continue;
        move(point, offset_by(link, point));
        survey_.points[point].delay += survey_.points[entry->first].delay;
        reached.push_back(point);
        const Time shift = survey_.points[point].shift;
        lines.push_back(
            fmt::format("the clock of {} is {} {} that of {}, whose times are used",
                        survey_.points[point].name, format_duration(std::chrono::abs(shift)),
                        shift > Time() ? "behind" : "ahead of", survey_.points[root].name));
      }
  }

  std::vector<std::string> lines;

 private:
  [[nodiscard]] ClockOffset offset_by(const Link& link, PointIndex point) const {
    std::vector<ClockOffset::Reading> readings;
    readings.reserve(link.twins.size());
    for (auto [own, known] : link.twins) {
      if (point != link.one) std::swap(own, known);
      const Time time = survey_.sightings[own].time;
      readings.push_back({time, survey_.sightings[known].time - time,
                          link.starts_at_one(survey_.flow_of(own)) == (point == link.one)});
    }
    return ClockOffset(std::move(readings));
  }

  void move(PointIndex index, const ClockOffset& offset) {
    const auto moved = [&](Time time) {
      return std::clamp(time + offset.at(time), Time(), max_time);
    };
    Point& point = survey_.points[index];
    for (const std::size_t input : point.inputs)
      for (auto [at, end] = survey_.ranges[input]; at < end; ++at)
        if (Sighting& sighting = survey_.sightings[at]; sighting.point == index)
          sighting.time = moved(sighting.time);
    point.shift = offset.at(point.end);
    point.delay = offset.delay();
    point.start = moved(point.start);
    point.end = moved(point.end);
    is_set_[index] = true;
  }

  Survey& survey_;
  std::vector<bool> is_set_;
};

}  // namespace

std::vector<std::string> align_clocks(Survey& survey, std::span<const Link> links,
                                      const Paths& paths) {
  // Connections are timed at the first point that their requests pass.
  std::vector<std::pair<std::int64_t, PointIndex>> ranking;
  ranking.reserve(survey.points.size());
  for (const PointIndex point : survey.point_indices()) ranking.emplace_back(0, point);
  for (const Sighting& it : survey.sightings)
    if (it.sort == Sort::request || it.sort == Sort::datagram)
      if (const auto stops = paths.of(survey.flows[it.flow]);
          !stops.empty() && paths.rank(survey.flows[it.flow], it.point) == stops[0].rank)
        --ranking[it.point].first;
  std::ranges::sort(ranking);
  std::multimap<PointIndex, const Link*> by_point;
  for (const Link& link : links) by_point.insert({{link.one, &link}, {link.other, &link}});
  Aligner aligner(survey);
  for (const auto& [score, point] : ranking) aligner.spread_from(point, by_point);
  return std::move(aligner.lines);
}

}  // namespace fabscope::points
