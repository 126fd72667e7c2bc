#pragma once

// The table in views/views.inc as data. The command line reads it too, so nothing here draws.

#include <algorithm>

#include "app/gui/commands.h"
#include "app/gui/kit/icons.h"

namespace fabscope::gui {

/// How much of the window a view takes until the user folds or unfolds a pane.
enum class Room : std::uint8_t {
  usual,
  wide,   ///< It has no finding's banner above it, and the inspector is folded away.
  whole,  ///< So are the sidebar and the list of events.
  tiled   ///< It shows several others, and has no class of its own.
};

struct ViewInfo {
  Command command;  ///< It shows the view, and stands for it.
  std::string_view name;
  std::string_view title;
  std::string_view icon;
  std::string_view key;
  Room room;
};

inline constexpr std::array view_table{
#define FABSCOPE_VIEW(name, title, glyph, key, room) \
  ViewInfo{Command::name, #name, title, icon::glyph, key, Room::room},
#include "app/gui/views/views.inc"
#undef FABSCOPE_VIEW
};

inline constexpr auto view_names = [] {
  std::array<std::string_view, view_table.size()> names;
  std::ranges::transform(view_table, names.begin(), &ViewInfo::name);
  return names;
}();

[[nodiscard]] constexpr bool is_view(Command command) { return command >= view_table[0].command; }

[[nodiscard]] constexpr std::size_t index_of_view(Command view) {
  return static_cast<std::size_t>(view) - static_cast<std::size_t>(view_table[0].command);
}

[[nodiscard]] constexpr const ViewInfo& info_of(Command view) {
  return view_table[index_of_view(view)];
}

[[nodiscard]] constexpr std::optional<Command> view_named(std::string_view name) {
  for (const ViewInfo& view : view_table)
    if (view.name == name) return view.command;
  return std::nullopt;
}

}  // namespace fabscope::gui
