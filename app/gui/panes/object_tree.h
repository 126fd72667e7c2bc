#pragma once

#include "app/gui/kit/text_field.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The objects that live at the current event, each under its parent, or those that a search finds.
class ObjectTree {
 public:
  void draw(const PaneContext& context, Box box);
  void focus_search() { search_.focus(); }
  /// Of all its lines, when it was last drawn.
  [[nodiscard]] float wanted_height() const;

 private:
  struct Line {
    ObjectId id = ObjectId::none;
    std::size_t depth = 0;
    bool has_children = false;
    bool is_open = false;
    bool is_found = false;
  };

  void make_lines(const Document& document, const std::string& sought);
  void draw_line_of_tree(const PaneContext& context, const Line& line, const Box& row);

  bool shows_all_ = false;
  std::map<ObjectId, bool> opened_;  ///< Where the user has decided.
  TextField search_;
  std::optional<std::tuple<std::uint64_t, ObjectId, std::string, bool>> lines_for_;
  std::vector<Line> lines_;
  RowList rows_;
};

}  // namespace fabscope::gui
