#include "app/gui/model/code/source_lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace fabscope::gui {
namespace {

using Match = FoundSource::Match;

Match match_of(const SourceText& source, const SourceStamp& stamp) {
  if (stamp.hash.empty()) return Match::unknown;
  if (stamp.hash != source.hash) return Match::changed;
  return stamp.is_newer ? Match::newer_than_build : Match::same;
}

FoundSource find_stamped(SourceFolders& folders, const SourceStamp& stamp,
                         const SourceFrame& frame) {
  FoundSource found{frame.file};
  // A folder that is only remembered may be another project's, with a file of the same name.
  const auto try_place = [&](const std::filesystem::path& place, bool is_meant) {
    const auto [source, refusal] = folders.read(place);
    if (is_meant && found.problem.empty()) found.problem = refusal;
    if (!source) return false;
    const bool is_the_one = source->hash == stamp.hash;
    const bool may_be = is_meant || (stamp.hash.empty() && source->text.contains(frame.function));
    if (is_the_one || (may_be && !found.source))
      found = {frame.file, source, match_of(*source, stamp)};
    return is_the_one;
  };
  if (try_place(stamp.path, true)) return found;
  for (const auto& [folder, is_new] : folders.all())
    for (const std::filesystem::path& place : places_below(folder, stamp.path))
      if (try_place(place, is_new)) return found;
  if (found.source || !found.problem.empty()) return found;
  if (stamp.path.is_absolute() && !folders.covers(stamp.path))
    found.unconfirmed = stamp.path.parent_path();
  else
    found.problem =
        fmt::format("{} is not there, nor in another confirmed folder", stamp.path.string());
  return found;
}

}  // namespace

FoundSource find_source(SourceFolders& folders, const SourceClues& clues,
                        const SourceFrame& frame) {
  constexpr std::size_t max_namesakes = 16;
  if (frame.file.contains('/') || frame.file.contains('\0'))
    return {.name = frame.file, .problem = frame.file + " is not the name of a source file"};
  std::set<SourceStamp> namesakes;
  for (const SourceStamp& stamp : clues.stamps)
    if (stamp.path.filename() == frame.file && namesakes.size() < max_namesakes)
      namesakes.insert(stamp);
  if (namesakes.empty()) namesakes.insert({(clues.likely_folder / frame.file).lexically_normal()});
  std::vector<FoundSource> candidates;
  candidates.reserve(namesakes.size());
  for (const SourceStamp& stamp : namesakes)
    candidates.push_back(find_stamped(folders, stamp, frame));
  const auto rank = [&](const FoundSource& it) {
    if (!it.source) return it.unconfirmed.empty() ? 0 : 2;
    return it.source->text.contains(frame.function) ? 3 : 1;
  };
  FoundSource best = *std::ranges::max_element(candidates, {}, rank);
  if (best.source && std::ranges::any_of(candidates, [&](const FoundSource& other) {
        return other.source != best.source && rank(other) >= 2;
      }))
    best.match = Match::one_of_several;
  return best;
}

}  // namespace fabscope::gui
