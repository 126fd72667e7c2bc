#pragma once

#include "core/rules/dispatcher.h"
#include "core/sim/choices.h"

namespace fabscope {

/// Receives a checked trace as it is made or read.
class TraceObserver : public Immovable {
 public:
  /// `state` already includes the event. Findings about an event come after it.
  virtual void on_event(const Event& /*event*/, const State& /*state*/) {}
  virtual void on_finding(const Finding& /*finding*/) {}
  virtual void on_choice(const Choice& /*choice*/) {}
};

/// Folds events into a state, and has the judges hear each.
class Checker final : public EventSink {
 public:
  /// It borrows the rule sets.
  Checker(std::span<const RuleSet> rule_sets, TraceObserver& observer,
          TrafficSink* traffic = nullptr);

  void accept(const Event& event) override;
  /// Lets the judges decide what they had left open.
  void finish();

  [[nodiscard]] const State& state() const { return state_; }
  /// For a judge that has more to tell than findings. Null if there is none of that type.
  template <class T>
  [[nodiscard]] const T* find_judge() const {
    for (const Judge* judge : dispatcher_.judges())
      if (const auto* found = dynamic_cast<const T*>(judge)) return found;
    return nullptr;
  }

 private:
  void pass_on_findings();

  TraceObserver& observer_;
  State state_;
  Dispatcher dispatcher_;
  std::vector<Finding> fresh_;
};

}  // namespace fabscope
