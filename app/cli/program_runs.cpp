#include "app/cli/program_runs.h"

#include <fmt/ranges.h>

#include <fstream>
#include <iostream>

#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/run_report.h"
#include "app/cli/report/verdict_output.h"
#include "app/host/programs/placement.h"
#include "core/base/text.h"
#include "fuzz/campaign/folder.h"
#include "replay/io/interruption.h"
#include "replay/run/capture_verdict.h"
#include "replay/run/story.h"

namespace fabscope::cli {
namespace {

namespace fs = std::filesystem;

void copy_into(OutputFile& output, const fs::path& source) {
  std::error_code error;
  fs::copy_file(source, output.working_path(), fs::copy_options::overwrite_existing, error);
  if (error) throw InputError("cannot write {}: {}", output.path().string(), error.message());
  output.commit();
}

void print_log(const host::TrialResult& run) {
  flush_results();
  std::ifstream log(run.log());
  if (log.peek() != EOF) std::cout << log.rdbuf() << std::flush;
}

/// Tells two failures of one rule apart by the places that they need.
std::string file_name_for(const host::TrialResult& failure) {
  std::set<std::string> parts;
  for (const host::Decision& it : failure.decisions)
    parts.insert(fmt::format("{} {} {}", raw(it.kind), it.call.command, it.call.name));
  const std::string signature = failure.signature();
  const std::string all = fmt::format("{} {}", signature, fmt::join(parts, " "));
  return fmt::format("{}-{:08x}", signature.contains(' ') ? "command" : signature,
                     crc32(as_bytes(all)));
}

TestCase case_for(std::string name, const Outcome& outcome, const std::string& source) {
  return {std::move(name), outcome.verdict.summary(outcome.findings), outcome.verdict, source};
}

void print_case(const TestCase& test, bool as_json) {
  if (as_json) {
    JsonObject object;
    object.add("name", test.name).add("summary", test.summary);
    print_json(add_verdict(object, test.verdict, test.source));
    return;
  }
  print_line("{}: {}", test.name, test.summary);
  for (const std::string& line : test.verdict.failures(test.source)) print_line("  " + line);
  print_scope(test.verdict);
}

}  // namespace

host::Result search_programs(const host::Plan& plan, const Registry& registry,
                             host::SearchOptions options) {
  std::optional<OutputFile> output;
  if (!plan.output.empty()) output.emplace(plan.output, plan.overwrite);
  ProgressLine progress;
  options.on_progress = [&](const std::string& line) { progress.show(line); };
  host::ProgramSearch search(plan, registry, std::move(options));
  std::optional<host::TrialResult> chosen = search.next_failure();
  if (chosen) chosen = search.shrink(std::move(*chosen));
  if (!chosen) chosen = search.first_run();
  ProgressLine::clear();

  host::Result result = chosen ? chosen->run : host::Result();
  result.wait_statuses.resize(plan.commands.size());
  result.signal = interrupting_signal();
  Verdict& verdict = result.outcome.verdict;
  if (verdict.failed() && chosen && chosen->decisions.empty() && search.run_count() > 1)
    verdict.examined.emplace_back(
        "the first run passed, so the seed or real time has a part in it");
  if (verdict.failed())
    verdict.examined.push_back(search.scope().examined.front());
  else
    verdict = search.scope();
  if (chosen && !verdict.passed()) print_log(*chosen);
  if (chosen && output) copy_into(*output, chosen->capture());
  return result;
}

TestCase verify_programs(const fs::path& capture, host::Plan plan, const Registry& registry,
                         host::SearchOptions options) {
  CaptureReader reader(capture);
  const std::optional<RunConfig>& config = reader.metadata().config;
  if (config) plan.nodes = host::nodes_of_commands(*config, registry);
  if (!config || plan.nodes.empty())
    throw InputError("{}: --node needs a capture of 'fabscope host'", capture.string());
  if (plan.nodes.size() != plan.commands.size())
    throw InputError("{}: it was recorded with {}, so give --node that often", capture.string(),
                     counted(plan.nodes.size(), "command"));
  plan.config = *config;
  plan.config.defects.clear();
  options.first_seed = config->seed.value_or(1);
  options.recorded = host::decisions_in(Story::of(reader).choices);
  const std::uint64_t run_count = options.run_count;
  Outcome outcome = search_programs(plan, registry, std::move(options)).outcome;
  outcome.verdict.add(verdict_on_condition(reader));
  TestCase test = case_for(capture, outcome, config->name);
  if (test.verdict.passed()) test.summary = "verified in " + counted(run_count, "run");
  if (test.verdict.failed()) test.summary = "the programs still fail";
  return test;
}

std::vector<TestCase> fuzz_programs(const fs::path& folder, host::Plan plan, const Context& context,
                                    host::SearchOptions options, bool stops_at_first) {
  const fs::path findings = CampaignFolder{folder}.findings();
  const fs::path seed_file = folder / "next-seed";
  make_folder(findings);
  plan.nodes = host::place_commands(plan.config, plan.commands, *context.registry);
  plan.output = findings;
  if (options.first_seed == 0) options.first_seed = parse_number(read_whole(seed_file)).value_or(1);
  const std::uint64_t first_seed = options.first_seed;
  ProgressLine progress;
  options.on_progress = [&](const std::string& line) { progress.show(line); };
  host::ProgramSearch search(plan, *context.registry, std::move(options));

  std::map<std::string, TestCase> failures;
  while (std::optional<host::TrialResult> found = search.next_failure()) {
    const host::TrialResult failure = search.shrink(std::move(*found));
    const fs::path name = findings / file_name_for(failure);
    const fs::path capture = fs::path(name) += ".fabcap";
    if (!failures.contains(name)) {
      OutputFile kept(capture, Overwrite::allow);
      copy_into(kept, failure.capture());
      OutputFile log(fs::path(name) += ".log", Overwrite::allow);
      copy_into(log, failure.log());
      ProgressLine::clear();
      print_case(failures[name] = case_for(capture, failure.run.outcome, plan.config.name),
                 context.json);
    }
    // One that needs no perturbation would hide all others.
    if (stops_at_first || failure.decisions.empty()) break;
  }
  ProgressLine::clear();
  write_whole(seed_file, std::to_string(first_seed + search.run_count()));

  const Verdict scope = search.scope();
  std::vector<TestCase> cases{
      {"programs",
       failures.empty() ? scope.summary({}) : counted(failures.size(), "kind") + " of failure",
       scope}};
  for (const auto& [name, failure] : failures) {
    cases[0].verdict.unmet.push_back({.message = "see " + failure.name});
    cases.push_back(failure);
  }
  print_case(cases[0], context.json);
  return cases;
}

void declare_commands(Command& command, host::Plan& plan, std::string node_summary) {
  constexpr std::uint64_t day_seconds = 86'400;
  command.takes("--node COMMAND", plan.commands, std::move(node_summary));
  command.number("--patience SECONDS", plan.patience,
                 "End a run when all have only waited for so long (default 3; 0 for never)", 0,
                 day_seconds);
  command.number("--servers N", plan.server_count,
                 "The first N commands may still be waiting when the others have ended", 0,
                 host::max_commands);
  command.takes("--trust-commands", plan.trusts_commands,
                "Let a program exit with an error, if its command succeeds");
}

}  // namespace fabscope::cli
