#include <fmt/format.h>

#include "app/cli/commands/commands.h"
#include "app/cli/report/fuzzing/fuzz_output.h"
#include "app/cli/report/fuzzing/module_report.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/reach.h"

namespace fabscope::cli {
namespace {

struct FuzzReportOptions {
  std::string folder;
  std::string junit;
  ModuleReportOptions module;
};

struct FuzzMergeOptions {
  std::vector<std::string> folders;
  std::string into;
};

/// How much of the target's fuzzing time had passed when its coverage last grew.
Time last_growth(const CampaignReader& campaign, const std::string& target) {
  FuzzProgress last;
  for (const CoverageSample& sample : campaign.curve(target))
    if (sample.progress.feature_count > last.feature_count) last = sample.progress;
  return last.time;
}

void print_targets(const CampaignReader& campaign, bool json) {
  const auto seconds = [](Time time) {
    return fmt::format("{:.0f} s", std::chrono::duration<double>(time).count());
  };
  Table rows{{"target", "time", "runs", "edges", "features", "inputs", "last grew at"}};
  for (const TargetSummary& target : campaign.targets()) {
    const FuzzProgress& made = target.progress;
    const Time grew = last_growth(campaign, target.name);
    rows.push_back({target.name, seconds(made.time), std::to_string(made.run_count),
                    std::to_string(made.edge_count), std::to_string(made.feature_count),
                    std::to_string(target.input_count), seconds(grew)});
    if (json)
      print_json(JsonObject()
                     .add("type", "target")
                     .add("target", target.name)
                     .add("time_ns", made.time.count())
                     .add("runs", made.run_count)
                     .add("edges", made.edge_count)
                     .add("features", made.feature_count)
                     .add("inputs", target.input_count)
                     .add("last_growth_ns", grew.count()));
  }
  if (!json) print_table(rows);
}

void print_reach(const ReachGroup& group, bool json) {
  const std::string_view kind = group.is_diagram ? "transitions" : "opcodes";
  const std::uint64_t reached_count = group.declared_count - group.unreached.size();
  if (json) {
    print_json(JsonObject()
                   .add("type", kind)
                   .add("transport", group.transport)
                   .add("name", group.name)
                   .add("declared", group.declared_count)
                   .add("reached", reached_count)
                   .add("unreached", group.unreached));
    return;
  }
  print_line("{}: {}: {} of {} {} reached", group.transport, group.name, reached_count,
             group.declared_count, group.is_diagram ? "state transitions" : "opcodes");
  for (const std::string& item : group.unreached) print_line("  never reached: " + item);
}

/// Those that a run with that build of the module has shown.
std::vector<CampaignFinding> findings_of_build(const CampaignReader& campaign,
                                               std::string_view hash) {
  std::set<std::string> sessions;
  for (const ModuleMarks& reached : campaign.module_marks())
    if (reached.module == hash) sessions.insert(reached.session);
  if (sessions.empty())
    throw InputError("{}: no campaign here had this build of the module, so its lines do not apply",
                     campaign.folder().root.string());
  std::set<std::string> signatures;
  for (const JobRecord& job : campaign.jobs())
    if (sessions.contains(job.session))
      for (const auto& [signature, count] : job.sightings) signatures.insert(signature);
  std::vector<CampaignFinding> findings = campaign.findings();
  const std::size_t other_count = std::erase_if(findings, [&](const CampaignFinding& finding) {
    return !signatures.contains(finding.kept.failure.signature);
  });
  if (other_count != 0)
    print_progress(fmt::format("left out: {} of other builds", counted(other_count, "finding")));
  return findings;
}

/// `module` is null if there is none.
void print_findings(std::span<const CampaignFinding> findings, const ModuleReport* module,
                    bool json) {
  for (const CampaignFinding& finding : findings) {
    if (json) print_json(to_json(finding));
    if (json || module != nullptr) continue;
    print_line("");
    for (const std::string& line : lines_of(finding)) print_line(line);
  }
  if (module != nullptr) json ? module->print_json_of_modules() : module->print_text();
}

Exit fuzz_report_command(const Context& context, const FuzzReportOptions& options) {
  const CampaignReader campaign(options.folder);
  const ModuleFile& module = context.registry->module;
  const bool has_module = !module.path.empty();
  if (!has_module) options.module.refuse_without_module();
  Results results("fuzz", options.junit, context);
  ModuleReport module_report(context, options.module, options.junit);
  module_report.protect(campaign.folder().database());
  std::vector<CampaignFinding> findings =
      options.module.needs_sources() || !options.module.lcov.empty()
          ? findings_of_build(campaign, module.hash)
          : campaign.findings();
  std::ranges::move(unreached_in(campaign.jobs(), *context.registry), std::back_inserter(findings));
  const std::vector<TargetReport> reports = target_reports(campaign, findings);
  const std::vector<std::string> parts = work_left_out(campaign, !reports.empty());
  if (!has_module)
    for (const TargetReport& report : reports) results.add(to_test_case(report, report.verdict()));
  if (!parts.empty()) results.add({options.folder, parts[0], {.unexamined = parts}});
  if (has_module) {
    module_report.begin("", module);
    module_report.add({.targets = reports,
                       .is_cut_short = !parts.empty(),
                       .marks = campaign.marks_of(module.hash)});
    module_report.conclude(results);
    std::erase_if(findings, [&](const auto& it) { return module_report.accepts(it.kept.failure); });
  }
  Verdict whole;
  for (const TestCase& test : results.cases())
    whole.add({.unmet = test.verdict.unmet, .unexamined = test.verdict.unexamined});
  const Exit status = results.finish();
  const auto print_text = [&](std::string_view line) {
    if (!context.json) print_line(line);
  };
  print_text(fmt::format("{}{}",
                         findings.empty() ? "no findings" : counted(findings.size(), "finding"),
                         campaign.is_running() ? " so far; the campaign is running" : ""));
  print_findings(findings, has_module ? &module_report : nullptr, context.json);
  print_text("");
  print_targets(campaign, context.json);
  flush_results();

  std::vector<std::string> warnings;
  const std::vector<ReachGroup> groups = reach_of(*context.registry, campaign, warnings);
  if (!groups.empty()) print_text("");
  for (const ReachGroup& group : groups) print_reach(group, context.json);
  print_warnings(warnings);
  if (context.json) {
    JsonObject object;
    print_json(add_verdict(object.add("type", "verdict"), whole, ""));
  } else {
    print_scope(whole);
  }
  return status;
}

Exit fuzz_merge_command(const Context& context, const FuzzMergeOptions& options) {
  std::span others(options.folders);
  std::string into = options.into;
  if (into.empty()) {
    if (others.empty()) throw InputError("name the campaign's folder: fuzz merge DIR [FROM...]");
    into = others.front();
    others = others.subspan(1);
  }
  const MergeReport report = merge_campaigns(*context.registry, {into}, others);
  if (context.json)
    print_json(JsonObject()
                   .add("folders", report.folder_count)
                   .add("new_inputs", report.new_input_count)
                   .add("findings", report.finding_count));
  else
    print_line("merged {} into {}: {}; it has {}", counted(report.folder_count, "folder"), into,
               counted(report.new_input_count, "new input"),
               counted(report.finding_count, "finding"));
  return conclude_reading({.unexamined = report.left_out}, report.warnings);
}

}  // namespace

void declare_fuzz_folder_commands(Command& fuzz) {
  Command& report = fuzz.add("report", "Print a campaign's findings and what it never reached");
  FuzzReportOptions& reported = report.runs(fuzz_report_command);
  report.takes("dir", reported.folder, "The campaign's folder").required();
  report.allow_junit(reported.junit, "Write a case for each target");
  report.allow_module();
  reported.module.declare(report);
  reported.module.declare_sources(report);
  report.allow_force();

  Command& merge = fuzz.add("merge", "Gather a campaign's shards, and other campaigns");
  merge.allow_module();
  FuzzMergeOptions& merged = merge.runs(fuzz_merge_command);
  merge.takes("dirs", merged.folders, "The campaign's folder, then any others to add to it");
  merge.takes("--dir DIR", merged.into, "The campaign's folder, if it is not the first");
}

}  // namespace fabscope::cli
