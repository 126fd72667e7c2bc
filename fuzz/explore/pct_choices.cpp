#include "fuzz/explore/pct_choices.h"

#include <algorithm>

namespace fabscope {

PctChoices::PctChoices(std::uint64_t seed, std::uint64_t horizon, std::uint64_t max_changes)
    : generator_(seed),
      uniform_(generator_()),
      // Strict priorities would let a polling thread starve the one that it waits for.
      fair_from_(4 * horizon + 100),
      change_points_(generator_() % (max_changes + 1)),
      lowest_(max_changes) {
  for (std::uint64_t& point : change_points_)
    point = generator_() % std::max<std::uint64_t>(horizon, 1);
}

std::uint64_t& PctChoices::priority_of(std::string_view label) {
  auto found = priorities_.find(label);
  if (found == priorities_.end())
    found = priorities_.emplace(label, generator_() | std::uint64_t{1} << 63U).first;
  return found->second;
}

std::size_t PctChoices::highest(std::span<const std::string_view> labels) {
  std::size_t best = 0;
  std::uint64_t best_priority = priority_of(labels[0]);
  for (std::size_t index = 1; index < labels.size(); ++index) {
    const std::uint64_t priority = priority_of(labels[index]);
    if (priority <= best_priority) continue;
    best = index;
    best_priority = priority;
  }
  return best;
}

std::size_t PctChoices::pick_step(std::span<const std::string_view> labels) {
  const std::uint64_t step = step_count_++;
  if (step >= fair_from_) return uniform_.pick_step(labels);
  if (std::ranges::find(change_points_, step) != change_points_.end())
    priority_of(labels[highest(labels)]) = --lowest_;
  return highest(labels);
}

}  // namespace fabscope
