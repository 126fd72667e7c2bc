#include "app/gui/kit/table.h"

namespace fabscope::gui {
namespace {

Box current_table_cell() {
  return Box::at(ImGui::GetCursorScreenPos(),
                 {ImGui::GetContentRegionAvail().x, Table::row_height()});
}

bool begin_table(const char* id, const Box& box, std::span<const Table::Column> columns) {
  float width = 0;
  for (const Table::Column& column : columns)
    width += column.width + 2 * ImGui::GetStyle().CellPadding.x + 1;
  ImGui::SetCursorScreenPos(box.corner());
  return !box.is_empty() &&
         ImGui::BeginTable(id, static_cast<int>(columns.size()),
                           ImGuiTableFlags_Sortable | ImGuiTableFlags_SortTristate |
                               ImGuiTableFlags_Resizable | ImGuiTableFlags_NoBordersInBody |
                               ImGuiTableFlags_PadOuterX | ImGuiTableFlags_ScrollX |
                               ImGuiTableFlags_ScrollY | ImGuiTableFlags_NoSavedSettings,
                           box.size(),
                           std::max(width, box.width() - ImGui::GetStyle().ScrollbarSize));
}

}  // namespace

Table::Table(const char* id, const Box& box, std::span<const Column> columns)
    : is_open_(begin_table(id, box, columns)) {
  if (!is_open_) return;
  ImGui::TableSetupScrollFreeze(0, 1);
  for (const Column& column : columns) {
    if (&column == columns.data())
      ImGui::TableSetupColumn("", ImGuiTableColumnFlags_WidthStretch);
    else
      ImGui::TableSetupColumn(
          "", ImGuiTableColumnFlags_WidthFixed | ImGuiTableColumnFlags_PreferSortDescending,
          column.width);
  }
  const std::optional<Order> sorted = order();
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers, row_height());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (!ImGui::TableNextColumn()) continue;
    Box cell = current_table_cell();
    ImGui::PushID(static_cast<int>(index));
    ImGui::TableHeader("");
    ImGui::PopID();
    // Dear ImGui draws its arrow there.
    if (sorted && sorted->column == index) cell.cut_right(em(0.9F));
    draw_text(cell, columns[index].title, caption_ink(columns[index].align));
  }
}

Table::~Table() {
  if (is_open_) ImGui::EndTable();
}

std::optional<Table::Order> Table::order() const {
  const ImGuiTableSortSpecs* specs = is_open_ ? ImGui::TableGetSortSpecs() : nullptr;
  if (specs == nullptr || specs->SpecsCount == 0) return std::nullopt;
  return Order{static_cast<std::size_t>(specs->Specs->ColumnIndex),
               specs->Specs->SortDirection == ImGuiSortDirection_Ascending};
}

void Table::draw_rows(std::size_t count,
                      const std::function<void(std::size_t, std::size_t, Box)>& draw_cell) const {
  if (!is_open_) return;
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(count), row_height());
  while (clipper.Step())
    for (auto row = static_cast<std::size_t>(clipper.DisplayStart);
         std::cmp_less(row, clipper.DisplayEnd); ++row) {
      ImGui::TableNextRow(0, row_height());
      for (std::size_t column = 0; std::cmp_less(column, ImGui::TableGetColumnCount()); ++column) {
        if (!ImGui::TableNextColumn()) continue;
        const Box cell = current_table_cell();
        if (is_hovered(cell.inset(-em(), 0)))
          ImGui::TableSetBgColor(ImGuiTableBgTarget_RowBg0, faded(paint().faint, 0.12F));
        draw_cell(row, column, cell);
      }
    }
}

}  // namespace fabscope::gui
