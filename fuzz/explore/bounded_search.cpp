#include "fuzz/explore/bounded_search.h"

#include <algorithm>

namespace fabscope {
namespace {

std::optional<std::uint32_t> fault_detail(const FaultChance& chance, std::uint32_t pick) {
  return pick == 0 ? std::nullopt : std::optional(static_cast<std::uint32_t>(chance.ordinal));
}

}  // namespace

std::size_t PickedChoices::pick_step(std::span<const std::string_view> labels) {
  return next() % labels.size();
}

std::optional<std::uint32_t> PickedChoices::fire(const FaultChance& chance) {
  return fault_detail(chance, next());
}

std::uint32_t BoundedSearch::choose(const std::function<Fork()>& list_options) {
  if (position_ == forks_.size()) {
    Fork& fork = forks_.emplace_back(list_options());
    if (cost_ == bound_ && std::erase_if(fork, std::mem_fn(&Option::costs)) != 0)
      has_left_out_ = true;
  }
  const Option taken = forks_[position_++].back();
  cost_ += taken.costs ? 1 : 0;
  return taken.pick;
}

BoundedSearch::Fork BoundedSearch::step_options(std::size_t count) const {
  // A thread that spins never blocks, so after so long it has to give way.
  constexpr std::uint64_t longest_turn = 500;
  Fork fork;
  for (auto index = static_cast<std::uint32_t>(count); index-- > 0;)
    fork.push_back({index, scheduler_->is_preemption(index)});
  if (turn_length_ >= longest_turn && std::ranges::count(fork, false, &Option::costs) == 1) {
    std::erase_if(fork, [](const Option& option) { return !option.costs; });
    for (Option& option : fork) option.costs = false;
  }
  return fork;
}

std::size_t BoundedSearch::pick_step(std::span<const std::string_view> labels) {
  const std::size_t index = choose([&] { return step_options(labels.size()); }) % labels.size();
  turn_length_ = labels[index] == latest_label_ ? turn_length_ + 1 : 0;
  latest_label_ = labels[index];
  return index;
}

std::optional<std::uint32_t> BoundedSearch::fire(const FaultChance& chance) {
  return fault_detail(chance, choose([&]() -> Fork {
                        if (chance.rate.millionths >= Probability::certain) return {{1, false}};
                        if (chance.rate.millionths == 0) return {{0, false}};
                        return {{1, true}, {0, false}};
                      }));
}

Picks BoundedSearch::picks() const {
  Picks picks;
  for (const Fork& fork : forks_) picks.push_back(fork.back().pick);
  return picks;
}

bool BoundedSearch::advance() {
  position_ = cost_ = turn_length_ = 0;
  latest_label_.clear();
  while (!forks_.empty() && forks_.back().size() == 1) forks_.pop_back();
  if (!forks_.empty()) {
    forks_.back().pop_back();
    return true;
  }
  if (bound_ == max_cost_ || !has_left_out_) return false;
  ++bound_;
  has_left_out_ = false;
  return true;
}

}  // namespace fabscope
