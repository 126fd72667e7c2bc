#include "app/cli/report/fuzzing/coverage_output.h"

#include <fmt/format.h>

#include "app/cli/report/output.h"

namespace fabscope::cli {
namespace {

/// Rounded down, so that 100% is all.
std::string lines_text(const driver::CoverageCount& lines) {
  return fmt::format("{} of {} ({}%)", lines.reached, counted(lines.total, "line"),
                     100 * lines.reached / std::max<std::size_t>(lines.total, 1));
}

void print_list(const std::string& heading, std::span<const std::string> items) {
  constexpr std::size_t width = 100;
  if (items.empty()) return;
  std::string line = fmt::format("    {}: {}", heading, items[0]);
  for (const std::string& item : items.subspan(1)) {
    line += ',';
    if (line.size() + item.size() + 2 > width) print_line(std::exchange(line, "     "));
    line += ' ' + item;
  }
  print_line(line);
}

void add_tally(JsonObject& object, std::span<const driver::FileCoverage> files) {
  const auto add = [&](const std::string& key, const driver::CoverageCount& count) {
    object.add(key, std::uint64_t{count.total}).add(key + "_reached", std::uint64_t{count.reached});
  };
  const auto tally = driver::CoverageTally::of(files);
  add("lines", tally.lines);
  add("functions", tally.functions);
  add("error_paths", tally.error_paths);
}

JsonObject json_of_file(const driver::FileCoverage& file) {
  std::vector<std::uint64_t> lines;
  for (const auto& [line, is_reached] : file.lines)
    if (!is_reached) lines.push_back(line);
  std::vector<JsonObject> functions;
  for (const auto& [line, function] : file.functions)
    if (!function.is_reached)
      functions.emplace_back().add("line", std::uint64_t{line}).add("function", function.name);
  std::vector<JsonObject> paths;
  for (const auto& [line, function, exit, is_reached] : file.error_paths)
    if (!is_reached)
      paths.emplace_back()
          .add("line", std::uint64_t{line})
          .add("function", function)
          .add("exit", exit);
  JsonObject object;
  add_tally(object.add("file", file.name), {&file, 1});
  object.add("unreached_lines", lines)
      .add("unreached_functions", functions)
      .add("unreached_error_paths", paths);
  return object;
}

}  // namespace

std::string coverage_summary(std::span<const driver::FileCoverage> files) {
  const auto [lines, functions, paths] = driver::CoverageTally::of(files);
  return fmt::format("reached {}, {} of {}{}", lines_text(lines), functions.reached,
                     counted(functions.total, "function"),
                     paths.total == 0 ? ""
                                      : fmt::format(", and {} of their {}", paths.reached,
                                                    counted(paths.total, "error path")));
}

void print_unreached(std::span<const driver::FileCoverage> files) {
  for (const driver::FileCoverage& file : files) {
    print_line("  {}: {}", file.name, lines_text(driver::CoverageTally::of({&file, 1}).lines));
    std::vector<std::string> uncalled;
    for (const auto& [line, function] : file.functions)
      if (!function.is_reached) uncalled.push_back(function.name);
    print_list("never called", uncalled);
    for (const auto& [line, function] : file.functions) {
      std::vector<std::string> untaken;
      for (const driver::FileCoverage::ErrorPath& path : file.error_paths)
        if (!path.is_reached && path.function == function.name)
          untaken.push_back(fmt::format("line {} ({})", path.line, path.exit));
      print_list("never taken in " + function.name, untaken);
    }
  }
}

JsonObject to_json(std::span<const driver::FileCoverage> files) {
  std::vector<JsonObject> each;
  std::ranges::transform(files, std::back_inserter(each), json_of_file);
  JsonObject object;
  add_tally(object, files);
  object.add("files", each);
  return object;
}

}  // namespace fabscope::cli
