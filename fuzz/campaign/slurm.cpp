#include "fuzz/campaign/slurm.h"

#include <boost/algorithm/string/replace.hpp>

#include "core/base/text.h"
#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string shell_line(const Words& words) {
  std::string line;
  for (const std::string& word : words)
    line += fmt::format("{}'{}'", line.empty() ? "" : " ",
                        boost::replace_all_copy(word, "'", R"('\'')"));
  return line;
}

std::string shard_script(const Registry& registry, const CampaignOptions& campaign,
                         const std::string& program, std::uint32_t shard_count) {
  Words words{program, "fuzz"};
  const auto targets = choose_targets(registry, campaign);
  if (!campaign.targets.empty())
    for (const auto& target : targets) words.push_back(target.first.argument);
  words.insert(words.end(),
               {"--dir", fs::absolute(campaign.folder), "--time",
                std::to_string(campaign.time.count()), "--jobs", std::to_string(campaign.jobs)});
  if (campaign.seed) words.insert(words.end(), {"--seed", std::to_string(*campaign.seed)});
  for (const std::string& defect : campaign.defects)
    words.insert(words.end(), {"--defect", defect});
  if (!registry.module.path.empty()) words.insert(words.end(), {"--module", registry.module.path});
  if (campaign.stop_at_first) words.emplace_back("--stop-at-first");
  return fmt::format("#!/bin/sh\nexec {} --shard \"$SLURM_ARRAY_TASK_ID/{}\"\n", shell_line(words),
                     shard_count);
}

/// Gives the job's number. Of two options, sbatch takes the later.
std::string submit(std::initializer_list<Words> options, const fs::path& script,
                   std::string& messages) {
  constexpr int not_found = 127;
  Words command{"/usr/bin/env", "sbatch", "--parsable"};
  for (const Words& some : options) command.insert(command.end(), some.begin(), some.end());
  command.push_back(script);
  const TemporaryFolder folder;
  const int status = Child(command, folder.path() / "said").wait();
  const std::string said = read_whole(folder.path() / "said");
  // It answers "JOB" or "JOB;CLUSTER". With --wait its status is that of the job, so that says
  // less.
  std::string job;
  for (const std::string_view line : split(said, '\n')) {
    const std::string_view number = line.substr(0, line.find(';'));
    if (parse_number(number))
      job = number;
    else
      messages += fmt::format("{}\n", line);
  }
  if (!job.empty()) return job;
  if (status == not_found)
    throw InputError("sbatch was not found; without Slurm, run each shard with --shard I/N");
  throw InputError("sbatch did not take {}:\n{}", script.filename().string(), said);
}

}  // namespace

SlurmJobs submit_to_slurm(const Registry& registry, const CampaignOptions& campaign,
                          const SlurmOptions& options) {
  // For the last turns, and for minimising what they find.
  constexpr std::chrono::minutes margin{10};
  for (const std::string& option : options.sbatch_options)
    if (option.starts_with("--array") || option.starts_with("-a"))
      throw InputError("{}: the job array comes from --slurm N", option);
  const fs::path program = main_program();
  const CampaignFolder folder{fs::absolute(campaign.folder)};
  const std::string shard_text = shard_script(registry, campaign, program, options.shard_count);
  static_cast<void>(find_worker());
  Words report{program, "fuzz", "report", folder.root};
  Words merge{program, "fuzz", "merge", folder.root};
  if (!registry.module.path.empty())
    for (Words* words : {&report, &merge})
      words->insert(words->end(), {"--module", registry.module.path});
  report.insert(report.end(), options.report_options.begin(), options.report_options.end());
  make_folder(folder.slurm());
  write_whole(folder.slurm() / "shard.sh", shard_text);
  write_whole(folder.slurm() / "merge.sh",
              fmt::format("#!/bin/sh\n{}\nmerged=$?\n{} && exit $merged\n", shell_line(merge),
                          shell_line(report)));

  const std::string output =
      "--output=" + boost::replace_all_copy(folder.slurm().string(), "%", "%%");
  const auto limit = std::chrono::ceil<std::chrono::minutes>(campaign.time) + margin;
  SlurmJobs jobs;
  jobs.array = submit(
      {{"--job-name=fabscope-fuzz", output + "/shard-%A-%a.out",
        fmt::format("--cpus-per-task={}", campaign.jobs), fmt::format("--time={}", limit.count())},
       options.sbatch_options,
       {fmt::format("--array=1-{}", options.shard_count)}},
      folder.slurm() / "shard.sh", jobs.messages);
  try {
    jobs.merge = submit({{"--job-name=fabscope-merge", output + "/merge-%j.out",
                          fmt::format("--time={}", 2 * margin.count())},
                         options.sbatch_options,
                         {"--dependency=afterany:" + jobs.array}},
                        folder.slurm() / "merge.sh", jobs.messages);
  } catch (const InputError& error) {
    throw InputError("{}\nthe shards run as job {}; after it, run 'fuzz merge {}'", error.what(),
                     jobs.array, campaign.folder.string());
  }
  jobs.report = folder.slurm() / fmt::format("merge-{}.out", jobs.merge);
  return jobs;
}

}  // namespace fabscope
