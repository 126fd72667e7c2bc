#pragma once

#include <deque>

#include "app/host/search/trial.h"

namespace fabscope::host {

inline constexpr unsigned max_jobs = 4096;

struct SearchOptions {
  std::uint64_t run_count = 1;
  std::optional<Clock::duration> time;  ///< After which no further run is begun.
  unsigned jobs = 1;
  bool has_faults = false;
  std::uint64_t first_seed = 1;
  /// The first run has these perturbations and no other, and half of the rest add to them.
  std::vector<Decision> recorded;
  /// Is called often, with what is going on.
  std::function<void(const std::string&)> on_progress;
};

/// Runs commands again and again, each time with other perturbations. Throws InputError.
class ProgramSearch {
 public:
  ProgramSearch(Plan plan, const Registry& registry, SearchOptions options);

  /// By the order of their seeds, however many jobs there are. Nothing once the search has ended.
  std::optional<TrialResult> next_failure();
  /// A run that fails in the same way, with as few perturbations as could be found.
  TrialResult shrink(TrialResult failure);

  /// It is there once a run has ended.
  [[nodiscard]] const std::optional<TrialResult>& first_run() const { return first_run_; }
  [[nodiscard]] std::uint64_t run_count() const { return ended_count_; }
  /// What was reached and what was not, apart from any failure.
  [[nodiscard]] Verdict scope() const;

 private:
  [[nodiscard]] Disturbance disturbance_at(std::uint64_t index) const;
  [[nodiscard]] bool may_begin() const;
  void pause(const std::string& activity) const;
  TrialResult run_alone(const Plan& plan, const TrialResult& like, std::vector<Decision> decisions);
  TrialResult without_false_failure(TrialResult result);
  void account_for(const TrialResult& result);

  Plan plan_;
  const Registry& registry_;
  SearchOptions options_;
  Clock::time_point start_ = Clock::now();
  std::deque<Trial> trials_;
  std::uint64_t ended_count_ = 0;
  std::optional<TrialResult> first_run_;
  std::vector<Disturbance> sweep_;  ///< Each slows one kind of call, or one call, of the first run.

  std::uint64_t call_count_ = 0;
  std::map<Perturbation, std::uint64_t> perturbation_counts_;
  std::set<std::string> digests_;
  std::set<std::string> unexamined_;
  std::set<std::string> untried_;  ///< In every run so far.
  bool has_met_recorded_ = false;
};

}  // namespace fabscope::host
