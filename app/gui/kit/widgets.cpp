#include "app/gui/kit/widgets.h"

namespace fabscope::gui {

float Button::width() const {
  const float gap = icon.empty() || label.empty() ? 0 : em(0.4F);
  return std::max(em(1.75F),
                  text_width(icon) + gap + text_width(label) + em(label.empty() ? 0.8F : 1.2F));
}

bool Button::draw(const Box& box) const {
  const bool hovered = enabled && is_hovered(box);
  const bool is_accented = enabled && (style == Style::primary || style == Style::on);
  if (is_accented)
    draw_card(box, paint().blue, hovered ? 0.45F : 0.3F);
  else if (hovered || style != Style::flat)
    fill(box, hovered ? tint(paint().faint, 0.35F) : tint(paint().faint, 0.14F), em(0.25F));
  const Colour ink = enabled ? paint().text : faded(paint().faint, 0.6F);
  if (label.empty()) {
    draw_icon(box.centre(), icon, ink);
    name_shape(box, tooltip);
  } else {
    Box inner = box.inset(std::max(0.0F, (box.width() - width()) / 2) + em(0.55F), 0);
    if (!icon.empty()) draw_icon(inner.cut_left(text_width(icon)).centre(), icon, ink);
    draw_text(inner, label, {ink, Face::plain, icon.empty() ? Align::centre : Align::right});
  }
  offer_tooltip(box, tooltip);
  return enabled && is_clicked(box);
}

bool Button::put(Box& box, Align align) const {
  return box.width() >= width() && draw(cut_place(box, align, width(), em(0.25F)));
}

bool draw_checkbox(Box box, std::string_view label, bool checked) {
  const bool clicked = is_clicked(box);
  put_icon(box, 1.4F, checked ? icon::checked : icon::unchecked,
           checked ? paint().blue : paint().faint);
  draw_text(box, label);
  return clicked;
}

bool draw_fold_arrow(const Box& box, bool is_open) {
  draw_icon(box.centre(), is_open ? icon::unfolded : icon::folded,
            is_hovered(box) ? paint().text : paint().faint);
  return is_clicked(box);
}

bool draw_choice(const Box& row, bool is_chosen) {
  if (is_chosen) {
    fill(row, tint(paint().blue, 0.25F), em(0.2F));
    fill({row.left, row.top, row.left + stroke(2), row.bottom}, paint().blue);
  } else if (is_hovered(row)) {
    fill(row, faded(paint().faint, 0.12F), em(0.2F));
  }
  return is_clicked(row);
}

Box draw_pane(const Box& box) {
  fill(box, paint().pane, em(0.35F));
  return box.inset(em(0.375F), em(0.25F));
}

void draw_progress(Box box, const Progress& progress) {
  const Box bar =
      box.cut_right(std::min(em(9), box.width() / 3)).inset(em(0.3F), box.height() / 2 - em(0.2F));
  draw_text(box, progress.label, {paint().text, Face::plain, Align::right});
  fill(bar, paint().line, em(0.2F));
  const float phase = as_float(std::fmod(ImGui::GetTime() * 0.6, 1.3)) - 0.3F;
  fill(progress.share ? bar.part(0, *progress.share) : bar.part(phase, phase + 0.3F).within(bar),
       paint().blue, em(0.2F));
}

namespace {

Box put_tab(Box& box, const Tab& tab, bool shows_label, float icon_width, bool is_chosen) {
  const Box place = box.cut_left((shows_label ? text_width(tab.label) : 0) + icon_width +
                                 em(shows_label ? 1.1F : 0.5F));
  const Colour resting = faded(paint().faint, tab.is_faint ? 0.55F : 1);
  const Colour ink = is_chosen || is_hovered(place) ? paint().text : resting;
  Box inner = place.inset(em(shows_label ? 0.5F : 0.25F), 0);
  if (icon_width > 0)
    draw_icon(inner.cut_left(icon_width).centre() - Point{em(0.1F), 0}, tab.icon, ink);
  if (shows_label)
    draw_text(inner, tab.label, {ink});
  else
    name_shape(place, tab.label);
  if (is_chosen) fill(Box(place).cut_bottom(stroke(2)), paint().blue);
  offer_tooltip(place, tab.tooltip.empty() && !shows_label ? tab.label : tab.tooltip);
  return place;
}

}  // namespace

std::size_t put_tabs(Box& box, std::span<const Tab> tabs, std::size_t chosen) {
  const float icon_width = em(1.25F);
  float plain_width = 0;
  float terse_width = 0;
  for (const Tab& tab : tabs) {
    const float width = text_width(tab.label) + em(1.1F);
    plain_width += width;
    terse_width += tab.is_faint && &tab != &tabs[chosen] ? icon_width + em(0.5F) : width;
  }
  const bool has_icons = plain_width + icon_width * as_float(tabs.size()) <= box.width();
  const float room = box.width();
  std::size_t clicked = chosen;
  for (std::size_t index = 0; index < tabs.size(); ++index) {
    const Tab& tab = tabs[index];
    // The faint ones lose their labels first.
    const bool shows_label =
        (tab.is_faint ? plain_width : terse_width) <= room || index == chosen || tab.icon.empty();
    const bool shows_icon = !tab.icon.empty() && (has_icons || !shows_label);
    const Box place = put_tab(box, tab, shows_label, shows_icon ? icon_width : 0, index == chosen);
    if (is_clicked(place)) clicked = index;
  }
  return clicked;
}

bool is_dragged(const char* id, const Box& box) {
  bool& held = *ImGui::GetStateStorage()->GetBoolRef(ImGui::GetID(id));
  held = ImGui::IsMouseDown(ImGuiMouseButton_Left) && (held || is_clicked(box));
  return held;
}

float draw_splitter(const char* id, const Box& gap) {
  const bool upright = gap.height() > gap.width();
  const bool held = is_dragged(id, gap);
  name_shape(gap, id);
  if (!held && !is_hovered(gap)) return 0;
  ImGui::SetMouseCursor(upright ? ImGuiMouseCursor_ResizeEW : ImGuiMouseCursor_ResizeNS);
  fill(upright ? gap.inset(gap.width() / 4, 0) : gap.inset(0, gap.height() / 4), paint().blue);
  if (!held) return 0;
  const Point offset = pointer() - gap.centre();
  return std::trunc(upright ? offset.x : offset.y) / em();
}

Scroll::Scroll(const char* id, const Box& box)
    : box_(box), width_(box.width() - ImGui::GetStyle().ScrollbarSize) {
  ImGui::SetCursorScreenPos(box.corner());
  ImGui::BeginChild(id, {std::max(1.0F, box.width()), std::max(1.0F, box.height())});
  origin_ = ImGui::GetCursorScreenPos();
}

Scroll::~Scroll() {
  ImGui::SetCursorScreenPos(origin_);
  ImGui::Dummy({1, height_});
  ImGui::EndChild();
}

Box Scroll::next(float height) {
  const Box box = Box::at(origin_ + Point{0, height_}, {width_, std::round(height)});
  height_ += box.height();
  return box;
}

void Scroll::add_wrapped(std::string_view text, const Ink& ink) {
  const float margin = em(0.3F);
  draw_wrapped(next(wrapped_height(text, width_ - 2 * margin, ink.face)).inset(margin, 0), text,
               ink);
}

void Scroll::add_heading(std::string_view text) {
  if (height_ > 0) next(em(0.5F));
  Box row = next(em(1.5F)).inset(em(0.3F), 0);
  put_text(row, text, {paint().faint, Face::bold});
  draw_line({row.left, std::round(row.centre().y)}, {row.right, std::round(row.centre().y)},
            {faded(paint().line, 0.6F)});
}

void Scroll::reveal(const Box& box, std::uint64_t moment) const {
  const int mark = static_cast<int>(moment % INT32_MAX) + 1;
  if (std::exchange(*ImGui::GetStateStorage()->GetIntRef(ImGui::GetID("revealed")), mark) == mark ||
      (box.top >= box_.top && box.bottom <= box_.bottom))
    return;
  ImGui::SetScrollY(box.top - origin_.y - std::max(0.0F, (box_.height() - box.height()) / 2));
}

void RowList::reveal(std::uint64_t row, std::uint64_t moment) {
  if (std::exchange(moment_, moment) != moment) wanted_ = row;
}

std::pair<std::uint64_t, std::uint64_t> RowList::place(const char* id, Box& box,
                                                       std::uint64_t count, float row_height) {
  constexpr float rows_in_a_notch = 3;
  const std::uint64_t room =
      std::max<std::size_t>(1, as_count(box.height() / std::round(row_height)));
  if (const auto row = std::exchange(wanted_, std::nullopt)) {
    const std::uint64_t margin = std::min<std::uint64_t>(2, (room - 1) / 3);
    if (*row + 1 < top_ || *row > top_ + room)
      top_ = *row - std::min(*row, room / 2);
    else
      top_ = std::clamp(top_, *row + margin + 1 - std::min(room, *row + margin + 1),
                        *row - std::min(*row, margin));
  }
  wheel_ += wheel_over(box) * rows_in_a_notch;
  const std::uint64_t turned = as_count(std::abs(wheel_));
  top_ = wheel_ > 0 ? top_ - std::min(top_, turned) : top_ + turned;
  wheel_ -= std::trunc(wheel_);
  top_ = std::min(top_, count - std::min(count, room));
  const Box bar = box.cut_right(ImGui::GetStyle().ScrollbarSize);
  if (count > room) draw_bar(id, bar, count, room);
  return {top_, std::min(count, top_ + room)};
}

void RowList::draw_bar(const char* id, const Box& bar, std::uint64_t count, std::uint64_t room) {
  const float length = std::min(
      bar.height() / 1.1F, std::max(em(1.5F), bar.height() * as_float(room) / as_float(count)));
  const float travel = bar.height() - length;
  const auto last_top = static_cast<double>(count - room);
  const auto thumb = [&] {
    return Box::at({bar.left, bar.top + travel * as_float(static_cast<double>(top_) / last_top)},
                   {bar.width(), length});
  };
  if (is_clicked(bar)) grip_ = is_hovered(thumb()) ? pointer().y - thumb().top : length / 2;
  const bool held = is_dragged(id, bar);
  if (held && travel > 0)
    top_ = static_cast<std::uint64_t>(
        std::clamp(static_cast<double>((pointer().y - grip_ - bar.top) / travel), 0.0, 1.0) *
        last_top);
  fill(thumb().inset(em(0.15F), 0), held || is_hovered(bar) ? paint().faint : paint().line,
       em(0.3F));
  name_shape(thumb(), id);
}

void RowList::draw(const char* id, Box box, std::uint64_t count, float row_height,
                   const std::function<void(std::uint64_t, Box)>& draw_row) {
  const Clip clip(box);
  const auto [first, end] = place(id, box, count, row_height);
  for (std::uint64_t row = first; row < end; ++row) draw_row(row, box.cut_top(row_height));
}

Layer::Layer(const char* id, int level) {
  frame().layer = level;
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(screen().size());
  ImGui::Begin(id, nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoNav |
                   ImGuiWindowFlags_NoScrollWithMouse | ImGuiWindowFlags_NoSavedSettings |
                   (level == 0 ? ImGuiWindowFlags_NoBringToFrontOnFocus : 0));
}

Layer::~Layer() {
  ImGui::End();
  frame().layer = 0;
}

void draw_floating(const Box& box) {
  fill(Box::around(box.centre() + Point{0, em(0.15F)}, box.size() + Point{em(0.3F), em(0.3F)}),
       IM_COL32(0, 0, 0, 50), em(0.5F));
  fill(box, paint().pane, em(0.3F));
  draw_border(box, paint().line);
}

Box kept_on_screen(Point corner, Point size) {
  const Box screen = Layer::screen().inset(em(0.25F), em(0.25F));
  return Box::at({std::round(std::max(screen.left, std::min(corner.x, screen.right - size.x))),
                  std::round(std::max(screen.top, std::min(corner.y, screen.bottom - size.y)))},
                 size)
      .within(screen);
}

void draw_tooltip(Clock::duration rest) {
  const std::string text = frame().tooltip;
  if (text.empty() || rest < tooltip_delay || ImGui::IsAnyMouseDown()) return;
  float width = 0;
  const float limit = std::min(em(32), Layer::screen().width() - em(2));
  for (const std::string_view line : wrap(text, limit, Face::plain))
    width = std::max(width, text_width(line) + 2);
  const Point padding{em(0.5F), em(0.3F)};
  const Point size = Point{width, wrapped_height(text, width)} + padding * 2;
  const bool fits_below = pointer().y + em(1.2F) + size.y < Layer::screen().bottom;
  const Box box =
      kept_on_screen(pointer() + Point{em(0.6F), fits_below ? em(1.2F) : -size.y - em(0.4F)}, size);
  const OnTop on_top;
  ++frame().layer;
  draw_floating(box);
  draw_wrapped(box.inset(padding.x, padding.y), text);
  --frame().layer;
}

}  // namespace fabscope::gui
