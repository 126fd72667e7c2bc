#pragma once

#include <unordered_map>

#include "core/sim/choices.h"

namespace fabscope {

/// Probabilistic concurrency testing. Each thread, link and timer gets a random priority, and the
/// highest that can run does; at a few random steps, that one drops below all others. So one
/// thread can get far ahead of another, which uniform choices hardly ever allow.
class PctChoices final : public ChoiceSource {
 public:
  /// `horizon` is about how many steps a run has to choose.
  PctChoices(std::uint64_t seed, std::uint64_t horizon, std::uint64_t max_changes = 3);

  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override {
    return uniform_.fire(chance);
  }

 private:
  struct LabelHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::uint64_t& priority_of(std::string_view label);
  std::size_t highest(std::span<const std::string_view> labels);

  std::mt19937_64 generator_;
  SeededChoices uniform_;
  std::uint64_t fair_from_;
  std::vector<std::uint64_t> change_points_;
  std::unordered_map<std::string, std::uint64_t, LabelHash, std::equal_to<>> priorities_;
  std::uint64_t lowest_;
  std::uint64_t step_count_ = 0;
};

}  // namespace fabscope
