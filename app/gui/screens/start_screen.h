#pragma once

#include "app/gui/kit/text_field.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// What the window shows while nothing is open: ways in, recent files and the examples.
class StartScreen {
 public:
  void draw(UiHost& ui, std::span<const std::string> recent_files, const Box& box);

 private:
  void draw_recent(UiHost& ui, std::span<const std::string> files, Box box);
  void draw_examples(UiHost& ui, Box box);

  RowList recent_;
  RowList examples_;
  TextField search_;
};

}  // namespace fabscope::gui
