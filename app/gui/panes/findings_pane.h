#pragma once

#include "app/gui/stage.h"

namespace fabscope::gui {

/// The findings, or on its other tab the bookmarks.
class FindingsPane {
 public:
  void draw(const Stage& stage, Box box);

 private:
  void draw_findings(const Stage& stage, const Box& box);
  void draw_bookmarks(const Stage& stage, const Box& box);

  std::size_t tab_ = 0;
  RowList findings_;
  RowList bookmarks_;
};

}  // namespace fabscope::gui
