#include <csignal>

#include "app/cli/commands/commands.h"
#include "app/cli/report/fuzz_output.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "fuzz/campaign/slurm.h"

namespace fabscope::cli {
namespace {

// A signal handler can reach nothing but a global.
volatile std::sig_atomic_t interrupted = 0;

extern "C" void note_interrupt(int /*signal*/) { interrupted = 1; }

double in_seconds(Time time) { return std::chrono::duration<double>(time).count(); }

struct FuzzCommandOptions {
  CampaignOptions campaign;
  SlurmOptions slurm;
  std::string folder;
  std::string shard;
  std::string junit;
};

void print_report(const TargetReport& report) {
  constexpr std::array<std::string_view, 3> words{"ok", "FAILED", "INCONCLUSIVE"};
  Verdict verdict = report.verdict();
  std::string extent = "no runs";
  if (!verdict.examined.empty()) {
    extent = verdict.examined.front();
    verdict.examined.erase(verdict.examined.begin());
  }
  print_line("{} {}: {}", words[raw(verdict.answer())], report.target, extent);
  print_scope(verdict);
  for (const CampaignFinding& finding : report.findings)
    for (const std::string& line : lines_of(finding)) print_line("  " + line);
}

CampaignReport run_with_status(const Registry& registry, const CampaignOptions& options) {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, note_interrupt));
  StatusLine status(options.time);
  const auto on_start = [&](std::string_view target, Time share) {
    if (!status.is_live())
      print_progress(fmt::format("fuzzing {} for {:.1f} s", target, in_seconds(share)));
  };
  const auto on_finding = [&](const CampaignFinding& finding) {
    const KeptFailure& kept = finding.kept;
    status.clear();
    print_progress(finding.is_filed()
                       ? "kept as " + (kept.capture.empty() ? kept.input : kept.capture).string()
                       : fmt::format("found in {}: {}", finding.target, kept.failure.signature));
  };
  return run_campaign(registry, options,
                      {on_start, on_finding, [&](const CampaignStatus& now) { status.show(now); },
                       [] { return interrupted != 0; }});
}

Exit fuzz_here(const Context& context, const CampaignOptions& options, Results& results) {
  const CampaignReport campaign = run_with_status(*context.registry, options);
  bool lacks_worker = false;
  for (const TargetReport& report : campaign.targets) {
    // To skip the rest is what --stop-at-first is for.
    if (!report.is_skipped() || interrupted != 0)
      context.json ? print_json(to_json(report)) : print_report(report);
    results.add(to_test_case(report));
    lacks_worker = lacks_worker || !report.error.empty();
  }
  const Exit status = results.finish();
  if (campaign.earlier_finding_count != 0)
    print_progress(fmt::format("not seen this time: {} from before; see 'fuzz report'",
                               counted(campaign.earlier_finding_count, "finding")));
  if (interrupted != 0)
    print_progress("interrupted; all is kept, and the same command goes on from it");
  return lacks_worker ? Exit::own_fault : status;
}

Exit fuzz_on_slurm(const Context& context, const CampaignOptions& options,
                   const FuzzCommandOptions& given) {
  SlurmOptions slurm = given.slurm;
  if (!given.junit.empty()) {
    slurm.report_options = {"--junit", std::filesystem::absolute(given.junit)};
    if (context.force) slurm.report_options.emplace_back("--force");
  }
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
  if (!given.junit.empty() && std::filesystem::path(given.junit).parent_path() == options.folder)
    make_folder(options.folder);
  require_distinct(given.junit, CampaignFolder{options.folder}.database());
  Results results("fuzz", given.junit, context);
  if (given.slurm.shard_count != 0) return fuzz_on_slurm(context, options, given);
  // Without Slurm, the dashes only end the options.
  for (const std::string& word : given.slurm.sbatch_options) {
    if (word.starts_with('-') && !std::filesystem::exists(word))
      throw InputError("{}: options after -- are for sbatch, and need --slurm N", word);
    options.targets.push_back(word);
  }
  if (!given.shard.empty()) options.shard = Shard::from_text(given.shard);
  return fuzz_here(context, options, results);
}

}  // namespace

void declare_fuzz(Command& root) {
  constexpr std::uint64_t year_s = 366ULL * 24 * 3600;
  Command& command = root.add("fuzz", "Run a fuzzing campaign");
  auto& [campaign, slurm, folder, shard, junit] = command.runs(fuzz_command);
  command.takes("targets", campaign.targets, "Targets or scenarios (default: every target)")
      .offers_listed("targets");
  command.takes("--dir DIR", folder, "For the corpus, logs and findings").required();
  command.number("--time", campaign.time, "Seconds for the whole campaign (default 60)", 1, year_s);
  command.number("--jobs", campaign.jobs, "Workers at a time (default 1)", 1, 4096);
  command.number("--seed", campaign.seed, "The fuzzer's seed (default: random)");
  command.takes("--defect NAME", campaign.defects, "Switch on a known bug")
      .offers_listed("defects");
  command.takes("--stop-at-first", campaign.stop_at_first, "End at the first failure");
  command.allow_junit(junit, "Write a case for each target");
  command.takes("--shard I/N", shard, "Run as one of N, for 'fuzz merge' to gather");
  command.number("--slurm", slurm.shard_count, "Submit N shards and their merge", 1, 1'000'000)
      .excludes("--shard");
  command.words_after_dashes(slurm.sbatch_options, "Options for sbatch");
  command.allow_module();
  command.allow_force();
  declare_fuzz_folder_commands(command);
}

}  // namespace fabscope::cli
