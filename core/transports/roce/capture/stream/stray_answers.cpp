#include "core/transports/roce/capture/stream/stray_answers.h"

namespace fabscope::roce {

void StrayAnswers::add(const Path& path, const StrayAnswer& answer) {
  by_psn_.emplace(std::tuple(path.local, path.remote, answer.end().value(), answer.time), answer);
}

std::optional<StrayAnswer> StrayAnswers::take_within(
    const Path& path, Psn first, Psn reach, const std::function<bool(const StrayAnswer&)>& fits) {
  // The second look is for a range that wraps.
  for (const std::uint32_t limit : {reach.value(), Psn::modulus}) {
    auto entry = by_psn_.upper_bound({path.local, path.remote, limit, max_time});
    if (entry == by_psn_.begin()) continue;
    --entry;
    const StrayAnswer answer = entry->second;
    if (std::get<0>(entry->first) != path.local || std::get<1>(entry->first) != path.remote ||
        answer.end() - first < 0 || answer.end() - reach > 0 || !fits(answer))
      continue;
    by_psn_.erase(entry);
    return answer;
  }
  return std::nullopt;
}

std::optional<StrayAnswer> StrayAnswers::take_stuck(const Path& path, Time time) {
  constexpr Time longest_round_trip = std::chrono::milliseconds(100);
  if (!stuck_) {
    stuck_.emplace();
    for (const auto& [key, answer] : by_psn_)
      if (!answer.has_moved && !answer.is_refusal())
        stuck_->emplace(std::tuple(std::get<0>(key), std::get<1>(key), answer.first_time), answer);
  }
  const auto entry = stuck_->lower_bound({path.local, path.remote, time});
  if (entry == stuck_->end() ||
      entry->first > std::tuple(path.local, path.remote, time + longest_round_trip))
    return std::nullopt;
  return stuck_->extract(entry).mapped();
}

}  // namespace fabscope::roce
