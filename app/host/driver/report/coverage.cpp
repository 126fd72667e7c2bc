#include "app/host/driver/report/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/host/driver/kernel/fabscope/abi.h"
#include "app/host/driver/report/error_paths.h"

namespace fabscope::driver {
namespace {

/// A mark is at the end of a call near its block's start, rounded down.
bool is_marked(const ModuleCode::Block& block, ByteView marks) {
  const auto index_of = [&](std::uint64_t address) {
    const std::uint64_t offset = address - FABSCOPE_IMAGE_START + FABSCOPE_BYTES_PER_MARK - 1;
    return std::min<std::size_t>(offset / FABSCOPE_BYTES_PER_MARK, marks.size());
  };
  const std::size_t first = index_of(block.start);
  return std::ranges::any_of(marks.subspan(first, index_of(block.end) - first),
                             [](std::uint8_t mark) { return mark != 0; });
}

/// What the runs reached of one function, in all its copies.
struct FunctionReach {
  bool is_entered = false;
  ReachedPlaces places;  ///< In its own file.
};

/// The jump at the end of a branch has that line, but a reader takes it for the next branch's.
bool is_before_else(std::string_view text) {
  return text.starts_with('}') && text.contains("else");
}

void add_lines(const ModuleSource& source, const ModuleCode::Function& function, ByteView marks,
               FunctionReach& reach, std::vector<FileCoverage>& files) {
  std::set<std::pair<std::size_t, unsigned>> seen;
  for (const ModuleCode::Block& block : function.blocks) {
    const bool is_reached = is_marked(block, marks);
    for (const auto& [file, line, column] : block.places) {
      if (file == function.place.file) reach.places[{line, column}] |= is_reached;
      if (is_before_else(source.files()[file].text_at(line, column))) continue;
      // The jump that follows a loop or an `if` has the last line of its body, run or not.
      if (seen.emplace(file, line).second || block.places.size() > 1)
        files[file].lines[line] |= is_reached;
    }
  }
}

}  // namespace

CoverageTally CoverageTally::of(std::span<const FileCoverage> files) {
  CoverageTally tally;
  for (const FileCoverage& file : files) {
    for (const auto& [line, is_reached] : file.lines) tally.lines.add(is_reached);
    for (const auto& [line, function] : file.functions) tally.functions.add(function.is_reached);
    for (const auto& path : file.error_paths) tally.error_paths.add(path.is_reached);
  }
  return tally;
}

std::vector<FileCoverage> coverage_of(const ModuleSource& source, ByteView marks) {
  std::vector<FileCoverage> files;
  for (const SourceFile& file : source.files()) files.push_back({file.name, file.path});
  std::map<std::tuple<std::size_t, unsigned, std::string>, FunctionReach> functions;
  for (const ModuleCode::Function& function : source.code().functions) {
    FunctionReach& reach = functions[{function.place.file, function.place.line, function.name}];
    reach.is_entered |= is_marked(function.blocks[0], marks);
    add_lines(source, function, marks, reach, files);
  }
  for (const auto& [where, reach] : functions) {
    const auto& [file, line, name] = where;
    files[file].functions.emplace(line, FileCoverage::Function{name, reach.is_entered});
    if (reach.is_entered)
      std::ranges::move(error_paths_of(name, reach.places, source.files()[file]),
                        std::back_inserter(files[file].error_paths));
  }
  std::erase_if(files, [](const FileCoverage& file) { return file.lines.empty(); });
  std::ranges::sort(files, {}, &FileCoverage::name);
  return files;
}

std::string lcov_text(std::span<const FileCoverage> files) {
  std::string text;
  for (const FileCoverage& file : files) {
    const CoverageTally tally = CoverageTally::of({&file, 1});
    text += fmt::format("TN:\nSF:{}\n", file.path.string());
    for (const auto& [line, function] : file.functions)
      text += fmt::format("FN:{},{}\n", line, function.name);
    for (const auto& [line, function] : file.functions)
      text += fmt::format("FNDA:{:d},{}\n", function.is_reached, function.name);
    text += fmt::format("FNF:{}\nFNH:{}\n", tally.functions.total, tally.functions.reached);
    for (const auto& [line, is_reached] : file.lines)
      text += fmt::format("DA:{},{:d}\n", line, is_reached);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", tally.lines.total, tally.lines.reached);
  }
  return text;
}

}  // namespace fabscope::driver
