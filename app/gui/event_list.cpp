#include <algorithm>
#include <cmath>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

using Cells = std::array<std::string_view, 6>;

void draw_cells(const Box& row, const Cells& cells, const std::array<ImU32, 6>& tints,
                float seq_width) {
  // In a narrow pane the time and the kind make way for what happened.
  const float optional = row.size.x < em(40) ? 0 : 1;
  const float fixed = seq_width + em(10.8F) * optional + em(5.4F);
  const float object_width = std::max(em(4), (row.size.x - fixed) * 0.3F);
  const std::array widths{seq_width,           em(6.2F) * optional,
                          em(4.6F) * optional, em(5.4F),
                          object_width,        row.size.x - fixed - object_width - em(1.2F)};
  Point at = row.corner + Point{em(1.2F), 0};
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const Box cell{at, {widths[column] - em(0.5F), row.size.y}};
    const std::string_view text =
        column == 4 ? fit_path(cells[column], cell.size.x) : cells[column];
    draw_text(cell, text, tints[column], column == 0 ? Align::right : Align::left);
    at.x += widths[column];
  }
}

}  // namespace

void EventList::draw(Document& document) {
  const Monospace font;
  const Box pane{ImGui::GetCursorScreenPos(), ImGui::GetContentRegionAvail()};
  const Point row_size{pane.size.x - em(), std::floor(em(1.2F))};
  const auto visible_count =
      static_cast<std::uint64_t>(std::max(1.0F, pane.size.y / row_size.y - 1));
  const std::uint64_t row_count = document.row_count();

  const std::uint64_t cursor_row = document.cursor_row();
  const bool moved = followed_ != document.cursor() || followed_row_ != cursor_row;
  if (moved && (cursor_row < top_row_ || cursor_row >= top_row_ + visible_count))
    top_row_ = cursor_row - std::min(cursor_row, visible_count / 2);
  followed_ = document.cursor();
  followed_row_ = cursor_row;
  if (pane.hovered()) {
    const auto rows = static_cast<std::int64_t>(std::lround(3 * ImGui::GetIO().MouseWheel));
    top_row_ = static_cast<std::uint64_t>(
        std::max<std::int64_t>(0, static_cast<std::int64_t>(top_row_) - rows));
  }
  draw_scrollbar({{pane.end().x - em(0.75F), pane.corner.y}, {em(0.75F), pane.size.y}}, row_count,
                 visible_count);
  top_row_ = std::min(top_row_, row_count - std::min(row_count, visible_count));

  const float seq_width =
      std::max(em(2.5F), text_width(std::to_string(document.source.event_count())) + em(0.6F));
  std::array<ImU32, 6> tints{};
  tints.fill(colour::faint);
  draw_cells({pane.corner, row_size}, {"seq", "time (s)", "kind", "action", "object", "event"},
             tints, seq_width);
  if (row_count == 0)
    draw_text(pane, document.filtering() ? "Searching..." : "No event matches the filter",
              colour::faint, Align::centre);

  std::optional<Seq> chosen;
  for (std::uint64_t place = 0; place < visible_count && top_row_ + place < row_count; ++place) {
    const Row row = document.row(top_row_ + place);
    const Box box{pane.corner + Point{0, as_float(place + 1) * row_size.y}, row_size};
    if (row.seq == document.cursor() || box.hovered())
      ImGui::GetWindowDrawList()->AddRectFilled(
          box.corner, box.end(),
          colour::faded(colour::blue, row.seq == document.cursor() ? 80 : 25));
    if (box.clicked()) chosen = row.seq;
    if (const auto findings = document.findings_in(row.seq, row.seq); !findings.empty())
      draw_severity({box.corner.x + em(0.5F), box.centre().y},
                    std::ranges::max_element(findings, {}, &Finding::severity)->severity);
    tints[2] = colour::of(row.kind);
    tints[3] = tints[5] = colour::text;
    draw_cells(box,
               {std::to_string(raw(row.seq)), format_time(row.time), name_of(row.kind), row.action,
                row.object, row.headline},
               tints, seq_width);
  }
  if (chosen) document.move_to(raw(*chosen));
}

void EventList::draw_scrollbar(const Box& track, std::uint64_t row_count,
                               std::uint64_t visible_count) {
  if (row_count <= visible_count || track.size.y < em(3)) return;
  const auto last_top = static_cast<double>(row_count - visible_count);
  const float thumb =
      std::max(em(1.5F), track.size.y * as_float(visible_count) / as_float(row_count));
  const float travel = track.size.y - thumb;
  ImGui::SetCursorScreenPos(track.corner);
  ImGui::InvisibleButton("scrollbar", track.size);
  if (ImGui::IsItemActive()) {
    const double share =
        std::clamp((ImGui::GetMousePos().y - track.corner.y - thumb / 2) / travel, 0.0F, 1.0F);
    top_row_ = static_cast<std::uint64_t>(std::llround(share * last_top));
  }
  const Point top =
      track.corner +
      Point{em(0.15F), travel * as_float(std::min(1.0, static_cast<double>(top_row_) / last_top))};
  ImGui::GetWindowDrawList()->AddRectFilled(top, top + Point{em(0.5F), thumb}, colour::line,
                                            em(0.25F));
}

}  // namespace fabscope::gui
