#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "app/gui/model/shown/view_layout.h"

namespace fabscope::gui {

/// Which of the panes around a view are unfolded.
struct ShownPanes {
  bool sidebar = true;
  bool list = true;
  bool inspector = true;

  bool operator==(const ShownPanes&) const = default;
};

struct ListColumn {
  std::string name;  ///< One of the usual ones, or any field's.
  float width = 0;   ///< In heights of the font. It follows the content until it is dragged.

  bool operator==(const ListColumn&) const = default;
};

/// Those of the list of events, from the left.
struct ListColumns {
  static constexpr std::size_t max_count = 32;

  std::vector<ListColumn> all{{"seq"}, {"time"}, {"thread"}, {"action"}, {"object"}, {"details"}};

  /// It cannot be removed.
  [[nodiscard]] static bool is_needed(std::string_view name) {
    return name == "seq" || name == "details";
  }
  [[nodiscard]] bool has(std::string_view name) const;
  /// Before the details, unless it is there already. Throws InputError if there are too many.
  void add(const std::string& name);
  void remove(std::string_view name);

  bool operator==(const ListColumns&) const = default;
};

/// What the window remembers from one start to the next.
struct Preferences {
  bool light = false;
  float zoom = 1;
  // The panes, in heights of the font. One that is 0 follows the window until it is dragged.
  float sidebar_width = 15.5F;
  float inspector_width = 23;
  float findings_height = 0;
  float list_height = 0;
  float timeline_height = 6;
  /// For each `Room` that a view may ask for.
  std::array<ShownPanes, 4> panes{
      {{}, {.inspector = false}, {false, false, false}, {.list = false, .inspector = false}}};
  ViewLayout all_layout = ViewLayout::of_all();  ///< Only its shares change.
  ViewLayout split_layout = ViewLayout::of_two();
  bool starts_split = false;  ///< That was the last view that the user chose.
  ListColumns columns;
  std::vector<std::string> recent_files;  ///< The latest first.

  /// `$XDG_STATE_HOME/fabscope` or `~/.local/state/fabscope`; empty if there is no home.
  static std::filesystem::path usual_folder();
  /// What is missing or makes no sense stays at its default.
  static Preferences load(const std::filesystem::path& folder);
  /// Does nothing without a folder. Throws InputError.
  void save(const std::filesystem::path& folder) const;
  void remember(const std::string& file);

  bool operator==(const Preferences&) const = default;
};

}  // namespace fabscope::gui
