#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// An object's state diagram, with its current state and the path that it has taken.
class StateChart {
 public:
  /// The path runs straight along the top, if `width` allows that.
  StateChart(const PaneContext& context, const Object& object, float width);

  /// At its most compact.
  [[nodiscard]] Point size() const;
  void draw(const Box& box) const;

 private:
  struct Vertex {
    std::string name;
    std::size_t column = 0;
    std::size_t row = 0;
    Seq entered = Seq::none;  ///< Last.
  };
  struct Edge {
    std::size_t from = 0;
    std::size_t to = 0;
    bool taken = false;
  };

  std::size_t vertex(std::string_view name);
  Edge& edge(std::string_view from, std::string_view to);
  /// `order` starts with the vertices that get a column each.
  void arrange(std::vector<std::size_t> order);
  [[nodiscard]] Box place_of(const Vertex& vertex, const Box& box) const;
  void draw_edge(const Edge& edge, const Box& box) const;

  const PaneContext& context_;
  const Object& object_;
  std::vector<Vertex> vertices_;  ///< The first is the start, which has no name.
  std::vector<Edge> edges_;
  std::vector<float> column_widths_;
  std::vector<std::size_t> column_sizes_;
};

}  // namespace fabscope::gui
