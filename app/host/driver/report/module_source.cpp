#include "app/host/driver/report/module_source.h"

#include <algorithm>
#include <sstream>

#include "core/base/text.h"
#include "replay/io/files.h"
#include "replay/io/source_file.h"

namespace fabscope::driver {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> lines_of_code(std::string text) {
  text = without_comments(std::move(text));
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

std::vector<fs::path> places_to_look(const fs::path& name, const fs::path& module,
                                     const fs::path& folder) {
  if (folder.empty()) return {name, module.parent_path() / name};
  return places_below(folder, name);
}

SourceFile read_source(const fs::path& name, const fs::path& module, const fs::path& folder) {
  for (const fs::path& place : places_to_look(name, module, folder)) {
    std::error_code unreadable;
    if (!fs::is_regular_file(place, unreadable)) continue;
    SourceFile file{.path = fs::canonical(place), .is_found = true};
    const fs::path relative = file.path.lexically_relative(fs::current_path());
    file.name = *relative.begin() == ".." ? file.path : relative;
    file.lines = lines_of_code(read_whole(place));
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

ModuleSource::ModuleSource(ModuleCode code,
                           const std::function<std::string(const fs::path&)>& text_of)
    : code_(std::move(code)) {
  for (const fs::path& name : code_.files) {
    std::vector<std::string> lines = lines_of_code(text_of(name));
    files_.push_back({name, name, !lines.empty(), std::move(lines)});
  }
}

const ModuleCode::Function* ModuleSource::function_of(const SourceFrame& frame) const {
  const auto found = std::ranges::find_if(code_.functions, [&](const ModuleCode::Function& it) {
    return it.name == frame.function && code_.files[it.place.file].filename() == frame.file;
  });
  return found == code_.functions.end() ? nullptr : &*found;
}

}  // namespace fabscope::driver
