#pragma once

#include "app/gui/kit/table.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The table that `check` prints. A click follows a connection.
class ConnectionList {
 public:
  /// Rows of the survey's table, the worst first.
  void set_rows(std::vector<std::size_t> rows);
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  void draw(const PaneContext& context, const Box& box);

 private:
  void sort(std::span<const ConnectionRow> all);

  std::vector<std::size_t> rows_;
  std::optional<Table::Order> order_;
};

}  // namespace fabscope::gui
