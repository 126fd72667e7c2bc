#pragma once

#include "fuzz/campaign/records.h"

namespace fabscope {

class CampaignReader;

/// What one session, or all of a folder's, did with a target.
struct TargetReport {
  std::string target;
  FuzzProgress progress;                  ///< It has no time if its turn never came.
  std::vector<CampaignFinding> findings;  ///< Those that its runs showed, new or not.
  std::vector<std::string> unexamined;
  std::string error;                                  ///< Why it could not be fuzzed.
  std::map<std::string, std::uint64_t> failing_runs;  ///< By signature.

  void count_failures(std::span<const JobRecord> jobs);
  [[nodiscard]] bool is_skipped() const { return progress.time == Time() && findings.empty(); }
  [[nodiscard]] Verdict verdict() const;
};

/// Adds to each report what none of its target's jobs tried, and what any left open. A defect needs
/// only one target.
void add_gaps(std::span<TargetReport> reports, std::span<const JobRecord> jobs);

/// One for each target of the folder, with those of the findings that its runs showed.
[[nodiscard]] std::vector<TargetReport> target_reports(const CampaignReader& campaign,
                                                       std::span<const CampaignFinding> findings);

/// What the folder does not hold yet.
[[nodiscard]] std::vector<std::string> work_left_out(const CampaignReader& campaign, bool has_run);

}  // namespace fabscope
