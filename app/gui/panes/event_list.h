#pragma once

#include "app/gui/model/preferences.h"
#include "app/gui/pane_context.h"
#include "replay/compare/differences.h"

namespace fabscope::gui {

/// The events that the filter lets through, with the current one kept in sight.
class EventList {
 public:
  /// The user's changes go into `columns`, which has to outlast the frame. The `marked` stretches,
  /// which are in order, are tinted.
  void draw(const PaneContext& context, Box box, ListColumns& columns,
            std::span<const Difference::Stretch> marked);

 private:
  /// A row that is in sight.
  struct Line {
    Seq seq = Seq::none;
    std::vector<std::string> cells;  ///< For each of the user's columns; none until it is read.
    Kind kind = Kind::object;
  };
  /// A column that is in sight.
  struct Placed {
    std::size_t index = 0;  ///< Among the user's columns.
    std::string name;
    float width = 0;

    bool operator==(const Placed&) const = default;
  };

  /// Also sets the unit of the times.
  [[nodiscard]] std::vector<Line> read_lines(const PaneContext& context, const ListColumns& columns,
                                             std::uint64_t first, std::uint64_t end);
  /// Null if there is no time left to read them.
  [[nodiscard]] const std::vector<std::string>* field_cells(Document& document, Seq seq,
                                                            const ListColumns& columns,
                                                            Deadline deadline);
  [[nodiscard]] std::string title_of(const std::string& name) const;
  [[nodiscard]] std::vector<Placed> place_columns(const Document& document,
                                                  const ListColumns& columns,
                                                  std::span<const Line> lines, float width);
  /// Returns where each of the placed columns lies.
  std::vector<Box> draw_table(const PaneContext& context, const Box& box, ListColumns& columns,
                              std::span<const Line> lines) const;
  /// Takes over the widths and the order that a drag has given the table.
  void note_drag(const Box& heading, ListColumns& columns, const std::vector<Box>& places);

  RowList rows_;
  std::string_view time_unit_ = "s";
  std::map<std::string, float> widest_;  ///< So that a column does not shrink while scrolling.
  std::vector<Placed> placed_;
  /// ImGui keeps a table's widths and order, so other ones need a table of another number.
  int table_number_ = 0;
  std::optional<std::vector<Box>> places_before_drag_;
  std::tuple<std::uint64_t, Seq, bool, ListColumns> cells_for_;
  std::map<Seq, std::vector<std::string>> cells_;
};

}  // namespace fabscope::gui
