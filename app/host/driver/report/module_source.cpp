#include "app/host/driver/report/module_source.h"

#include <algorithm>
#include <numeric>
#include <sstream>

#include "core/base/text.h"
#include "replay/io/files.h"

namespace fabscope::driver {
namespace {

namespace fs = std::filesystem;

/// Just past the string or character constant that starts there.
std::size_t end_of_constant(std::string_view text, std::size_t start) {
  std::size_t at = start + 1;
  while (at < text.size() && text[at] != text[start] && text[at] != '\n')
    at += text[at] == '\\' ? 2U : 1U;
  return at + 1;
}

/// Lines and columns stay where they are.
std::string without_comments(std::string text) {
  for (std::size_t at = 0; (at = text.find_first_of("/\"'", at)) != std::string::npos;) {
    const bool is_block = text.compare(at, 2, "/*") == 0;
    if (!is_block && text.compare(at, 2, "//") != 0) {
      at = text[at] == '/' ? at + 1 : end_of_constant(text, at);
      continue;
    }
    const std::size_t close = text.find(is_block ? "*/" : "\n", at + 2);
    const std::size_t end = close == std::string::npos ? text.size() : close + (is_block ? 2 : 0);
    for (; at < end; ++at)
      if (text[at] != '\n') text[at] = ' ';
  }
  return text;
}

std::vector<fs::path> places_to_look(const fs::path& name, const fs::path& module,
                                     const fs::path& folder) {
  if (folder.empty()) return {name, module.parent_path() / name};
  // The tree may have been anywhere, so ever less of the name is kept.
  std::vector<fs::path> places;
  for (auto first = name.begin(); first != name.end(); ++first)
    if (!first->has_root_directory())
      places.push_back(std::accumulate(first, name.end(), folder, std::divides<>()));
  return places;
}

SourceFile read_source(const fs::path& name, const fs::path& module, const fs::path& folder) {
  for (const fs::path& place : places_to_look(name, module, folder)) {
    std::error_code unreadable;
    if (!fs::is_regular_file(place, unreadable)) continue;
    SourceFile file{.path = fs::canonical(place), .is_found = true};
    const fs::path relative = file.path.lexically_relative(fs::current_path());
    file.name = *relative.begin() == ".." ? file.path : relative;
    const std::string text = without_comments(read_whole(place));
    for (const std::string_view line : split(text, '\n')) file.lines.emplace_back(line);
    return file;
  }
  return {name, name};
}

}  // namespace

std::string_view SourceFile::text_at(unsigned line, unsigned column) const {
  if (line == 0 || line > lines.size() || column == 0 || column > lines[line - 1].size()) return {};
  return std::string_view(lines[line - 1]).substr(column - 1);
}

std::string SourceFile::statement(unsigned line) const {
  std::istringstream words{std::string(text_at(line, 1))};
  std::string text;
  for (std::string word; words >> word;) text.append(text.empty() ? "" : " ").append(word);
  return text;
}

ModuleSource::ModuleSource(const fs::path& module, const fs::path& folder)
    : code_(ModuleCode::of(module)) {
  for (const fs::path& name : code_.files) files_.push_back(read_source(name, module, folder));
}

const ModuleCode::Function* ModuleSource::function_of(const SourceFrame& frame) const {
  const auto found = std::ranges::find_if(code_.functions, [&](const ModuleCode::Function& it) {
    return it.name == frame.function && code_.files[it.place.file].filename() == frame.file;
  });
  return found == code_.functions.end() ? nullptr : &*found;
}

}  // namespace fabscope::driver
