#pragma once

// What lies over the screen: a dialog, a menu and an error.

#include "app/gui/pane_context.h"

namespace fabscope::gui {

void draw_dialog(UiHost& ui, Dialog& dialog);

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
