#include "replay/import/packets/points/joining.h"

namespace fabscope::points {
namespace {

struct Seam {
  std::ptrdiff_t likeness = 0;  ///< Of the two names. Hosts with one clock may rotate together.
  Time pause{};
  PointIndex before = 0;
  PointIndex after = 0;
};

/// A file with nothing that could be known again may belong to any.
bool may_share_hosts(const Survey& survey, PointIndex one, PointIndex other) {
  const auto first_of = [&](int point) { return survey.totals.lower_bound({point, 0}); };
  return first_of(one) == first_of(one + 1) || first_of(other) == first_of(other + 1) ||
         std::any_of(first_of(one), first_of(one + 1), [&](const auto& it) {
           const std::uint32_t direction = it.first.second;
           return survey.totals.contains({other, direction}) ||
                  survey.totals.contains({other, direction ^ 1U});
         });
}

bool differ_in_numbers(std::string_view one, std::string_view other) {
  const auto letters = std::views::filter([](char it) { return it < '0' || it > '9'; });
  return std::ranges::equal(one | letters, other | letters);
}

/// The likeliest first.
std::vector<Seam> possible_seams(const Survey& survey) {
  constexpr Time longest_pause = std::chrono::minutes(1);
  constexpr std::size_t most_candidates = 64;
  std::multimap<Time, PointIndex> starts;
  for (const PointIndex at : survey.point_indices()) starts.emplace(survey.points[at].start, at);
  std::vector<Seam> seams;
  for (const auto& [start, before] : starts) {
    const Point& one = survey.points[before];
    std::size_t count = 0;
    for (auto next = starts.lower_bound(one.end);
         next != starts.end() && next->first - one.end <= longest_pause &&
         count++ < most_candidates;
         ++next) {
      const Point& other = survey.points[next->second];
      if (next->second > before && other.inputs != one.inputs &&
          differ_in_numbers(one.name, other.name) && may_share_hosts(survey, before, next->second))
        seams.push_back({std::ranges::mismatch(one.name, other.name).in1 - one.name.begin(),
                         other.start - one.end, before, next->second});
    }
  }
  std::ranges::sort(seams, {}, [](const Seam& it) {
    return std::tuple(-it.likeness, it.pause, it.before, it.after);
  });
  return seams;
}

/// "job.pcap" of "job.pcap12", and "job" of "job_00012_20240517093000.pcapng".
std::string_view without_file_number(std::string_view name) {
  constexpr std::string_view numbers = "_00000_00000000000000.";
  const auto fits = [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  };
  const std::size_t base = name.rfind('/') + 1;
  if (const auto found = std::ranges::search(name.substr(base), numbers, fits); !found.empty())
    return {name.begin(), found.begin()};
  const std::size_t extension = name.rfind(".pcap");
  return extension == std::string_view::npos || extension < base ||
                 name.substr(extension + 5).find_first_not_of("0123456789") !=
                     std::string_view::npos
             ? name
             : name.substr(0, extension + 5);
}

/// Each point becomes part of its head, which is no later one. Returns whether any was another.
bool join_points(Survey& survey, std::span<const PointIndex> heads) {
  std::vector<Point> points;
  std::vector<PointIndex> new_indices(heads.size());
  for (const PointIndex at : survey.point_indices()) {
    const Point& part = survey.points[at];
    if (heads[at] == at) {
      new_indices[at] = static_cast<PointIndex>(points.size());
      points.push_back(part);
      continue;
    }
    new_indices[at] = new_indices[heads[at]];
    Point& point = points[new_indices[at]];
    if (part.inputs != point.inputs) point.inputs.push_back(part.inputs[0]);
    point.start = std::min(point.start, part.start);
    point.end = std::max(point.end, part.end);
    point.frame_count += part.frame_count;
  }
  if (points.size() == heads.size()) return false;
  survey.points = std::move(points);
  for (Sighting& sighting : survey.sightings) sighting.point = new_indices[sighting.point];
  survey.index();
  return true;
}

}  // namespace

bool join_interfaces(Survey& survey, std::span<const Link> links,
                     std::span<const InputStream> inputs) {
  const auto input_of = [&](PointIndex point) { return survey.points[point].inputs[0]; };
  std::vector<bool> has_link(inputs.size());
  for (const Link& link : links)
    if (input_of(link.one) == input_of(link.other)) has_link[input_of(link.one)] = true;
  std::vector<PointIndex> heads;
  for (const PointIndex at : survey.point_indices()) {
    const bool joins = at != 0 && input_of(heads.back()) == input_of(at) && !has_link[input_of(at)];
    heads.push_back(joins ? heads.back() : at);
    if (joins) survey.points[heads.back()].name = inputs[input_of(at)].name();
  }
  return join_points(survey, heads);
}

bool are_named_as_rotated(std::span<const InputStream> inputs) {
  return std::ranges::all_of(inputs.subspan(1), [&](const InputStream& it) {
    return it.name() != inputs[0].name() &&
           without_file_number(it.name()) == without_file_number(inputs[0].name());
  });
}

bool join_rotated_files(Survey& survey, std::span<const Link> links) {
  std::vector<PointIndex> successors(survey.points.size(), no_point);
  const std::vector<Seam> seams = possible_seams(survey);
  if (seams.empty()) return false;
  // Names part where a number gains a digit, so a file that fits in between is taken first.
  const auto skips_file = [&](const Seam& seam) {
    return std::ranges::any_of(seams, [&](const Seam& it) {
      return it.after == seam.after && it.likeness + 1 >= seam.likeness && it.pause < seam.pause &&
             survey.points[it.before].start >= survey.points[seam.before].end;
    });
  };
  std::vector<PointIndex> heads(survey.points.size());
  std::ranges::copy(survey.point_indices(), heads.begin());
  const auto are_linked = [&](const Seam& seam) {
    return std::ranges::any_of(links, [&](const Link& it) {
      return std::minmax(heads[it.one], heads[it.other]) ==
             std::minmax(heads[seam.before], heads[seam.after]);
    });
  };
  for (const Seam& seam : seams) {
    if (successors[seam.before] != no_point || heads[seam.after] != seam.after ||
        skips_file(seam) || are_linked(seam))
      continue;
    successors[seam.before] = seam.after;
    for (PointIndex at = seam.after; at != no_point; at = successors[at])
      heads[at] = heads[seam.before];
  }
  for (const PointIndex last : survey.point_indices())
    if (std::string& name = survey.points[heads[last]].name;
        heads[last] != last && successors[last] == no_point)
      name += ".." + survey.points[last].name;
  return join_points(survey, heads);
}

}  // namespace fabscope::points
