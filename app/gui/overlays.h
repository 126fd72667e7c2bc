#pragma once

// What lies over the screen: a dialog, a menu and an error.

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// Returns true if it was answered or closed.
[[nodiscard]] bool draw_dialog(UiHost& ui, const Dialog& dialog);

struct Menu {
  std::vector<MenuItem> items;
  Point corner;
  std::optional<std::size_t> chosen;  ///< By the keys.
  bool is_new = true;

  /// Empties itself once it is answered.
  void draw(UiHost& ui);
};

/// At the bottom of the box. Returns true if it was dismissed.
[[nodiscard]] bool draw_error(UiHost& ui, const std::string& message, const Box& box);

}  // namespace fabscope::gui
