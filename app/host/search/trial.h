#pragma once

#include "app/host/programs/hosting.h"
#include "app/host/search/decisions.h"
#include "replay/io/child.h"

namespace fabscope::host {

struct TrialResult {
  Result run;
  std::uint64_t seed = 0;
  std::vector<Decision> decisions;  ///< Those that were carried out.
  std::vector<CallId> contended;    ///< As Lockstep has them.
  std::uint64_t call_count = 0;
  Clock::duration duration{};
  /// Holds what the programs printed, and any capture.
  std::shared_ptr<const TemporaryFolder> folder;

  [[nodiscard]] std::filesystem::path log() const { return folder->path() / "log"; }
  [[nodiscard]] std::filesystem::path capture() const { return folder->path() / "run.fabcap"; }
  [[nodiscard]] bool failed() const { return run.outcome.verdict.failed(); }
  /// The same for two runs that fail in the same way: a rule, "hang" or a command's end.
  [[nodiscard]] std::string signature() const;
};

/// One run of a search, in a process of its own. Where the system allows, that has a network of its
/// own too, so that runs share no TCP port.
class Trial {
 public:
  /// It is recorded if the plan has an output, but not there.
  Trial(Plan plan, const Registry& registry, const Disturbance& disturbance);

  [[nodiscard]] bool has_ended() { return child_->poll().has_value(); }
  /// Once it has ended. Throws InputError if it could not be made.
  [[nodiscard]] TrialResult result();

 private:
  TrialResult result_;
  std::unique_ptr<Child> child_;
};

}  // namespace fabscope::host
