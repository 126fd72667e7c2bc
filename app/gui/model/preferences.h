#pragma once

#include <array>
#include <filesystem>
#include <vector>

namespace fabscope::gui {

/// Which of the panes around a view are unfolded.
struct ShownPanes {
  bool sidebar = true;
  bool list = true;
  bool inspector = true;

  bool operator==(const ShownPanes&) const = default;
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
  std::array<ShownPanes, 3> panes{{{}, {.inspector = false}, {false, false, false}}};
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
