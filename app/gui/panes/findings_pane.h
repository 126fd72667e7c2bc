#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The findings, or on its other tab the bookmarks.
class FindingsPane {
 public:
  void draw(const PaneContext& context, Box box);
  /// Without the tabs. It also lists the failures that are no findings.
  void draw_findings(const PaneContext& context, const Box& box);
  /// What that takes for so many rows, or for all if there are fewer.
  [[nodiscard]] static float wanted_height(const Document& document, std::size_t max_row_count);

 private:
  void draw_bookmarks(const PaneContext& context, const Box& box);

  std::size_t tab_ = 0;
  RowList findings_;
  RowList bookmarks_;
};

}  // namespace fabscope::gui
