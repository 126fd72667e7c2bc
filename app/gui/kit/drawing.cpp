#include "app/gui/kit/drawing.h"

#include "app/gui/kit/compatibility.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

Box clip_box() {
  const Point corner = canvas().GetClipRectMin();
  return Box::at(corner, Point(canvas().GetClipRectMax()) - corner);
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

/// How many bytes of the text fit in the width.
std::size_t fitting_size(std::string_view text, float width, Face face) {
  const char* rest = nullptr;
  if (text.empty() || width <= 0) return 0;
  font_of(face)->CalcTextSizeA(height_of(face), width, 0, text.data(), text.data() + text.size(),
                               &rest);
  return static_cast<std::size_t>(rest - text.data());
}

void emit_text(Point corner, std::string_view text, const Ink& ink) {
  canvas().AddText(font_of(ink.face), height_of(ink.face),
                   {std::round(corner.x), std::round(corner.y)}, ink.colour, text.data(),
                   text.data() + text.size());
}

}  // namespace

Frame& frame() {
  static Frame current;
  return current;
}

ImDrawList& canvas() {
  return *(frame().on_top ? ImGui::GetForegroundDrawList() : ImGui::GetWindowDrawList());
}

OnTop::OnTop() {
  frame().on_top = true;
  frame().layer += 4;
}

OnTop::~OnTop() {
  frame().on_top = false;
  frame().layer -= 4;
}

Point pointer() { return ImGui::GetIO().MousePos; }

bool is_visible(const Box& box) { return !box.within(clip_box()).is_empty(); }

bool is_hovered(const Box& box) {
  if (!box.within(clip_box()).contains(pointer())) return false;
  return frame().on_top || (!frame().shield.contains(pointer()) &&
                            ImGui::IsWindowHovered(ImGuiHoveredFlags_AllowWhenBlockedByActiveItem));
}

bool is_clicked(const Box& box) {
  return ImGui::IsMouseClicked(ImGuiMouseButton_Left) && is_hovered(box);
}

bool is_right_clicked(const Box& box) {
  return ImGui::IsMouseClicked(ImGuiMouseButton_Right) && is_hovered(box);
}

float wheel_over(const Box& box) { return is_hovered(box) ? ImGui::GetIO().MouseWheel : 0; }

void offer_tooltip(const Box& box, std::string_view text) {
  if (is_hovered(box) && !text.empty()) frame().tooltip = text;
}

void name_shape(const Box& box, std::string_view name) {
  if (auto& labels = frame().labels; labels && is_visible(box))
    labels->push_back({box.within(clip_box()), frame().layer, printable(name)});
}

Box cut_place(Box& box, Align align, float width, float gap) {
  const auto cut = align == Align::right ? &Box::cut_right : &Box::cut_left;
  const Box place = (box.*cut)(width);
  (box.*cut)(gap);
  return place;
}

float text_width(std::string_view text, Face face) {
  if (text.empty()) return 0;
  return std::ceil(
      font_of(face)
          ->CalcTextSizeA(height_of(face), FLT_MAX, 0, text.data(), text.data() + text.size())
          .x);
}

float draw_text(const Box& box, std::string_view text, const Ink& ink) {
  constexpr std::size_t max_size = 2048;
  constexpr std::string_view dots = "…";
  text = text.substr(0, max_size);
  std::string shown = is_plain_ascii(text) ? std::string(text) : printable(text);
  float width = text_width(shown, ink.face);
  if (text.empty() || !is_visible(box)) return std::min(width, box.width());
  if (width > box.width() + 1) {
    if (frame().tooltip.empty()) offer_tooltip(box, text);
    shown.resize(fitting_size(shown, box.width() - text_width(dots, ink.face), ink.face));
    if (shown.empty()) return 0;
    shown += dots;
    width = text_width(shown, ink.face);
  }
  const float spare = (box.width() - width) * as_float(raw(ink.align)) / 2;
  const Point corner{box.left + spare, box.centre().y - height_of(ink.face) / 2};
  emit_text(corner, shown, ink);
  name_shape(Box::at(corner, {width, height_of(ink.face)}), text);
  return width;
}

Box put_text(Box& box, std::string_view text, const Ink& ink) {
  return cut_place(box, ink.align, draw_text(box, text, ink) + (text.empty() ? 0 : em(0.5F)));
}

std::string_view fit_path(std::string_view path, float width, Face face) {
  while (text_width(path, face) > width && path.contains('/'))
    path.remove_prefix(path.find('/') + 1);
  return path;
}

float line_height(Face face) { return std::round(height_of(face) * 1.15F); }

std::vector<std::string_view> wrap(std::string_view text, float width, Face face) {
  constexpr std::size_t max_lines = 400;
  std::vector<std::string_view> lines;
  while (!text.empty() && lines.size() < max_lines) {
    const std::string_view paragraph = text.substr(0, text.find('\n'));
    std::size_t size = fitting_size(paragraph, width, face);
    if (const std::size_t space = paragraph.rfind(' ', size);
        size < paragraph.size() && space != std::string_view::npos && space != 0)
      size = space;
    if (size == 0 && !paragraph.empty()) break;
    lines.push_back(text.substr(0, size));
    text.remove_prefix(size);
    if (text.starts_with(' ') || text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

float wrapped_height(std::string_view text, float width, Face face) {
  return as_float(wrap(text, width, face).size()) * line_height(face);
}

void draw_wrapped(Box box, std::string_view text, const Ink& ink) {
  const float height = line_height(ink.face);
  for (std::string_view line : wrap(text, box.width(), ink.face)) {
    const Box row = box.cut_top(height);
    const bool is_last = box.height() < height - 1;
    // The last line that fits takes the rest, and so ends in dots.
    if (is_last) line = text.substr(static_cast<std::size_t>(line.data() - text.data()));
    draw_text(row, line, ink);
    if (is_last) return;
  }
}

void draw_placeholder(const Box& box, std::string_view text) {
  const float width = std::min(box.width() - em(2), em(30));
  draw_wrapped(Box::around(box.centre(), {width, wrapped_height(text, width)}).within(box), text,
               {paint().faint, Face::plain, Align::centre});
}

void fill(const Box& box, Colour colour, float rounding) {
  if (is_visible(box)) canvas().AddRectFilled(box.corner(), box.end(), colour, rounding);
}

void draw_border(const Box& box, Colour colour, float thickness) {
  if (is_visible(box)) outline(canvas(), box, colour, em(0.25F), stroke(thickness));
}

void draw_card(const Box& box, Colour accent, float strength) {
  fill(box, tint(accent, strength), em(0.25F));
  draw_border(box, tint(accent, 0.7F));
}

void draw_hatch(const Box& box, Colour colour) {
  if (!is_visible(box)) return;
  const Clip clip(box);
  const std::size_t count = as_count((box.width() + box.height()) / em(0.5F)) + 1;
  for (std::size_t index = 0; index < count; ++index) {
    const float x = box.left + em(0.5F) * as_float(index);
    draw_line({x, box.top}, {x - box.height(), box.bottom}, {colour});
  }
}

Box put_pill(Box& box, std::string_view text, Colour accent, Align align) {
  const float width = text_width(text, Face::small) + em(0.8F);
  if (text.empty() || box.width() < std::min(width, em(3))) return {};
  const Box place = cut_place(box, align, width, em(0.35F));
  const Box pill = place.inset(0, std::max(0.0F, (place.height() - em(1.125F)) / 2));
  fill(pill, tint(accent, 0.2F), em(0.55F));
  draw_text(pill.inset(em(0.35F), 0), text, {accent, Face::small, Align::centre});
  return pill;
}

void draw_line(Point from, Point to, const Pen& pen) {
  constexpr std::size_t max_dashes = 1000;
  if (!pen.dashed) {
    canvas().AddLine(from, to, pen.colour, stroke(pen.thickness));
    return;
  }
  const float period = em(0.55F);
  const float length = (to - from).length();
  const Point direction = (to - from).direction();
  for (std::size_t index = 0; index <= std::min(max_dashes, as_count(length / period)); ++index) {
    const float start = period * as_float(index);
    canvas().AddLine(from + direction * start,
                     from + direction * std::min(length, start + period * 0.6F), pen.colour,
                     stroke(pen.thickness));
  }
}

void draw_arrowhead(Point tip, Point direction, Colour colour) {
  const Point along = direction.direction() * em(0.5F);
  const Point base = tip - along + Point{0.5F, 0.5F};
  canvas().AddTriangleFilled(tip + Point{0.5F, 0.5F}, base + along.turned() * 0.45F,
                             base - along.turned() * 0.45F, colour);
}

void draw_arrow(Point from, Point to, const Pen& pen) {
  draw_line(from, to - (to - from).direction() * em(0.4F), pen);
  draw_arrowhead(to, to - from, pen.colour);
}

void draw_cross(Point centre, Colour colour) {
  const Point arm{em(0.28F), em(0.28F)};
  draw_line(centre - arm, centre + arm, {colour, 2});
  draw_line(centre - arm.turned(), centre + arm.turned(), {colour, 2});
}

void draw_icon(Point centre, std::string_view glyph, Colour colour, Face face) {
  emit_text(centre - Point{text_width(glyph, face), height_of(face)} * 0.5F, glyph, {colour, face});
}

void put_icon(Box& box, float width, std::string_view glyph, Colour colour, Face face) {
  draw_icon(box.cut_left(em(width)).centre(), glyph, colour, face);
}

}  // namespace fabscope::gui
