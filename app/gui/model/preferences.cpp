#include "app/gui/model/preferences.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "replay/io/files.h"

namespace fabscope::gui {
namespace {

constexpr std::string_view preferences_file = "window.conf";
constexpr std::size_t max_recent_files = 12;

struct RememberedSize {
  std::string_view key;
  float Preferences::* member;
  float min;
  float max;
};

constexpr auto remembered_sizes =
    std::to_array<RememberedSize>({{"zoom", &Preferences::zoom, 0.5F, 4},
                                   {"sidebar_width", &Preferences::sidebar_width, 1, 500},
                                   {"inspector_width", &Preferences::inspector_width, 1, 500},
                                   {"findings_height", &Preferences::findings_height, 1, 500},
                                   {"list_height", &Preferences::list_height, 1, 500},
                                   {"timeline_height", &Preferences::timeline_height, 1, 500}});

constexpr std::array room_names{"usual", "wide", "whole", "tiled"};
constexpr auto foldable_panes = std::to_array<std::pair<std::string_view, bool ShownPanes::*>>(
    {{"sidebar", &ShownPanes::sidebar},
     {"list", &ShownPanes::list},
     {"inspector", &ShownPanes::inspector}});

/// Visits whether each pane is shown, with its key.
void visit_panes(auto& preferences, const auto& visit) {
  for (std::size_t room = 0; room < room_names.size(); ++room)
    for (const auto& [name, member] : foldable_panes)
      visit(fmt::format("{}_{}", room_names[room], name), preferences.panes[room].*member);
}

/// 0 if the text does not start with one.
float leading_number(std::string_view text) {
  float number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

void load_layout(Preferences& loaded, std::string_view key, std::string_view value) {
  const std::optional<ViewLayout> layout = ViewLayout::parse(value);
  if (!layout) return;
  if (key == "split") loaded.split_layout = *layout;
  if (key == "all" && layout->views() == loaded.all_layout.views()) loaded.all_layout = *layout;
}

/// From "12.00 bth.psn".
void load_column(ListColumns& columns, const std::string& value) {
  constexpr float max_width = 500;
  const float width = leading_number(value);
  const std::string name = value.contains(' ') ? value.substr(value.find(' ') + 1) : "";
  if (!name.empty() && !columns.has(name) && columns.all.size() < ListColumns::max_count)
    columns.all.push_back({name, width > 0 && width <= max_width ? width : 0});
}

}  // namespace

bool ListColumns::has(std::string_view name) const {
  return std::ranges::count(all, name, &ListColumn::name) != 0;
}

void ListColumns::add(const std::string& name) {
  if (has(name)) return;
  if (all.size() == max_count) throw InputError("the list has at most {} columns", max_count);
  all.insert(std::ranges::find(all, "details", &ListColumn::name), {name});
}

void ListColumns::remove(std::string_view name) {
  std::erase_if(all, [&](const ListColumn& it) { return it.name == name; });
}

std::filesystem::path Preferences::usual_folder() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state == '/')
    return std::filesystem::path(state) / "fabscope";
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : std::filesystem::path(home) / ".local/state/fabscope";
}

Preferences Preferences::load(const std::filesystem::path& folder) {
  Preferences loaded;
  if (folder.empty()) return loaded;
  ListColumns columns{.all = {}};
  std::ifstream file(folder / preferences_file);
  for (std::string line; std::getline(file, line);) {
    const std::string key = line.substr(0, line.find('='));
    const std::string value = line.substr(std::min(line.size(), key.size() + 1));
    if (key == "theme") loaded.light = value == "light";
    if (key == "recent" && loaded.recent_files.size() < max_recent_files)
      loaded.recent_files.push_back(value);
    visit_panes(loaded, [&](const std::string& name, bool& is_shown) {
      if (key == name) is_shown = value != "folded";
    });
    if (key == "column") load_column(columns, value);
    if (key == "start") loaded.starts_split = value == "split";
    load_layout(loaded, key, value);
    const float number = leading_number(value);
    for (const RememberedSize& size : remembered_sizes)
      if (key == size.key && number >= size.min && number <= size.max) loaded.*size.member = number;
  }
  if (columns.has("seq") && columns.has("details")) loaded.columns = columns;
  return loaded;
}

void Preferences::save(const std::filesystem::path& folder) const {
  if (folder.empty()) return;
  std::string text = fmt::format("theme={}\n", light ? "light" : "dark");
  for (const RememberedSize& size : remembered_sizes)
    text += fmt::format("{}={:.2f}\n", size.key, this->*size.member);
  visit_panes(*this, [&](const std::string& name, bool is_shown) {
    text += fmt::format("{}={}\n", name, is_shown ? "shown" : "folded");
  });
  text += fmt::format("all={}\nsplit={}\nstart={}\n", all_layout.text(), split_layout.text(),
                      starts_split ? "split" : "finding");
  for (const auto& [name, width] : columns.all)
    if (!name.contains('\n')) text += fmt::format("column={:.2f} {}\n", width, name);
  for (const std::string& file : recent_files) text += fmt::format("recent={}\n", file);
  make_folder(folder);
  write_whole(folder / preferences_file, text);
}

void Preferences::remember(const std::string& file) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(file, error);
  if (error || is_other(path, error) || path.string().contains('\n')) return;
  std::erase(recent_files, path.string());
  recent_files.insert(recent_files.begin(), path.string());
  recent_files.resize(std::min(recent_files.size(), max_recent_files));
}

}  // namespace fabscope::gui
