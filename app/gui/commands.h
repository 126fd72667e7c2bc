#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace fabscope::gui {

/// What a key, a button or a menu can ask for.
enum class Command : std::uint8_t {
  open,
  compare,
  save,
  export_selection,
  run_scenario,
  save_scenario,
  save_scenario_as,
  reload,
  start_screen,
  campaign,
  quit,
  help,
  theme,
  larger,
  smaller,
  normal_size,
  cancel,

  next,
  previous,
  page_down,
  page_up,
  first,
  last,
  next_change,
  previous_change,
  next_finding,
  previous_finding,
  next_bookmark,
  previous_bookmark,
  next_difference,
  previous_difference,
  go_to,
  go_back,
  explain,
  filter,
  find_object,
  bookmark,
  copy,

  play,
  faster,
  slower,
  breaks,
  intervene,
  branch,
  explore,

  zoom_in,
  zoom_out,
  pan_left,
  pan_right,
  fit,
  fold_sidebar,
  fold_list,
  fold_inspector,

// Each of these shows a view. They come last.
#define FABSCOPE_VIEW(name, ...) name,
#include "app/gui/views/views.inc"
#undef FABSCOPE_VIEW
};

struct Shortcut {
  Command command;
  std::string_view keys;  ///< Separated by ", ".
  std::string_view summary;
  std::string_view group;  ///< Set on the first of each.
};

/// The one table behind both the keys and the help sheet.
[[nodiscard]] std::span<const Shortcut> shortcuts();
[[nodiscard]] const Shortcut& shortcut_of(Command command);
[[nodiscard]] std::optional<Command> command_for(std::string_view key);
/// The command's first key.
[[nodiscard]] std::string key_of(Command command);
/// "Next finding (N)".
[[nodiscard]] std::string tooltip_of(Command command);

}  // namespace fabscope::gui
