#include "fuzz/campaign/target_report.h"

#include <algorithm>

#include "core/base/text.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/reader.h"

namespace fabscope {

void TargetReport::count_failures(std::span<const JobRecord> jobs) {
  for (const JobRecord& job : jobs)
    if (job.target == target)
      for (const auto& [signature, count] : job.sightings) failing_runs[signature] += count;
}

Verdict TargetReport::verdict() const {
  Verdict verdict{.unexamined = unexamined};
  for (const CampaignFinding& finding : findings)
    verdict.unmet.push_back({.message = finding.text()});
  if (!error.empty()) verdict.unexamined.push_back(error);
  if (progress.run_count == 0) {
    if (verdict.unexamined.empty()) verdict.unexamined.push_back(target + " never ran");
    return verdict;
  }
  verdict.examined.push_back(
      fmt::format("{} in {:.1f} s{}", counted(progress.run_count, "run"),
                  std::chrono::duration<double>(progress.time).count(),
                  // libFuzzer says nothing of coverage until its starting inputs have run.
                  progress.edge_count == 0
                      ? ""
                      : fmt::format(", {} covered", counted(progress.edge_count, "edge"))));
  if (progress.counts.has_begun()) verdict.examined.push_back(progress.counts.text());
  return verdict;
}

void add_gaps(std::span<TargetReport> reports, std::span<const JobRecord> jobs) {
  std::set<std::string> exercised;
  std::map<std::string, std::set<std::string>> untried;
  for (const JobRecord& job : jobs) {
    if (job.progress.run_count == 0) continue;
    std::set<std::string> parts = job.untried;
    for (const std::string& defect : job.choice.defects) {
      const std::string sentence = Untried::sentence_for_defect(defect);
      // A decoder has no events, and no switches.
      if (job.progress.event_count == 0) parts.insert(sentence);
      if (!parts.contains(sentence)) exercised.insert(sentence);
    }
    std::erase_if(untried.try_emplace(job.target, parts).first->second,
                  [&](const std::string& part) { return !parts.contains(part); });
  }
  for (const JobRecord& job : jobs)
    untried[job.target].insert(job.unexamined.begin(), job.unexamined.end());
  for (TargetReport& report : reports)
    std::ranges::set_difference(untried[report.target], exercised,
                                std::back_inserter(report.unexamined));
}

std::vector<TargetReport> target_reports(const CampaignReader& campaign,
                                         std::span<const CampaignFinding> findings) {
  std::map<std::string, TargetReport> by_name;
  // A corpus may have been copied in for targets that were never asked for, so only jobs count.
  const std::vector<JobRecord> jobs = campaign.jobs();
  for (const JobRecord& job : jobs) by_name[job.target].progress.add(job.progress);
  for (const CampaignFinding& finding : findings) {
    if (finding.sightings.empty()) by_name[finding.target].findings.push_back(finding);
    for (const auto& [target, count] : finding.sightings)
      by_name[target].findings.push_back(finding);
  }
  std::vector<TargetReport> reports;
  for (auto& [name, report] : by_name) reports.emplace_back(std::move(report)).target = name;
  for (TargetReport& report : reports) report.count_failures(jobs);
  add_gaps(reports, jobs);
  return reports;
}

std::vector<std::string> work_left_out(const CampaignReader& campaign, bool has_run) {
  const std::string folder = campaign.folder().root;
  std::vector<std::string> parts;
  if (campaign.is_running()) parts.push_back(folder + ": the campaign has not ended");
  if (const std::size_t count = unmerged_shard_count(campaign.folder()); count != 0)
    parts.push_back(fmt::format("this leaves out the latest work of {}; run 'fuzz merge {}'",
                                counted(count, "shard"), folder));
  if (parts.empty() && !has_run) parts.push_back(folder + ": no target has run");
  return parts;
}

}  // namespace fabscope
