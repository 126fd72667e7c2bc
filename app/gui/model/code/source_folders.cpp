#include "app/gui/model/code/source_folders.h"

#include <algorithm>
#include <fstream>

#include "core/base/input_error.h"
#include "replay/io/files.h"
#include "replay/io/source_file.h"

namespace fabscope::gui {
namespace {

constexpr std::string_view source_folders_file = "source-folders";
constexpr std::size_t max_remembered_folders = 64;

std::string with_spaces_for_tabs(std::string_view text) {
  constexpr std::size_t tab_width = 8;
  std::string spaced;
  for (std::size_t line_start = 0; const char letter : text) {
    if (letter == '\t')
      spaced.append(tab_width - (spaced.size() - line_start) % tab_width, ' ');
    else if (letter != '\r')
      spaced += letter;
    if (letter == '\n') line_start = spaced.size();
  }
  return spaced;
}

std::vector<std::string> own_lines_of(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

}  // namespace

SourceFolders::SourceFolders(std::filesystem::path state_folder, std::span<const std::string> given)
    : state_folder_(std::move(state_folder)) {
  for (const std::string& folder : remembered()) folders_.push_back({folder});
  for (const std::string& folder : given) add(folder);
}

std::vector<std::string> SourceFolders::remembered() const {
  std::vector<std::string> lines;
  if (state_folder_.empty()) return lines;
  std::ifstream file(state_folder_ / source_folders_file);
  for (std::string line; lines.size() < max_remembered_folders && std::getline(file, line);)
    if (line.starts_with('/')) lines.push_back(line);
  return lines;
}

void SourceFolders::remember(const std::filesystem::path& folder, bool is_confirmed) const {
  if (state_folder_.empty() || folder.native().contains('\n')) return;
  std::string text = is_confirmed ? folder.string() + '\n' : "";
  // From the file, since another window may have added to it.
  for (const std::string& line : remembered())
    if (line != folder) text += line + '\n';
  make_folder(state_folder_);
  write_whole(state_folder_ / source_folders_file, text);
}

std::filesystem::path SourceFolders::add(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::path real = canonical(folder, error);
  if (error || !is_directory(real, error))
    throw InputError("{}: there is no such folder; choose the one in which the sources are now",
                     folder.string());
  std::erase_if(folders_, [&](const Folder& it) { return it.path == real; });
  folders_.insert(folders_.begin(), {real, true});
  note_change();
  return real;
}

void SourceFolders::confirm(const std::filesystem::path& folder) { remember(add(folder), true); }

void SourceFolders::forget(const std::filesystem::path& folder) {
  std::erase_if(folders_, [&](const Folder& it) { return it.path == folder; });
  note_change();
  remember(folder, false);
}

void SourceFolders::note_change() {
  readings_.clear();
  ++version_;
}

bool SourceFolders::covers(const std::filesystem::path& path) const {
  return std::ranges::count(path, "..") == 0 &&
         std::ranges::any_of(folders_, [&](const Folder& folder) {
           const std::filesystem::path rest = path.lexically_relative(folder.path);
           return !rest.empty() && *rest.begin() != "..";
         });
}

SourceFolders::Look SourceFolders::look_at(const std::filesystem::path& file) {
  std::error_code ignored;
  return {last_write_time(file, ignored), file_size(file, ignored)};
}

SourceFolders::Reading SourceFolders::read_anew(const std::filesystem::path& file) const try {
  std::error_code error;
  const std::filesystem::path real = canonical(file, error);
  if (error) return {};
  if (!covers(real))
    throw InputError("{}: this is a link to {}, which is in no confirmed folder", file.string(),
                     real.string());
  std::string text = read_source_text(real);
  const std::string spaced = with_spaces_for_tabs(text);
  std::string hash = SourceStamp::hash_of(text);
  return {std::make_shared<SourceText>(SourceText{file, std::move(text), std::move(hash),
                                                  own_lines_of(spaced),
                                                  own_lines_of(without_comments(spaced))})};
} catch (const InputError& refusal) {
  return {.refusal = refusal.what()};
}

SourceFolders::Reading SourceFolders::read(const std::filesystem::path& file) {
  constexpr std::size_t max_readings = 4096;
  if (!is_source_name(file))
    return {.refusal = file.filename().string() + " is not the name of a source file"};
  if (!covers(file)) return {};
  if (const auto known = readings_.find(file); known != readings_.end())
    return known->second.second;
  const Look look = look_at(file);
  Reading reading = read_anew(file);
  if (reading.source || readings_.size() < max_readings) readings_[file] = {look, reading};
  return reading;
}

bool SourceFolders::poll() {
  const auto gone = std::erase_if(
      readings_, [](const auto& entry) { return look_at(entry.first) != entry.second.first; });
  version_ += gone;
  return gone != 0;
}

}  // namespace fabscope::gui
