#pragma once

#include "replay/run/recorded_choices.h"

namespace fabscope {

/// Follows a schedule up to one step. Whatever would run then is paused while all else gets as far
/// as it can. Trying every step in turn finds a race that is only one step wide.
class PausedChoices final : public ChoiceSource {
 public:
  PausedChoices(std::span<const Choice> schedule, std::uint64_t pause_at)
      : followed_(schedule), pause_at_(pause_at), uniform_(pause_at) {}

  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override {
    return followed_.fire(chance);
  }

 private:
  RecordedChoices followed_;
  std::uint64_t pause_at_;
  SeededChoices uniform_;
  std::uint64_t step_count_ = 0;
  std::string paused_;
};

}  // namespace fabscope
