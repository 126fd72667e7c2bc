#include "replay/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/junit.h"
#include "app/cli/output.h"
#include "core/trace/text.h"
#include "replay/scenario_edits.h"
#include "replay/store/capture_reader.h"

namespace fabscope::cli {
namespace {

namespace fs = std::filesystem;

struct Replayed {
  fs::path path;
  ReplayResult result;
  bool usable = true;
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
      throw InputError(fmt::format("{}: the folder holds no .fabcap file", argument));
    std::sort(paths.begin() + before, paths.end());
  }
  return paths;
}

std::string junit_report(std::span<const Replayed> all) {
  using Result = JunitCase::Result;
  std::vector<JunitCase> cases;
  for (const auto& [path, result, usable] : all) {
    const Result if_failed = usable ? Result::failure : Result::error;
    cases.push_back({path.string(), result.passed ? Result::passed : if_failed, result.summary,
                     result.details});
  }
  return junit_xml("replay", cases);
}

/// Captures that fail alike are one entry, with the details of the first.
void print_failures(std::span<const Replayed> all) {
  constexpr std::size_t max_details = 10;
  std::map<std::string, std::vector<const Replayed*>> groups;
  for (const Replayed& replayed : all)
    if (replayed.usable && !replayed.result.passed)
      groups[replayed.result.summary].push_back(&replayed);
  for (const auto& [summary, members] : groups) {
    print_line(fmt::format("FAILED {}: {}", members[0]->path.string(), summary));
    const std::vector<std::string>& details = members[0]->result.details;
    for (const std::string& line : std::span(details).first(std::min(max_details, details.size())))
      print_line("  " + line);
    if (details.size() > max_details)
      print_line(fmt::format("  and {} more", details.size() - max_details));
    for (const Replayed* other : std::span(members).subspan(1))
      print_line(fmt::format("  likewise {}{}", other->path.string(),
                             other->result.details.empty() ? "" : ": " + other->result.details[0]));
  }
}

/// A capture says which module it was made with, but only the command line has one loaded.
ReplayResult replay_with_module(const fs::path& path, const Registry& registry, ReplayMode mode) {
  const Metadata recorded = CaptureReader(path).metadata();
  const ModuleFile& given = registry.module;
  const bool needs_module =
      !recorded.module_path.empty() && module_line(recorded_scenario(recorded, registry));
  if (needs_module && given.path.empty())
    throw InputError(
        fmt::format("{}: it was recorded with the module {} (hash {}); give --module FILE",
                    path.string(), recorded.module_path, recorded.module_hash));
  ReplayResult result = replay(path, registry, mode);
  if (!needs_module || given.hash == recorded.module_hash) return result;
  const std::string difference =
      fmt::format("the module differs: recorded with {} (hash {}), and run with {} (hash {})",
                  recorded.module_path, recorded.module_hash, given.path, given.hash);
  result.details.insert(
      result.details.begin() + (mode == ReplayMode::exact ? 0 : std::ssize(result.details)),
      difference);
  if (result.passed) result.warnings.push_back(fmt::format("{}: {}", path.string(), difference));
  return result;
}

struct ReplayOptions {
  std::vector<std::string> paths;
  bool verify = false;
  bool update = false;
  std::string junit;
};

Exit replay_command(const Context& context, const ReplayOptions& options) {
  ReplayMode mode = options.verify ? ReplayMode::verify : ReplayMode::exact;
  if (options.update) mode = context.force ? ReplayMode::force_update : ReplayMode::update;
  const std::vector<fs::path> paths = find_captures(options.paths);
  for (const fs::path& path : paths) require_distinct(options.junit, path);
  std::optional<OutputFile> junit;
  if (!options.junit.empty()) junit.emplace(options.junit, context.overwrite());

  std::vector<Replayed> all;
  Exit status = Exit::clean;
  for (const fs::path& path : paths) {
    try {
      all.push_back({path, replay_with_module(path, *context.registry, mode)});
    } catch (const InputError& error) {
      print_error(error.what());
      all.push_back({path, {false, error.what()}, false});
    }
    const ReplayResult& result = all.back().result;
    if (!result.passed)
      status = std::max(status, all.back().usable ? Exit::failed : Exit::bad_input);
    print_warnings(result.warnings);
    if (context.json)
      print_json(JsonObject()
                     .add("file", path.string())
                     .add_flag("passed", result.passed)
                     .add("summary", result.summary)
                     .add("details", result.details));
    else if (result.passed)
      print_line(fmt::format("ok {}: {}", path.string(), result.summary));
  }
  if (junit) junit->commit(junit_report(all));
  if (context.json) return status;
  print_failures(all);
  const auto passed =
      std::ranges::count_if(all, [](const Replayed& it) { return it.result.passed; });
  if (all.size() > 1)
    print_line(fmt::format("{} passed, {} failed", passed, std::ssize(all) - passed));
  return status;
}

}  // namespace

void declare_replay(Command& root) {
  Command& command = root.add("replay", "Execute captures again, and compare every event");
  ReplayOptions& options = command.runs(replay_command);
  command.texts("captures", options.paths, "Captures, or folders to search for them").required();
  command.flag("--verify", options.verify,
               "With defects off, fail only on findings and expectations");
  command.flag("--update", options.update, "Record anew those that differ").excludes("--verify");
  command.text("--junit", options.junit, "Write a JUnit report").shown_as("XML");
  command.allow_module();
  command.allow_force("Update despite a changed verdict; replace an existing report");
}

}  // namespace fabscope::cli
