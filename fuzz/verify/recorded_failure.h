#pragma once

#include <set>

#include "core/run/run.h"

namespace fabscope {

/// How a capture's run failed, if it did, and which failures of other runs count as the same.
class RecordedFailure {
 public:
  /// It borrows `scenario`.
  RecordedFailure(Verdict verdict, const Scenario& scenario);

  /// Call it with the recording's last state.
  void learn_signatures(const State& state);

  [[nodiscard]] const Verdict& verdict() const { return verdict_; }
  /// Past the end of the run, unless one event shows the failure.
  [[nodiscard]] Seq first_event() const;

  /// Those of its rules and actors, and the expectations that failed before.
  [[nodiscard]] Verdict repeated_in(const Verdict& other) const;
  /// A driver must be right in every schedule. A scenario need not hold in any but its capture's,
  /// so without a driver only the recorded signatures count. With no state, rules and actors do.
  [[nodiscard]] Verdict related_in(const Verdict& other, const State* state) const;

 private:
  [[nodiscard]] bool is_repeated(const Finding& finding) const;
  [[nodiscard]] bool is_repeated(const Unmet& unmet) const;
  [[nodiscard]] bool is_scenarios_wait(const Finding& finding) const;

  Verdict verdict_;
  const Scenario& scenario_;
  bool has_module_;
  std::set<std::string> signatures_;
};

}  // namespace fabscope
