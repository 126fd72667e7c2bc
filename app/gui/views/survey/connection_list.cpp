#include "app/gui/views/survey/connection_list.h"

namespace fabscope::gui {
namespace {

/// As wide as the worst rows need, which have the largest figures more often than not.
std::vector<Table::Column> fitted_columns(std::span<const ConnectionRow> rows) {
  constexpr std::size_t measured_count = 8;
  std::vector<Table::Column> columns;
  for (const ConnectionColumn& column : connection_columns()) {
    float width = text_width(column.title_in_survey, Face::small) + em(0.9F);
    for (const ConnectionRow& row : rows.first(std::min(measured_count, rows.size())))
      width = std::max(width, text_width(column.text(row)) + em(columns.empty() ? 1.6F : 0.6F));
    columns.push_back(
        {column.title_in_survey, width, columns.empty() ? Align::left : Align::right});
  }
  return columns;
}

void draw_connection_cell(const PaneContext& context, const ConnectionRow& row,
                          const ConnectionColumn& column, Box cell) {
  const Seq own_event = column.event == nullptr ? Seq::none : row.*column.event;
  const Box target = cell.inset(-em(), 0);
  if (is_clicked(target))
    context.follow(row, own_event == Seq::none ? row.telling_event() : own_event);
  if (is_right_clicked(target))
    context.ui.show_menu(
        {{"Follow", [context, row] { context.follow(row, row.telling_event()); }},
         {"Copy its filter", [context, text = row.connection.filter] { context.ui.copy(text); }}});
  offer_tooltip(target, own_event == Seq::none
                            ? "Follow this connection"
                            : "Follow this connection, from event " + grouped(raw(own_event)));
  if (column.value != nullptr) {
    draw_text(cell, column.text(row),
              {own_event == Seq::none ? paint().text : paint().blue, Face::plain, Align::right});
    return;
  }
  const Severity severity = row.error_count != 0 ? Severity::error : Severity::warning;
  // A connection can fail with no finding about its packets, so none gets a sign of health.
  put_icon(cell, 1.3F, row.trouble == Seq::none ? "" : icon_of(severity), paint().of(severity),
           Face::small);
  draw_text(cell, column.text(row));
}

}  // namespace

void ConnectionList::set_rows(std::vector<std::size_t> rows) {
  rows_ = std::move(rows);
  order_.reset();
}

void ConnectionList::sort(std::span<const ConnectionRow> all) {
  std::ranges::sort(rows_);
  if (!order_) return;
  const auto value = connection_columns()[order_->column].value;
  const auto name = [&](std::size_t row) {
    const auto& [one, other] = all[row].connection.ends;
    return std::tuple(one.address.size(), std::string_view(one.address), one.qpn,
                      std::string_view(other.address), other.qpn);
  };
  std::ranges::sort(rows_, [&, rises = order_->rises](std::size_t one, std::size_t other) {
    const std::partial_ordering order =
        value == nullptr ? name(one) <=> name(other) : value(all[one]) <=> value(all[other]);
    return std::is_eq(order) ? one < other : std::is_lt(order) == rises;
  });
}

void ConnectionList::draw(const PaneContext& context, const Box& box) {
  const std::span<const ConnectionRow> all = context.document.survey()->connections.rows;
  const Table table("connections", box, fitted_columns(all));
  if (std::exchange(order_, table.order()) != table.order()) sort(all);
  table.draw_rows(rows_.size(), [&](std::size_t row, std::size_t column, const Box& cell) {
    draw_connection_cell(context, all[rows_[row]], connection_columns()[column], cell);
  });
}

}  // namespace fabscope::gui
