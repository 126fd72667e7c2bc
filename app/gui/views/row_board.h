#pragma once

#include "app/gui/model/shown/relevance.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The rows of a view, each about one object. Those that matter most are cards, as many as there
/// is room for, and the rest are folded into a line each. The user may pin, fold or hide any.
class RowBoard {
 public:
  struct Row {
    ObjectId id = ObjectId::none;
    Seq changed = Seq::none;
    bool is_listed = false;  ///< The filter keeps it.
    bool is_involved = false;
    bool is_lit = false;
    bool stands_out = false;  ///< It gets a card before those that have merely changed later.
    bool is_idle = false;     ///< It gets a card only if it is asked for.
    bool is_users = false;    ///< A user's call made it, and not a driver for its own ends.
    std::optional<Severity> trouble;
  };

  /// Once in each frame. Returns true if the rows have to be set anew.
  bool update(const PaneContext& context);
  [[nodiscard]] const Relevance& relevance() const { return relevance_; }
  /// Lets an object count towards a row. The first gives the row its id.
  void add_to(Row& row, const Object& object, const Document& document) const;
  /// Where nothing else decides, they keep this order.
  void set_rows(std::vector<Row> rows);
  [[nodiscard]] const Row& row(std::size_t index) const { return rows_[index]; }
  /// Those that are shown, from the top.
  [[nodiscard]] std::span<const std::size_t> order() const { return order_; }
  [[nodiscard]] bool is_folded(ObjectId id) const;

  /// Says what is left out, on a line that it cuts off the box. Returns false, after saying why, if
  /// there is no row to show: `if_none` is for a view that has none at all.
  bool draw_notes(const PaneContext& context, Box& box, std::string_view if_none);
  /// Chooses the cards for a box of that size, and returns them from the top.
  std::span<const std::size_t> choose_cards(Point room,
                                            const std::function<float(std::size_t)>& height_of);
  /// Whether more room would unfold more rows.
  [[nodiscard]] bool is_cramped() const { return is_cramped_; }
  /// The rows that got no card.
  void draw_lines(const PaneContext& context, Scroll& scroll,
                  const std::function<void(std::size_t, Box)>& draw_line);
  /// Makes the box a row's title, to click for selection or a menu. Its arrow and marks are cut
  /// off.
  void put_handle(const PaneContext& context, Box& title, std::size_t index, bool is_open);

 private:
  struct Choice {
    bool is_pinned = false;
    bool is_hidden = false;
    std::optional<bool> is_open;
  };

  [[nodiscard]] Choice choice_of(ObjectId id) const;
  /// What makes that choice after the frame.
  [[nodiscard]] std::function<void()> choosing(ObjectId id, Choice choice);

  Relevance relevance_;
  std::optional<std::pair<std::uint64_t, ObjectId>> focus_;  ///< The moment and the selection.
  std::uint64_t generation_ = 0;
  std::unordered_map<ObjectId, Choice> choices_;

  std::vector<Row> rows_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> ranking_;  ///< Of those that may get a card, by their claim to one.
  std::size_t owed_count_ = 0;        ///< So many of the ranking get one in any case.
  std::size_t hidden_count_ = 0;
  std::size_t unlisted_count_ = 0;

  std::vector<std::size_t> cards_;
  std::vector<std::size_t> lines_;
  bool is_cramped_ = false;
};

}  // namespace fabscope::gui
