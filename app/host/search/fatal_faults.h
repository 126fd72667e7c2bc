#pragma once

#include "app/host/programs/hosting.h"
#include "core/hosting/perturbation.h"

namespace fabscope::host {

[[nodiscard]] inline bool is_stall(const Finding& finding) {
  return finding.rule.starts_with("stall.");
}

/// The deaths and failed registrations of a run. To give up with an error is the right answer to
/// those, so they explain a part of its verdict.
class FatalFaults {
 public:
  /// Right after a perturbation of any kind has been announced.
  void note(Perturbation kind, const State& state);
  /// Takes what they explain out of the verdict, and adds `ends` unless they explain that too.
  void judge(Result& result, const Verdict& ends) const;

 private:
  [[nodiscard]] bool explain(const Finding& finding) const;

  std::optional<Seq> first_;
  bool has_death_ = false;
  bool had_failed_before_ = false;  ///< A command had.
};

}  // namespace fabscope::host
