#pragma once

#include <bitset>

#include "core/rules/judge.h"
#include "core/sim/choices.h"

namespace fabscope {

/// Receives a checked trace as it is made or read.
class TraceObserver : public Pinned {
 public:
  /// `state` already includes the event. Findings about an event come after it.
  virtual void on_event(const Event& /*event*/, const State& /*state*/) {}
  virtual void on_finding(const Finding& /*finding*/) {}
  virtual void on_choice(const Choice& /*choice*/) {}
};

/// Folds events into a state, and shows each to the judges that hear its kind.
class Checker final : public EventSink {
 public:
  /// It borrows the rule sets.
  Checker(std::span<const RuleSet> rule_sets, TraceObserver& observer);

  void accept(const Event& event) override;
  void accept_all(std::span<const Event> events) override;
  /// Lets the judges decide what they had left open.
  void finish();

  [[nodiscard]] const State& state() const { return state_; }
  /// For a judge that has more to tell than findings. Null if there is none of that type.
  template <class T>
  [[nodiscard]] const T* find_judge() const {
    for (const Seat& seat : seats_)
      if (const auto* found = dynamic_cast<const T*>(seat.judge.get())) return found;
    return nullptr;
  }

 private:
  struct Seat {
    const RuleSet* set;
    std::unique_ptr<Judge> judge;
  };

  void seat_judges_of(std::string_view transport);
  void pass_on_findings();

  TraceObserver& observer_;
  State state_;
  Court court_;
  std::vector<Seat> seats_;
  std::vector<Judge*> listeners_;
  std::array<std::span<Judge* const>, kind_names.size()> by_kind_;  ///< Parts of `listeners_`.
  std::bitset<256> awaited_initials_;  ///< Of the transports that a judge still waits for.
  std::vector<Finding> fresh_;
};

}  // namespace fabscope
