#pragma once

#include "app/cli/report/junit.h"
#include "app/host/driver/report/baseline.h"
#include "app/host/driver/report/causes.h"
#include "app/host/driver/report/coverage.h"
#include "fuzz/campaign/target_report.h"

namespace fabscope::cli {

/// What a campaign has shown of one module.
struct SearchedModule {
  std::string name;
  ModuleFile file;
  driver::ModuleSource source;
  std::vector<TargetReport> targets;  ///< Without the accepted findings.
  std::vector<driver::Cause> causes;  ///< Of theirs.
  std::vector<CampaignFinding> accepted;
  std::vector<driver::FileCoverage> coverage;

  /// Takes a campaign's reports, and sets the accepted findings apart.
  void take(std::vector<TargetReport> reports,
            const std::function<bool(const Failure&)>& is_accepted);
  /// For one of `targets`. Its verdict has a failure for each cause.
  [[nodiscard]] TestCase case_of(const TargetReport& target) const;
};

}  // namespace fabscope::cli
