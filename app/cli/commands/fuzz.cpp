#include "app/cli/campaign_run.h"
#include "app/cli/commands/commands.h"
#include "app/cli/program_runs.h"
#include "app/cli/report/fuzzing/fuzz_output.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "fuzz/campaign/slurm.h"
#include "fuzz/campaign/starting_scenarios.h"
#include "replay/io/interruption.h"

namespace fabscope::cli {
namespace {

struct FuzzCommandOptions {
  CampaignOptions campaign;
  SlurmOptions slurm;
  std::string folder;
  std::string shard;
  std::string junit;
  ModuleReportOptions report;
  std::vector<std::string> starts;
  host::Plan programs;
  bool has_faults = false;
};

void fuzz_commands(const Context& context, const FuzzCommandOptions& given, Results& results) {
  const CampaignOptions& options = given.campaign;
  if (options.targets.size() > 1 || !context.module.empty() || !given.shard.empty() ||
      given.slurm.shard_count != 0 || !given.starts.empty())
    throw InputError("--node goes with one scenario at most, and with no module and no shards");
  host::Plan plan = given.programs;
  plan.config = options.targets.empty() ? RunConfig{"host"} : find_scenario(options.targets[0]);
  plan.config.defects = options.defects;
  const host::SearchOptions search{.run_count = UINT64_MAX,
                                   .time = options.time,
                                   .jobs = options.jobs,
                                   .has_faults = given.has_faults,
                                   .first_seed = options.seed.value_or(0)};
  for (TestCase& test : fuzz_programs(given.folder, plan, context, search, options.stop_at_first))
    results.add(std::move(test));
}

void fuzz_targets(const Context& context, const CampaignOptions& options, Results& results) {
  const CampaignReport campaign = run_with_status(*context.registry, options);
  for (const TargetReport& report : campaign.targets) {
    const TestCase test = to_test_case(report, report.verdict());
    // To skip the rest is what --stop-at-first is for.
    const bool is_shown = !report.is_skipped() || was_interrupted();
    if (is_shown && context.json) {
      print_json(to_json(report, test.verdict));
    } else if (is_shown) {
      print_heading(test);
      for (const CampaignFinding& finding : report.findings)
        for (const std::string& line : lines_of(finding)) print_line("  " + line);
    }
    results.add(test);
  }
}

Exit fuzz_on_slurm(const Context& context, const CampaignOptions& options,
                   const FuzzCommandOptions& given) {
  SlurmOptions slurm = given.slurm;
  const auto pass_on = [&](const char* option, const std::string& path) {
    if (!path.empty())
      slurm.report_options.insert(slurm.report_options.end(),
                                  {option, std::filesystem::absolute(path)});
  };
  pass_on("--junit", given.junit);
  pass_on("--baseline", given.report.baseline);
  pass_on("--write-baseline", given.report.new_baseline);
  pass_on("--sarif", given.report.sarif);
  pass_on("--lcov", given.report.lcov);
  pass_on("--sources", given.report.sources);
  if (context.force) slurm.report_options.emplace_back("--force");
  const SlurmJobs jobs = submit_to_slurm(*context.registry, options, slurm);
  if (!jobs.messages.empty()) print_progress(jobs.messages);
  if (context.json)
    print_json(JsonObject()
                   .add("array_job", jobs.array)
                   .add("merge_job", jobs.merge)
                   .add("report", jobs.report.string()));
  else
    print_line("submitted {} as job {}; job {} merges them and reports in {}",
               counted(slurm.shard_count, "shard"), jobs.array, jobs.merge, jobs.report.string());
  return Exit::clean;
}

Exit fuzz_command(const Context& context, const FuzzCommandOptions& given) {
  CampaignOptions options = given.campaign;
  options.folder = given.folder;
  if (given.folder.empty()) throw InputError("--dir needs the name of a folder");
  if (context.module.empty()) given.report.refuse_without_module();
  std::vector<std::string> outputs = given.report.outputs();
  outputs.push_back(given.junit);
  make_room_for(outputs, {options.folder});
  Results results("fuzz", given.junit, context);
  if (!given.programs.commands.empty()) {
    fuzz_commands(context, given, results);
    return results.finish();
  }
  if (given.has_faults) throw InputError("--faults is for programs, so it needs --node");
  ModuleReport report(context, given.report, given.junit);
  add_starting_scenarios(*context.registry, options, given.starts);
  if (given.slurm.shard_count != 0) return fuzz_on_slurm(context, options, given);
  // Without Slurm, the dashes only end the options.
  for (const std::string& word : given.slurm.sbatch_options) {
    if (word.starts_with('-') && !std::filesystem::exists(word))
      throw InputError("{}: options after -- are for sbatch, and need --slurm N", word);
    options.targets.push_back(word);
  }
  if (!given.shard.empty()) options.shard = Shard::from_text(given.shard);
  if (context.module.empty()) {
    fuzz_targets(context, options, results);
  } else {
    search_module(*context.registry, options, "", report);
    report.conclude(results);
    context.json ? report.print_json_of_targets() : report.print_text();
  }
  return finish_campaigns(results, true);
}

}  // namespace

void declare_fuzz(Command& root) {
  Command& command = root.add("fuzz", "Run a fuzzing campaign");
  auto& [campaign, slurm, folder, shard, junit, report, starts, programs, has_faults] =
      command.runs(fuzz_command);
  command.takes("targets", campaign.targets, "Targets or scenarios (default: every target)")
      .offers_listed("targets");
  command.takes("--dir DIR", folder, "For the corpus, logs and findings").required();
  declare_search_options(command, campaign, "Seconds for the whole campaign (default 60)");
  command.takes("--defect NAME", campaign.defects, "Switch on a known bug")
      .offers_listed("defects");
  command.takes("--start SCENARIO", starts, "With --module and no target: begin from this, too");
  declare_commands(command, programs,
                   "Search the timings of programs: a command, for the next node");
  command.takes("--faults", has_faults, "With --node: inject faults too");
  command.allow_junit(junit, "Write a case for each target");
  command.takes("--shard I/N", shard, "Run as one of N, for 'fuzz merge' to gather");
  command.number("--slurm", slurm.shard_count, "Submit N shards and their merge", 1, 1'000'000)
      .excludes("--shard");
  command.words_after_dashes(slurm.sbatch_options, "Options for sbatch");
  command.allow_module();
  report.declare(command);
  report.declare_sources(command);
  command.allow_force();
  declare_fuzz_folder_commands(command);
}

}  // namespace fabscope::cli
