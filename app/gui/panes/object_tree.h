#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The objects that live at the current event, each under its parent.
class ObjectTree {
 public:
  void draw(const PaneContext& context, Box box);

 private:
  struct Line {
    const Object* object = nullptr;
    std::size_t depth = 0;
    bool has_children = false;
    bool is_open = false;
  };

  [[nodiscard]] std::vector<Line> lines(const Document& document) const;
  void draw_line_of_tree(const PaneContext& context, const Line& line, const Box& row);

  bool shows_all_ = false;
  std::map<ObjectId, bool> opened_;  ///< Where the user has decided.
  RowList rows_;
};

}  // namespace fabscope::gui
