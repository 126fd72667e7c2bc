#pragma once

#include <map>

#include "core/sim/choices.h"

namespace fabscope {

/// A recorded schedule as turns: what ran, and for how many steps in a row. An edit of the code
/// adds or removes steps, which changes the length of turns but hardly their order.
struct RecordedTurns {
  struct Turn {
    std::string label;
    std::uint64_t length = 1;
  };

  explicit RecordedTurns(std::span<const Choice> choices);

  std::vector<Turn> turns;
  std::map<std::pair<std::string, std::uint64_t>, std::uint32_t> faults;  ///< As in a Choice.
};

/// The recorded schedule with a few turns made longer or shorter, and perhaps its faults moved.
class NearbyChoices final : public ChoiceSource {
 public:
  /// It borrows `recorded`. `failure_at` is about how far into the run that failed, from 0 to 1.
  NearbyChoices(const RecordedTurns& recorded, double failure_at, std::uint64_t seed);

  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;

 private:
  void begin_turn(std::size_t index);

  const RecordedTurns& recorded_;
  std::mt19937_64 generator_;
  std::map<std::size_t, std::uint64_t> lengths_;  ///< Of the turns that are changed.
  std::uint64_t fault_shift_ = 0;                 ///< It wraps, to move them either way.
  std::size_t turn_ = 0;
  std::uint64_t steps_left_ = 0;
};

}  // namespace fabscope
