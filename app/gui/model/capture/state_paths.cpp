#include "app/gui/model/capture/state_paths.h"

#include <algorithm>

namespace fabscope::gui {

std::span<const StatePaths::Step> StatePaths::of(const Object& object) {
  constexpr std::size_t max_paths = 1024;
  constexpr std::ptrdiff_t max_steps = 4096;
  if (paths_.size() > max_paths) paths_.clear();
  Path& path = paths_.try_emplace(object.id, Path{.searched = object.created}).first->second;
  path.wanted = object.changed;
  const auto end = std::ranges::upper_bound(path.steps, path.wanted, {}, &Step::seq);
  return {end - std::min(max_steps, end - path.steps.begin()), end};
}

Seq StatePaths::next() const {
  Seq earliest = never;
  for (const auto& [id, path] : paths_)
    if (path.searched < path.wanted) earliest = std::min(earliest, path.searched + 1);
  return earliest;
}

void StatePaths::search(Source& source) {
  const Seq from = next();
  const Source::Summary* summary = source.summary_at(from);
  const Seq last = summary == nullptr ? never : summary->last;
  const bool has_changes = summary != nullptr && (summary->kinds >> raw(Kind::state) & 1U) != 0;
  for (const Event& event : has_changes ? source.events_from(from) : std::span<const Event>()) {
    const auto found = event.action == Action::changed ? paths_.find(event.object) : paths_.end();
    if (found == paths_.end()) continue;
    Path& path = found->second;
    const bool continues = path.searched + 1 >= from && path.searched < event.seq;
    if (continues && (path.steps.empty() || path.steps.back().state != event.name))
      path.steps.push_back({event.seq, std::string(event.name)});
  }
  for (auto& [id, path] : paths_)
    if (path.searched + 1 >= from) path.searched = std::max(path.searched, last);
}

}  // namespace fabscope::gui
