#pragma once

#include "app/gui/kit/widgets.h"

namespace fabscope::gui {

/// Dear ImGui's table, which sorts, resizes and scrolls. Its cells are drawn like all other text.
class Table : Immovable {
 public:
  struct Column {
    std::string_view title;
    float width = 0;
    Align align = Align::left;
  };
  struct Order {
    std::size_t column = 0;
    bool rises = false;

    bool operator==(const Order&) const = default;
  };

  /// The first column takes any room that is left over.
  Table(const char* id, const Box& box, std::span<const Column> columns);
  ~Table() override;

  [[nodiscard]] static float row_height() { return std::round(em(1.35F)); }
  /// Nothing until the user has clicked a title.
  [[nodiscard]] std::optional<Order> order() const;
  /// Only the cells that can be seen.
  void draw_rows(
      std::size_t count,
      const std::function<void(std::size_t row, std::size_t column, Box)>& draw_cell) const;

 private:
  bool is_open_;
};

}  // namespace fabscope::gui
