#include <fmt/core.h>

#include <csignal>

#include "app/cli/commands.h"
#include "app/cli/fuzz_folder.h"
#include "app/cli/fuzz_output.h"
#include "app/cli/output.h"
#include "core/trace/text.h"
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
  const FuzzProgress& made = report.progress;
  print_line(fmt::format(
      "{} {}: {} in {:.1f} s{}", report.findings.empty() && report.error.empty() ? "ok" : "FAILED",
      report.target, counted(made.run_count, "run"), in_seconds(made.time),
      // libFuzzer says nothing of coverage until its starting inputs have run.
      made.edge_count == 0 ? "" : fmt::format(", {} covered", counted(made.edge_count, "edge"))));
  if (made.pins.has_module) print_line("  " + made.pins.text());
  if (!report.error.empty()) print_line("  " + report.error);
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

Exit fuzz_here(const Context& context, const CampaignOptions& options, const std::string& junit) {
  const CampaignReport campaign = run_with_status(*context.registry, options);
  Exit status = Exit::clean;
  std::vector<JunitCase> cases;
  for (const TargetReport& report : campaign.targets) {
    if (report.progress.time == Time()) continue;
    if (context.json)
      print_json(to_json(report));
    else
      print_report(report);
    cases.push_back(to_junit(report));
    if (!report.findings.empty()) status = std::max(status, Exit::failed);
    if (!report.error.empty()) status = Exit::own_fault;
  }
  if (!junit.empty()) OutputFile(junit, context.overwrite()).commit(junit_xml("fuzz", cases));
  if (campaign.earlier_finding_count != 0)
    print_progress(fmt::format("not seen this time: {} from before; see 'fuzz report'",
                               counted(campaign.earlier_finding_count, "finding")));
  if (interrupted != 0)
    print_progress("interrupted; all is kept, and the same command goes on from it");
  return status;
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
    print_line(fmt::format("submitted {} as job {}; job {} merges them and reports in {}",
                           counted(slurm.shard_count, "shard"), jobs.array, jobs.merge,
                           jobs.report.string()));
  return Exit::clean;
}

Exit fuzz_command(const Context& context, const FuzzCommandOptions& given) {
  CampaignOptions options = given.campaign;
  options.folder = given.folder;
  if (given.folder.empty()) throw InputError("--dir needs the name of a folder");
  // An existing file is refused now, and not after hours. A new one is not left empty by a kill.
  if (!given.junit.empty()) {
    if (std::filesystem::path(given.junit).parent_path() == options.folder)
      make_folder(options.folder);
    static_cast<void>(OutputFile(given.junit, context.overwrite()));
  }
  if (given.slurm.shard_count != 0) return fuzz_on_slurm(context, options, given);
  // Without Slurm, the dashes only end the options.
  for (const std::string& word : given.slurm.sbatch_options) {
    if (word.starts_with('-') && !std::filesystem::exists(word))
      throw InputError(
          fmt::format("{}: options after -- are for sbatch, and need --slurm N", word));
    options.targets.push_back(word);
  }
  if (!given.shard.empty()) options.shard = Shard::from_text(given.shard);
  return fuzz_here(context, options, given.junit);
}

}  // namespace

void declare_fuzz(Command& root) {
  constexpr std::uint64_t year_s = 366ULL * 24 * 3600;
  Command& command = root.add("fuzz", "Run a fuzzing campaign");
  auto& [campaign, slurm, folder, shard, junit] = command.runs(fuzz_command);
  command.texts("targets", campaign.targets, "Targets or scenarios (default: every target)")
      .offers_listed("targets");
  command.text("--dir", folder, "For the corpus, logs and findings").shown_as("DIR").required();
  command.number("--time", campaign.time, "Seconds for the whole campaign (default 60)", 1, year_s);
  command.number("--jobs", campaign.jobs, "Workers at a time (default 1)", 1, 4096);
  command.number("--seed", campaign.seed, "The fuzzer's seed (default: random)");
  command.texts("--defect", campaign.defects, "Switch on a known bug")
      .shown_as("NAME")
      .offers_listed("defects");
  command.flag("--stop-at-first", campaign.stop_at_first, "End at the first failure");
  command.text("--junit", junit, "Write a case for each target").shown_as("XML");
  command.text("--shard", shard, "Run as one of N, for 'fuzz merge' to gather").shown_as("I/N");
  command.number("--slurm", slurm.shard_count, "Submit N shards and their merge", 1, 1'000'000)
      .excludes("--shard");
  command.words_after_dashes(slurm.sbatch_options, "Options for sbatch");
  command.allow_module();
  command.allow_force();
  declare_fuzz_folder_commands(command);
}

}  // namespace fabscope::cli
