#include "app/gui/views/survey/host_grid.h"

#include <ranges>

namespace fabscope::gui {
namespace {

/// In heights of the font.
constexpr float least_grid_cell = 1.15F;
constexpr float largest_grid_cell = 2.4F;
constexpr float grid_heading = 3.9F;

float host_name_width(const HostMatrix& matrix) {
  constexpr std::size_t measured_count = 40;
  float width = 0;
  for (const HostMatrix::Host& host : matrix.hosts() | std::views::take(measured_count))
    width = std::max(width, text_width(host.name, Face::bold));
  return std::min(width, em(13)) + em(2);
}

/// For that many hosts, with a row for the columns' numbers.
float grid_pitch(std::size_t count, float width, float height) {
  return std::floor(std::clamp(std::min(width / as_float(count), height / as_float(count + 1)),
                               em(least_grid_cell), em(largest_grid_cell)));
}

void link_grid_cell(const PaneContext& context, const Box& box, const HostMatrix::Cell& cell,
                    const std::string& subject) {
  offer_tooltip(box, fmt::format("{}: {}", subject, cell.text()));
  if (is_hovered(box)) draw_border(box, paint().text);
  if (is_clicked(box)) context.explain(cell.seq);
}

void draw_grid_row(const PaneContext& context, const HostMatrix& matrix, std::size_t row,
                   std::size_t count, Box box) {
  const HostMatrix::Host& host = matrix.hosts()[row];
  const bool is_sick = row < matrix.sick_count();
  Box name = box.cut_left(host_name_width(matrix));
  link_grid_cell(context, name, host.total, host.name);
  draw_text(name.cut_right(em(1.7F)), std::to_string(row + 1), caption_ink(Align::centre));
  draw_text(
      name, host.name,
      {is_sick ? paint().red : paint().text, is_sick ? Face::bold : Face::small, Align::right});
  for (std::size_t column = 0; column < count; ++column) {
    const Box place = box.cut_left(box.height()).inset(stroke(), stroke());
    const HostMatrix::Cell* cell = matrix.cell(row, column);
    if (cell == nullptr) {
      fill(place, faded(paint().faint, is_sick || column < matrix.sick_count() ? 0.16F : 0.06F));
      continue;
    }
    fill(place, tint(paint().of(cell->hue()), cell->hue() == Hue::green ? 0.22F : 0.62F));
    if (const std::string text = std::to_string(cell->count());
        text_width(text, Face::small) < place.width())
      draw_text(place, text, {paint().text, Face::small, Align::centre});
    link_grid_cell(context, place, *cell,
                   row == column
                       ? host.name + " itself"
                       : fmt::format("{} with {}", host.name, matrix.hosts()[column].name));
  }
}

}  // namespace

float host_grid_width(const HostMatrix& matrix, float height) {
  const float pitch = grid_pitch(matrix.hosts().size(), FLT_MAX, height - em(grid_heading));
  const float side =
      std::min(pitch * as_float(matrix.hosts().size()), height - em(grid_heading) - pitch);
  return std::max(host_name_width(matrix) + side, text_width(matrix.summary(), Face::bold)) +
         em(0.6F);
}

void draw_host_grid(const PaneContext& context, const HostMatrix& matrix, Box box) {
  box = box.inset(em(0.2F), 0);
  Box heading = box.cut_top(em(grid_heading));
  const float width = box.width() - host_name_width(matrix);
  const float pitch = grid_pitch(matrix.hosts().size(), width, box.height());
  const float numbers_height = std::min(pitch, em(1.2F));
  const std::size_t count = std::min({matrix.hosts().size(), as_count(width / pitch),
                                      as_count((box.height() - numbers_height) / pitch)});
  Box title = heading.cut_top(em(1.5F));
  offer_tooltip(title, HostMatrix::legend);
  put_text(title, "Hosts", {paint().faint, Face::bold});
  if (count < matrix.hosts().size())
    put_text(title, fmt::format("the worst {} of {}", count, grouped(matrix.hosts().size())),
             caption_ink());
  put_icon(title, 1, icon::help, paint().faint, Face::small);
  Box legend = heading.cut_bottom(em());
  for (const auto& [hue, name] : {std::pair(Hue::red, "errors"),
                                  {Hue::amber, "warnings"},
                                  {Hue::faint, "consequences"},
                                  {Hue::green, "connections"}})
    if (matrix.has(hue)) put_text(legend, name, {paint().of(hue), Face::small});
  draw_text(heading, matrix.summary(),
            {matrix.sick_count() == 0 ? paint().text : paint().red, Face::bold});
  Box numbers = box.cut_top(numbers_height);
  numbers.cut_left(host_name_width(matrix));
  for (std::size_t index = 0; index < count; ++index) {
    draw_text(numbers.cut_left(pitch), std::to_string(index + 1), caption_ink(Align::centre));
    draw_grid_row(context, matrix, index, count, box.cut_top(pitch));
  }
}

}  // namespace fabscope::gui
