#pragma once

#include "app/gui/model/shown/view_layout.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// Several views at once, each under a heading. The gaps between them can be dragged.
struct ViewTiles {
  UiHost& ui;
  ViewLayout& layout;  ///< It has to outlast the frame, since a menu may change it.
  bool is_users;       ///< Its views may be changed, split and closed.
  std::function<void(Command, Box)> draw_view;
  /// A part whose views all have nothing to show leaves its room to the other.
  std::function<bool(Command)> is_empty;

  void draw(const Box& box) const { draw_part(layout, box); }

 private:
  void draw_part(ViewLayout& part, Box box) const;
  void draw_heading(Command view, Box box) const;
  /// Of the views that are not shown, and with `offers_shown` of all others.
  void show_view_menu(Command view, bool offers_shown,
                      const std::function<void(Command)>& take) const;
};

}  // namespace fabscope::gui
