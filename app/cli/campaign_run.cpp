#include "app/cli/campaign_run.h"

#include "app/cli/report/fuzzing/fuzz_output.h"
#include "app/cli/report/output.h"
#include "replay/io/interruption.h"

namespace fabscope::cli {

void declare_search_options(Command& command, CampaignOptions& options, std::string time_summary) {
  constexpr std::uint64_t year_s = 366ULL * 24 * 3600;
  command.number("--time", options.time, std::move(time_summary), 1, year_s);
  command.number("--jobs", options.jobs, "Workers at a time (default 1)", 1, 4096);
  command.number("--seed", options.seed, "The fuzzer's seed (default: random)");
  command.takes("--stop-at-first", options.stop_at_first, "End at the first failure");
}

void make_room_for(std::span<const std::string> outputs, const CampaignFolder& folder) {
  for (const std::filesystem::path output : outputs) {
    if (!output.empty() && output.parent_path() == folder.root) make_folder(folder.root);
    require_distinct(output, folder.database());
  }
}

CampaignReport run_with_status(const Registry& registry, const CampaignOptions& options) {
  catch_interruptions(SystemCalls::go_on);
  StatusLine status(options.time);
  const auto on_start = [&](std::string_view target, Time share) {
    if (!status.is_live())
      print_progress(fmt::format("fuzzing {} for {:.1f} s", target,
                                 std::chrono::duration<double>(share).count()));
  };
  const auto on_finding = [&](const CampaignFinding& finding) {
    const KeptFailure& kept = finding.kept;
    StatusLine::clear();
    print_progress(finding.is_filed()
                       ? "kept as " + (kept.capture.empty() ? kept.input : kept.capture).string()
                       : fmt::format("found in {}: {}", finding.target, kept.failure.signature));
  };
  CampaignReport report =
      run_campaign(registry, options,
                   {on_start, on_finding,
                    [&](const CampaignStatus& now) { status.show_status(now); }, was_interrupted});
  StatusLine::clear();
  if (report.earlier_finding_count != 0)
    print_progress(fmt::format("not seen this time: {} from before; see 'fuzz report'",
                               counted(report.earlier_finding_count, "finding")));
  return report;
}

void search_module(const Registry& registry, CampaignOptions options, std::string name,
                   ModuleReport& report) {
  report.begin(std::move(name), registry.module);
  options.is_accepted = [&](const Failure& failure) { return report.accepts(failure); };
  report.add(run_with_status(registry, options));
}

Exit finish_campaigns(const Results& results, bool can_resume) {
  const Exit status = results.finish();
  if (was_interrupted() && can_resume)
    print_progress("interrupted; all is kept, and the same command goes on from it");
  return std::ranges::any_of(results.cases(), &TestCase::is_own_fault) ? Exit::own_fault : status;
}

}  // namespace fabscope::cli
