#include "app/cli/report/fuzzing/fuzz_output.h"

#include <fmt/format.h>

#include <ranges>

#include "app/cli/report/output.h"
#include "app/cli/report/run_report.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

void add_failure(JsonObject& object, const KeptFailure& kept) {
  object.add("cause", kept.failure.cause)
      .add("message", kept.failure.message)
      .add("input", kept.input.string())
      .add("log", kept.log.string());
  if (!kept.capture.empty()) object.add("capture", kept.capture.string());
  if (!kept.scenario.empty()) object.add("scenario", kept.scenario.string());
  if (kept.operation_count != 0) object.add("operations", kept.operation_count);
}

std::uint64_t failing_run_count(const CampaignFinding& finding) {
  std::uint64_t total = 0;
  for (const auto& [target, count] : finding.sightings) total += count;
  return total;
}

std::vector<std::string> targets_that_show(const CampaignFinding& finding) {
  std::vector<std::string> targets;
  targets.reserve(finding.sightings.size());
  for (const auto& [target, count] : finding.sightings) targets.push_back(target);
  return targets;
}

std::string clock_text(Time time) {
  const std::chrono::hh_mm_ss parts(std::chrono::floor<std::chrono::seconds>(time));
  return fmt::format("{}:{:02}:{:02}", parts.hours().count(), parts.minutes().count(),
                     parts.seconds().count());
}

}  // namespace

JsonObject to_json(const CampaignFinding& finding) {
  JsonObject object;
  object.add("type", "finding").add("signature", finding.kept.failure.signature);
  add_failure(object, finding.kept);
  object.add("target", finding.target)
      .add("targets", targets_that_show(finding))
      .add("defects", finding.choice.defects)
      .add("count", failing_run_count(finding))
      .add("found_ms", std::int64_t{finding.found.time_since_epoch().count()});
  return object;
}

std::vector<std::string> lines_of(const CampaignFinding& finding) {
  const KeptFailure& kept = finding.kept;
  std::vector<std::string> lines;
  for (const auto part : std::views::split(kept.failure.message, finding_break))
    lines.push_back(fmt::format("{}{}", lines.empty() ? kept.failure.cause + ": " : "    ",
                                std::string_view(part)));
  if (lines.empty()) lines.push_back(kept.failure.cause + ": ");
  if (finding.sightings.empty()) return lines;
  lines.push_back(fmt::format("  seen:     in {} of {}", counted(failing_run_count(finding), "run"),
                              fmt::join(targets_that_show(finding), ", ")));
  if (!finding.choice.defects.empty())
    lines.push_back(fmt::format("  defects:  {}", fmt::join(finding.choice.defects, ", ")));
  if (!finding.is_filed())
    lines.emplace_back("  not yet minimised; the next campaign or merge in its folder does that");
  if (!kept.scenario.empty())
    lines.push_back(fmt::format(
        "  scenario: {}{}", kept.scenario.string(),
        kept.operation_count == 0 ? "" : " (" + counted(kept.operation_count, "operation") + ")"));
  if (!kept.capture.empty()) lines.push_back("  capture:  " + kept.capture.string());
  if (!kept.input.empty()) lines.push_back("  input:    " + kept.input.string());
  if (!kept.log.empty()) lines.push_back("  log:      " + kept.log.string());
  return lines;
}

JsonObject to_json(const TargetReport& report, const Verdict& verdict) {
  JsonObject object;
  object.add("target", report.target)
      .add("runs", report.progress.run_count)
      .add("edges", report.progress.edge_count)
      .add("features", report.progress.feature_count)
      .add("time_ns", report.progress.time.count());
  add_verdict(object, verdict, "");
  add_counts(object, report.progress.counts);
  if (!report.error.empty()) object.add("error", report.error);
  if (report.findings.empty()) return object;
  add_failure(object, report.findings.front().kept);
  std::vector<JsonObject> findings;
  findings.reserve(report.findings.size());
  for (const CampaignFinding& finding : report.findings) findings.push_back(to_json(finding));
  object.add("findings", findings);
  return object;
}

TestCase to_test_case(const TargetReport& report, Verdict verdict) {
  std::string summary = "passed";
  if (!verdict.passed())
    summary = verdict.failed() ? verdict.unmet[0].message : verdict.unexamined[0];
  return {.name = report.target,
          .summary = std::move(summary),
          .verdict = std::move(verdict),
          .is_skipped = report.is_skipped(),
          .is_own_fault = !report.error.empty()};
}

void print_heading(const TestCase& target) {
  constexpr std::array<std::string_view, 3> words{"ok", "FAILED", "INCONCLUSIVE"};
  Verdict verdict = target.verdict;
  std::string extent = "no runs";
  if (!verdict.examined.empty()) {
    extent = verdict.examined.front();
    verdict.examined.erase(verdict.examined.begin());
  }
  print_line("{} {}: {}", words[raw(verdict.answer())], target.name, extent);
  print_scope(verdict);
}

void StatusLine::show_status(const CampaignStatus& status) {
  const std::chrono::duration<double> since = status.elapsed - previous_.elapsed;
  if (since.count() <= 0) return;
  const std::string line =
      fmt::format("{} of {}  {} ({:.0f}/s)  {}  {}{}  {}", clock_text(status.elapsed),
                  clock_text(total_), counted(status.run_count, "run"),
                  static_cast<double>(status.run_count - previous_.run_count) / since.count(),
                  counted(status.edge_count, "edge"), counted(status.finding_count, "finding"),
                  status.is_filing ? " (minimising)" : "", fmt::join(status.running_targets, " "));
  if (show(line)) previous_ = status;
}

}  // namespace fabscope::cli
