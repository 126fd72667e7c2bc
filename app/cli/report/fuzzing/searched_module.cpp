#include "app/cli/report/fuzzing/searched_module.h"

#include <fmt/format.h>

#include "app/cli/report/fuzzing/coverage_output.h"
#include "app/cli/report/fuzzing/fuzz_output.h"

namespace fabscope::cli {
namespace {

bool has_signature(std::span<const CampaignFinding> findings, const CampaignFinding& wanted) {
  return std::ranges::any_of(findings, [&](const CampaignFinding& it) {
    return it.kept.failure.signature == wanted.kept.failure.signature;
  });
}

/// Whether nothing that comes after it in a run is tried.
bool ends_its_run(std::string_view cause) {
  return std::ranges::any_of(
      std::array{"memory.", "stall.", "lock.deadlock", "crash", "driver.crash", "driver.bug",
                 "driver.spin"},
      [&](const char* start) { return cause.starts_with(start) && cause != "memory.leak"; });
}

/// To accept a crash at the door must not pass all that lies behind it.
void note_blocked_runs(TargetReport& report, std::span<const CampaignFinding> accepted) {
  std::uint64_t ended_count = 0;
  for (const CampaignFinding& finding : accepted)
    if (const Failure& failure = finding.kept.failure; ends_its_run(failure.cause))
      ended_count += entry_or(report.failing_runs, failure.signature);
  if (ended_count != 0 && 10 * ended_count >= 9 * report.progress.run_count)
    report.unexamined.push_back(
        report.target + ": accepted findings end nearly all runs, and hide what would follow");
}

}  // namespace

void SearchedModule::take(std::vector<TargetReport> reports,
                          const std::function<bool(const Failure&)>& is_accepted) {
  targets = std::move(reports);
  std::vector<CampaignFinding> failing;
  for (TargetReport& target : targets) {
    for (const CampaignFinding& finding : std::exchange(target.findings, {})) {
      const bool is_known = is_accepted(finding.kept.failure);
      if (!is_known) target.findings.push_back(finding);
      if (auto& kind = is_known ? accepted : failing; !has_signature(kind, finding))
        kind.push_back(finding);
    }
    note_blocked_runs(target, accepted);
  }
  causes = driver::causes_of(failing);
}

TestCase SearchedModule::case_of(const TargetReport& target) const {
  Verdict verdict = target.verdict();
  // Only those that no stack places, such as `unreached`, can differ under one signature.
  std::erase_if(verdict.unmet, [](const Unmet& it) { return !stacks_in(it.message).empty(); });
  for (const driver::Cause& cause : causes) {
    std::vector<std::string> lines;
    for (const auto& [finding, evidence] : cause.members)
      if (has_signature(target.findings, finding) &&
          !stacks_in(finding.kept.failure.message).empty())
        lines.push_back(finding.text());
    if (!lines.empty())
      verdict.unmet.push_back({.message = fmt::to_string(fmt::join(lines, "; same cause: "))});
  }
  if (!verdict.examined.empty()) {
    if (!coverage.empty()) verdict.examined.push_back(coverage_summary(coverage));
    if (!accepted.empty())
      verdict.examined.push_back(counted(accepted.size(), "finding") + " accepted by the baseline");
  }
  TestCase test = to_test_case(target, std::move(verdict));
  if (!name.empty()) test.name = targets.size() == 1 ? name : name + '/' + test.name;
  return test;
}

}  // namespace fabscope::cli
