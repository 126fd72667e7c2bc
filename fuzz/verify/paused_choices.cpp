#include "fuzz/verify/paused_choices.h"

namespace fabscope {

std::size_t PausedChoices::pick_step(std::span<const std::string_view> labels) {
  // A thread that polls for the paused one would otherwise never stop.
  constexpr std::uint64_t longest_pause = 5000;
  const std::uint64_t step = step_count_++;
  if (step < pause_at_) return followed_.pick_step(labels);
  if (step == pause_at_) paused_ = labels[followed_.pick_step(labels)];
  const std::size_t index = uniform_.pick_step(labels);
  const bool is_paused = labels[index] == paused_ && step < pause_at_ + longest_pause;
  return is_paused ? (index + 1) % labels.size() : index;
}

}  // namespace fabscope
