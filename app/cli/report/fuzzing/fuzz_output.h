#pragma once

// How the fuzz commands show a campaign.

#include "app/cli/report/json.h"
#include "app/cli/report/junit.h"
#include "app/cli/report/progress_line.h"
#include "fuzz/campaign/campaign.h"

namespace fabscope::cli {

[[nodiscard]] JsonObject to_json(const CampaignFinding& finding);
/// What fails, and then its files.
[[nodiscard]] std::vector<std::string> lines_of(const CampaignFinding& finding);

/// Its failure is described by the keys of its first finding, and in full under "findings".
[[nodiscard]] JsonObject to_json(const TargetReport& report, const Verdict& verdict);
[[nodiscard]] TestCase to_test_case(const TargetReport& report, Verdict verdict);
/// Its answer and how long it ran, and below that what was examined.
void print_heading(const TestCase& target);

class StatusLine : public ProgressLine {
 public:
  explicit StatusLine(std::chrono::seconds total) : total_(total) {}

  void show_status(const CampaignStatus& status);

 private:
  std::chrono::seconds total_;
  CampaignStatus previous_;
};

}  // namespace fabscope::cli
