#include "fuzz/verify/nearby_choices.h"

#include <algorithm>

namespace fabscope {

RecordedTurns::RecordedTurns(std::span<const Choice> choices) {
  for (const Choice& choice : choices) {
    if (choice.type == Choice::Type::fault) faults[{choice.what, choice.ordinal}] = choice.detail;
    if (choice.type != Choice::Type::step) continue;
    if (!turns.empty() && turns.back().label == choice.what)
      ++turns.back().length;
    else
      turns.push_back({choice.what});
  }
}

NearbyChoices::NearbyChoices(const RecordedTurns& recorded, double failure_at, std::uint64_t seed)
    : recorded_(recorded), generator_(seed) {
  constexpr std::uint64_t max_changes = 3;
  constexpr std::uint64_t max_fault_shift = 3;
  constexpr std::uint64_t magnitudes = 10;
  constexpr std::uint64_t near = 16;
  const auto below = [this](std::uint64_t bound) { return generator_() % bound; };
  if (below(2) == 0) fault_shift_ = below(2 * max_fault_shift + 1) - max_fault_shift;
  const std::size_t count = recorded.turns.size();
  const auto failing = static_cast<std::size_t>(failure_at * static_cast<double>(count)) + near / 4;
  for (std::uint64_t left = count == 0 ? 0 : 1 + below(max_changes); left != 0; --left) {
    const std::size_t end = std::min(count, failing);
    const std::size_t index = end - 1 - below(below(2) == 0 ? end : std::min(end, near));
    const std::uint64_t length = recorded.turns[index].length;
    const std::uint64_t change = 1 + below(std::uint64_t{1} << below(magnitudes));
    lengths_[index] = below(3) == 0 ? length - std::min(length, change) : length + change;
  }
  begin_turn(0);
}

void NearbyChoices::begin_turn(std::size_t index) {
  turn_ = index;
  if (index >= recorded_.turns.size()) return;
  const auto changed = lengths_.find(index);
  steps_left_ = changed == lengths_.end() ? recorded_.turns[index].length : changed->second;
}

std::size_t NearbyChoices::pick_step(std::span<const std::string_view> labels) {
  constexpr std::size_t lookahead = 8;
  // A turn ends early if its thread cannot run.
  for (std::size_t passed = 0; passed < lookahead && turn_ < recorded_.turns.size(); ++passed) {
    const auto found = std::ranges::find(labels, recorded_.turns[turn_].label);
    if (steps_left_ != 0 && found != labels.end()) {
      --steps_left_;
      return static_cast<std::size_t>(found - labels.begin());
    }
    begin_turn(turn_ + 1);
  }
  return generator_() % labels.size();
}

std::optional<std::uint32_t> NearbyChoices::fire(const FaultChance& chance) {
  const auto found =
      recorded_.faults.find({Choice::of(chance, 0).what, chance.ordinal + fault_shift_});
  return found == recorded_.faults.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace fabscope
