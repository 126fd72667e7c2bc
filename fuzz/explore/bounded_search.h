#pragma once

#include <vector>

#include "core/sim/scheduler.h"

namespace fabscope {

/// The answer to each of a run's choices: a step's index, or 1 for a fault that fires.
using Picks = std::vector<std::uint32_t>;

/// Repeats a run of a BoundedSearch.
class PickedChoices : public ChoiceSource {
 public:
  explicit PickedChoices(Picks picks = {}) : picks_(std::move(picks)) {}

  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;

 private:
  std::uint32_t next() { return position_ < picks_.size() ? picks_[position_++] : 0; }

  Picks picks_;
  std::size_t position_ = 0;
};

/// Goes through every schedule with at most so many preemptions, those with fewest first. A fault
/// that fires by chance counts as one. It keeps only the current schedule, so it runs the cheaper
/// ones again on the way to each dearer.
class BoundedSearch final : public ChoiceSource {
 public:
  explicit BoundedSearch(std::uint64_t max_preemptions) : max_cost_(max_preemptions) {}

  /// Borrows the scheduler of the run that has just been made.
  void watch(const Scheduler& scheduler) { scheduler_ = &scheduler; }
  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;

  // Once a run has ended.

  /// False if it was only on the way to others.
  [[nodiscard]] bool is_new() const { return cost_ == bound_; }
  [[nodiscard]] Picks picks() const;
  /// Moves on to the next schedule. False if there is none.
  bool advance();

  /// Every schedule with fewer preemptions than this has been run.
  [[nodiscard]] std::uint64_t bound() const { return bound_; }
  /// At the end: whether no schedule has more preemptions than were allowed.
  [[nodiscard]] bool has_seen_all() const { return !has_left_out_; }

 private:
  struct Option {
    std::uint32_t pick;
    bool costs;
  };
  /// A choice of the current schedule, with the options that are left. The last is the one taken.
  using Fork = std::vector<Option>;

  /// Lists the options, if the run has not come this way before, and takes the current one.
  std::uint32_t choose(const std::function<Fork()>& list_options);
  [[nodiscard]] Fork step_options(std::size_t count) const;

  std::uint64_t max_cost_;
  std::uint64_t bound_ = 0;
  bool has_left_out_ = false;
  const Scheduler* scheduler_ = nullptr;
  std::vector<Fork> forks_;
  std::size_t position_ = 0;
  std::uint64_t cost_ = 0;
  std::string latest_label_;
  std::uint64_t turn_length_ = 0;  ///< How often in a row that has been chosen.
};

}  // namespace fabscope
