#pragma once

#include "core/rules/checker.h"

namespace fabscope {

/// The order in which a run's threads make calls, take locks and enter callbacks. Unlike its steps,
/// that survives an edit of the code.
class Interleaving final : public TraceObserver {
 public:
  using Order = std::vector<std::uint64_t>;

  /// Events from `end` on are ignored.
  explicit Interleaving(Seq end = Seq{UINT64_MAX}) : end_(end) {}

  void on_event(const Event& event, const State& state) override;
  void on_choice(const Choice& choice) override;

  /// How much of the end of `recorded` also happens here in the same order.
  [[nodiscard]] std::size_t likeness_to(const Order& recorded) const;

  Order order;
  std::uint64_t fingerprint = 0;  ///< Of the order.
  std::vector<Choice> choices;
  /// The steps at which a pause may matter. Of a long row with no event, only some are here.
  std::vector<std::uint64_t> telling_steps;

 private:
  Seq end_;
  std::uint64_t step_count_ = 0;
  std::uint64_t steps_since_event_ = 0;
};

}  // namespace fabscope
