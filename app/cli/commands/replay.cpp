#include "replay/run/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands/commands.h"
#include "app/cli/program_runs.h"
#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/verdict_output.h"
#include "fuzz/verify/verify.h"
#include "replay/minimize/scenario_edits.h"

namespace fabscope::cli {
namespace {

namespace fs = std::filesystem;

struct ReplayOptions {
  std::vector<std::string> paths;
  bool verify = false;
  bool update = false;
  std::string junit;
  host::Plan programs;
  host::SearchOptions search{.run_count = 50};
};

std::vector<fs::path> find_captures(std::span<const std::string> arguments) {
  std::vector<fs::path> paths;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    if (!fs::is_directory(argument, ignored)) {
      paths.emplace_back(argument);
      continue;
    }
    const auto before = std::ssize(paths);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(argument))
      if (entry.path().extension() == ".fabcap") paths.push_back(entry.path());
    if (std::ssize(paths) == before)
      throw InputError("{}: the folder holds no .fabcap file", argument);
    std::sort(paths.begin() + before, paths.end());
  }
  return paths;
}

/// Captures that fail alike are one entry, with the details of the first.
void print_failures(std::span<const TestCase> all) {
  constexpr std::size_t max_details = 10;
  std::map<std::string, std::vector<const TestCase*>> groups;
  for (const TestCase& test : all)
    if (test.verdict.failed()) groups[test.summary].push_back(&test);
  for (const auto& [summary, members] : groups) {
    const TestCase& first = *members[0];
    print_line("FAILED {}: {}", first.name, summary);
    const std::vector<std::string> details = first.verdict.failures(first.source);
    for (const std::string& line : std::span(details).first(std::min(max_details, details.size())))
      print_line("  " + line);
    if (details.size() > max_details) print_line("  and {} more", details.size() - max_details);
    print_scope(first.verdict);
    for (const TestCase* other : std::span(members).subspan(1))
      print_line("  likewise {}: {}", other->name, other->verdict.failures(other->source).at(0));
  }
}

/// A capture says which module it was made with, but only the command line has one loaded.
TestCase replay_capture(const fs::path& path, const Context& context,
                        const ReplayOptions& options) {
  const Registry& registry = *context.registry;
  if (!options.programs.commands.empty())
    return verify_programs(path, options.programs, registry, options.search);
  const Metadata recorded = CaptureReader(path).metadata();
  const ModuleFile& given = registry.module;
  const bool needs_module =
      !recorded.module_path.empty() && module_line(recorded_scenario(recorded, registry));
  if (needs_module && given.path.empty())
    throw InputError("{}: it was recorded with the module {} (hash {}); give --module FILE",
                     path.string(), recorded.module_path, recorded.module_hash);
  ReplayMode mode = ReplayMode::exact;
  if (options.update) mode = context.force ? ReplayMode::force_update : ReplayMode::update;
  ReplayResult result = options.verify ? verify(path, registry) : replay(path, registry, mode);
  if (needs_module && given.hash != recorded.module_hash)
    result.verdict.examined.push_back(
        fmt::format("the module differs: recorded with {} (hash {}), and run with {} (hash {})",
                    recorded.module_path, recorded.module_hash, given.path, given.hash));
  return {path, std::move(result.summary), std::move(result.verdict),
          recorded.config.value_or(RunConfig()).name};
}

void print_as_json(const TestCase& test) {
  JsonObject object;
  object.add("file", test.name)
      .add("summary", test.summary)
      .add("details", test.verdict.failures(test.source));
  print_json(add_verdict(object, test.verdict, test.source));
}

Exit replay_command(const Context& context, const ReplayOptions& options) {
  const ShownProgress progress;
  if (!options.verify && !options.programs.commands.empty())
    throw InputError("--node runs the programs again, so it needs --verify");
  const std::vector<fs::path> paths = find_captures(options.paths);
  for (const fs::path& path : paths) require_distinct(options.junit, path);
  Results results("replay", options.junit, context);
  for (const fs::path& path : paths) {
    try {
      TestCase test = replay_capture(path, context, options);
      if (!context.json && !test.verdict.failed()) {
        print_line("{} {}: {}", test.verdict.passed() ? "ok" : "INCONCLUSIVE", test.name,
                   test.summary);
        print_scope(test.verdict);
      }
      results.add(std::move(test));
    } catch (const InputError& error) {
      results.add_unusable(path, error.what());
    }
    if (context.json) print_as_json(results.cases().back());
  }
  if (!context.json) print_failures(results.cases());
  results.print_tally();
  return results.finish();
}

}  // namespace

void declare_replay(Command& root) {
  Command& command = root.add("replay", "Execute captures again, and compare every event");
  ReplayOptions& options = command.runs(replay_command);
  command.takes("captures", options.paths, "Captures, or folders to search for them").required();
  command.takes("--verify", options.verify,
                "Is it fixed? With defects off, search for the recorded failure");
  command.takes("--update", options.update, "Record anew those that differ").excludes("--verify");
  declare_commands(command, options.programs,
                   "With --verify: run this again, as the capture's next command");
  command.number("--explore", options.search.run_count, "With --node: so many runs (default 50)",
                 1);
  command.number("--jobs", options.search.jobs, "With --node: runs at a time (default 1)", 1,
                 host::max_jobs);
  command.allow_junit(options.junit);
  command.allow_module();
  command.allow_force("Update despite a changed verdict; replace an existing report");
}

}  // namespace fabscope::cli
