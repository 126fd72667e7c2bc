#include "replay/import/packets/points/tracks.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "replay/import/packets/packet_file.h"
#include "replay/import/packets/points/clocks.h"
#include "replay/import/packets/points/joining.h"

namespace fabscope::points {

std::unique_ptr<Tracks> Tracks::find(std::span<InputStream> inputs,
                                     std::span<const std::uint16_t> usnic_ports,
                                     std::vector<std::string>& unexamined) {
  if (inputs.empty() ||
      (are_named_as_rotated(inputs) && !PacketFile::begins_with_several_interfaces(inputs[0])))
    return nullptr;
  for (InputStream& input : inputs) input.make_rewindable();
  if (!Survey::finds_shared_packet(inputs, usnic_ports)) return nullptr;
  std::optional<Survey> survey = Survey::of(inputs, usnic_ports);
  if (!survey) {
    unexamined.push_back(fmt::format(
        "{}: the files share packets, but have more than the {} that can be compared, so they are "
        "merged by their own clocks; check each alone, or cut them with editcap",
        inputs[0].name(), Survey::capacity));
    return nullptr;
  }
  std::vector<Link> links = find_links(*survey);
  if (join_interfaces(*survey, links, inputs)) links = find_links(*survey);
  if (!links.empty() && join_rotated_files(*survey, links)) links = find_links(*survey);
  return links.empty() ? nullptr : std::make_unique<Tracks>(std::move(*survey), links);
}

Tracks::Tracks(Survey survey, std::span<const Link> links)
    : survey_(std::move(survey)), paths_(survey_, links), was_stopped_(survey_.points.size()) {
  describe_paths();
  std::ranges::move(align_clocks(survey_, links, paths_), std::back_inserter(lines_));
  constexpr std::size_t most_lines = 8;
  if (const std::size_t count = lines_.size(); count > most_lines) {
    lines_.resize(most_lines - 1);
    lines_.push_back(fmt::format("and {} more such lines", count - lines_.size()));
  }
  survey_.for_each_shared([this](std::span<Survey::Run> runs) { join(runs); });
  survey_.prints = {};
  const auto for_each_tracked = [this](auto step) {
    for (std::uint32_t index = 0; index < survey_.sightings.size(); ++index)
      if (const Sighting& it = survey_.sightings[index];
          it.flow != no_index && paths_.rank(survey_.flows[it.flow], it.point))
        (this->*step)(index);
  };
  for_each_tracked(&Tracks::note_arrival);
  for_each_tracked(&Tracks::settle);
}

void Tracks::describe_paths() {
  std::vector<bool> is_told(survey_.hosts.size());
  for (const Sighting& sighting : survey_.sightings) {
    if (sighting.sort != Sort::request && sighting.sort != Sort::datagram) continue;
    const Flow& flow = survey_.flows[sighting.flow];
    if (is_told[flow.hosts] || paths_.of(flow).empty()) continue;
    is_told[flow.hosts] = true;
    std::string names;
    for (std::optional<int> rank; const Paths::Stop& stop : paths_.of(flow)) {
      if (rank) names += rank == stop.rank ? " or " : ", then ";
      names += survey_.points[stop.point].name;
      rank = stop.rank;
    }
    auto [source, destination] = survey_.hosts[flow.hosts];
    if (flow.is_reversed) std::swap(source, destination);
    lines_.push_back(
        fmt::format("packets from {} to {} pass {}", source.text(), destination.text(), names));
  }
}

void Tracks::join(std::span<Survey::Run> runs) {
  const Flow& flow = survey_.flow_of(runs[0][0].second);
  const auto rank_of = [&](Survey::Run run) { return paths_.rank(flow, survey_.point_of(run)); };
  std::ranges::sort(runs, {}, [&](Survey::Run it) { return std::pair(rank_of(it), it[0].second); });
  // The latest sighting of each packet at the points before, and at those of the rank in hand.
  std::vector<std::uint32_t> ends;
  std::vector<std::uint32_t> level;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    if (!rank_of(runs[at])) continue;
    if (at != 0 && rank_of(runs[at]) != rank_of(runs[at - 1])) {
      ends.insert(ends.end(), level.begin(), level.end());
      level.clear();
      std::ranges::sort(
          ends, {}, [&](std::uint32_t it) { return Departure(survey_.sightings[it].time, it); });
    }
    join_run(ends, runs[at]);
    for (const auto& [hash, sighting] : runs[at]) level.push_back(sighting);
  }
}

void Tracks::join_run(std::vector<std::uint32_t>& ends, Survey::Run run) {
  constexpr Time longest_way = std::chrono::milliseconds(400);
  std::vector<Sighting>& sightings = survey_.sightings;
  const auto distance = [&](std::size_t end, std::size_t at) {
    const Sighting& before = sightings[ends[end]];
    const Sighting& after = sightings[run[at].second];
    const Time delay =
        std::chrono::abs(survey_.points[before.point].delay - survey_.points[after.point].delay);
    return after.time - before.time - delay;
  };
  // Packets that look alike keep their order, so only the surplus of one side is left over.
  for (std::size_t end = 0, at = 0; end < ends.size() && at < run.size();) {
    const Time gap = distance(end, at);
    const auto is_nearer = [&](Time other) {
      return std::chrono::abs(other) < std::chrono::abs(gap);
    };
    if (gap > longest_way ||
        (ends.size() - end > run.size() - at && is_nearer(distance(end + 1, at)))) {
      ++end;
    } else if (gap < -longest_way ||
               (run.size() - at > ends.size() - end && is_nearer(distance(end, at + 1)))) {
      ++at;
    } else {
      Sighting& sighting = sightings[run[at++].second];
      sighting.previous = ends[end++];
      sighting.is_ambiguous = ends.size() != run.size();
      sightings[sighting.previous].is_followed = true;
    }
  }
  std::erase_if(ends, [&](std::uint32_t it) { return sightings[it].is_followed; });
}

Tracks::Departure Tracks::departure_of(std::uint32_t sighting) const {
  while (survey_.sightings[sighting].previous != no_index)
    sighting = survey_.sightings[sighting].previous;
  return {survey_.sightings[sighting].time, sighting};
}

/// How far apart the times of one packet at those points may be.
Time Tracks::margin_of(PointIndex one, PointIndex other) const {
  return std::chrono::milliseconds(1) +
         4 * (survey_.points[one].delay + survey_.points[other].delay);
}

void Tracks::note_arrival(std::uint32_t index) {
  Sighting& sighting = survey_.sightings[index];
  const Flow& flow = survey_.flows[sighting.flow];
  Share& share = shares_[{sighting.flow, sighting.point}];
  share.first = std::min(share.first, departure_of(index));
  share.last = std::max(share.last, departure_of(index));
  if (sighting.previous == no_index) {
    for (const Paths::Stop& stop : paths_.of(flow))
      if (stop.rank < paths_.rank(flow, sighting.point) && sighting.sort < Sort::tcp &&
          sighting.time > survey_.points[stop.point].end + margin_of(stop.point, sighting.point))
        was_stopped_[stop.point] = true;
    return;
  }
  const Sighting& before = survey_.sightings[sighting.previous];
  if (!sighting.is_ambiguous) {
    const Sighting& newest = survey_.sightings[share.newest_previous];
    // A file may have its interfaces in bursts, so both its order and its times have to agree.
    if (sighting.previous < share.newest_previous && newest.point == before.point &&
        before.time <= newest.time && sighting.time >= share.latest_time)
      sighting.passage = Passage::overtaken;
    else
      share.newest_previous = sighting.previous;
  }
  share.latest_time = std::max(share.latest_time, sighting.time);
  if (sighting.is_damaged && !before.is_damaged) sighting.passage = Passage::damaged;
  auto& [rising, falling] = sizes_[{flow.direction(), sighting.point}];
  if (rising.empty() || sighting.size > rising.back().second)
    rising.emplace_back(before.time, sighting.size);
  while (!falling.empty() && falling.back().second <= sighting.size) falling.pop_back();
  falling.emplace_back(before.time, sighting.size);
}

void Tracks::find_next_point(std::uint32_t index) {
  Sighting& sighting = survey_.sightings[index];
  const Flow& flow = survey_.flows[sighting.flow];
  const Departure departure = departure_of(index);
  sighting.passage = Passage::arrived;
  for (const Paths::Stop& stop : paths_.of(flow)) {
    if (stop.rank <= paths_.rank(flow, sighting.point)) continue;
    const Point& point = survey_.points[stop.point];
    const Time margin = margin_of(sighting.point, stop.point);
    const auto share = shares_.find({sighting.flow, stop.point});
    const bool has_flow = share != shares_.end();
    const bool has_begun =
        has_flow ? share->second.first < departure || point.start <= sighting.time - margin
                 : point.start <= sighting.time + margin;
    if (!has_begun) continue;
    Passage passage = has_flow ? Passage::lost : Passage::unseen;
    if (point.end < sighting.time + margin && !(has_flow && share->second.last > departure))
      passage = was_stopped_[stop.point] ? Passage::arrived : Passage::unwatched;
    // The nearest of those that tell most.
    if (passage == Passage::arrived || (sighting.next != no_point && passage >= sighting.passage))
      continue;
    sighting.passage = passage;
    sighting.next = stop.point;
  }
}

void Tracks::settle(std::uint32_t index) {
  std::vector<Sighting>& sightings = survey_.sightings;
  const Sighting& final = sightings[index];
  if (final.is_followed) return;
  // What befell it on the way: damage before all else, and a loss before a delay.
  Passage passage = Passage::arrived;
  std::pair stretch(final.point, no_point);
  for (const Sighting* it = &final; it->previous != no_index; it = &sightings[it->previous])
    if (it->passage != Passage::arrived && it->passage >= passage) {
      passage = it->passage;
      stretch = {sightings[it->previous].point, it->point};
    }
  find_next_point(index);
  if (passage == Passage::arrived ||
      (passage == Passage::overtaken && final.passage == Passage::lost)) {
    passage = final.passage;
    stretch = {final.point, final.next};
  }
  for (std::uint32_t at = index; at != no_index; at = sightings[at].previous) {
    sightings[at].passage = passage;
    std::tie(sightings[at].last, sightings[at].next) = stretch;
  }
}

const Sighting* Tracks::sighting_of(std::size_t input, std::uint64_t frame) const {
  // A file may have grown since the survey.
  const std::size_t index = survey_.ranges[input].first + frame - 1;
  return index < survey_.ranges[input].second ? &survey_.sightings[index] : nullptr;
}

Time Tracks::time_of(std::size_t input, std::uint64_t frame, Time own) const {
  if (const Sighting* sighting = sighting_of(input, frame)) return sighting->time;
  const auto point = std::ranges::find_if(
      survey_.points, [&](const Point& it) { return it.inputs.back() == input; });
  return point == survey_.points.end() ? own : std::clamp(own + point->shift, Time(), max_time);
}

Time Tracks::end() const { return std::ranges::max(survey_.points, {}, &Point::end).end; }

bool Tracks::is_watched(std::size_t input, std::uint64_t frame) const {
  const Sighting* sighting = sighting_of(input, frame);
  if (sighting == nullptr || sighting->last == no_point || sighting->passage == Passage::unwatched)
    return false;
  const Flow& flow = survey_.flows[sighting->flow];
  return std::ranges::any_of(paths_.of(flow), [&](const Paths::Stop& stop) {
    return stop.rank != paths_.rank(flow, sighting->point) &&
           shares_.contains({sighting->flow, stop.point});
  });
}

std::optional<TrackedPacket> Tracks::track(
    std::size_t input, std::uint64_t frame, Time origin,
    const std::function<ObjectId(const Point&)>& object_for) const {
  const Sighting* sighting = sighting_of(input, frame);
  if (sighting == nullptr || sighting->last == no_point) return std::nullopt;
  const Flow& flow = survey_.flows[sighting->flow];
  Time watched = origin;
  for (const Paths::Stop& stop : paths_.of(flow))
    if (stop.rank <= paths_.rank(flow, sighting->last))
      watched = std::max(watched, survey_.points[stop.point].end);
  const bool is_response = sighting->sort == Sort::response || sighting->sort == Sort::ack;
  TrackedPacket packet{
      .point = object_for(survey_.points[sighting->point]),
      .is_copy = is_response ? sighting->is_followed : sighting->previous != no_index,
      .is_final = !sighting->is_followed,
      .passage = sighting->passage,
      .last_point = object_for(survey_.points[sighting->last]),
      .next_point =
          sighting->next == no_point ? ObjectId::none : object_for(survey_.points[sighting->next]),
      .watched_ns = static_cast<std::uint64_t>((watched - origin).count()),
      .size = sighting->size};
  const auto sizes = sizes_.find({flow.direction(), sighting->next});
  if (!packet.is_missing() || sizes == sizes_.end()) return packet;
  for (const auto& [time, size] : sizes->second.rising)
    if (time <= sighting->time) packet.largest_before = size;
  const auto& falling = sizes->second.falling;
  const auto after =
      std::ranges::find_if(falling, [&](const auto& it) { return it.first > sighting->time; });
  if (after != falling.end()) packet.largest_after = after->second;
  return packet;
}

}  // namespace fabscope::points
