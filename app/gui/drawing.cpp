#include "app/gui/drawing.h"

#include <cmath>

#include "core/trace/text.h"

namespace fabscope::gui {

Box reserve(Point size) {
  const Box box{ImGui::GetCursorScreenPos(), size};
  ImGui::Dummy(size);
  return box;
}

void scroll_here_once(const Box& box, std::uint64_t moment) {
  int& followed = *ImGui::GetStateStorage()->GetIntRef(ImGui::GetID("followed"));
  const bool whole =
      Box{box.corner, {1, 1}}.visible() && Box{box.end() - Point{1, 1}, {1, 1}}.visible();
  const int now = static_cast<int>(moment);
  if (whole) followed = now;
  // A window's first frame does not yet know how far it can scroll.
  if (followed != now) ImGui::SetScrollHereY();
}

float available_width() { return ImGui::GetContentRegionAvail().x; }

float text_width(std::string_view text) {
  return text.empty() ? 0 : ImGui::CalcTextSize(text.begin(), text.end()).x;
}

std::string_view fit_path(std::string_view path, float width) {
  while (path.contains('/') && text_width(path) > width) path.remove_prefix(path.find('/') + 1);
  return path;
}

void show(std::string_view text, ImU32 tint) {
  ImGui::PushStyleColor(ImGuiCol_Text, tint);
  ImGui::TextUnformatted(printable(text).c_str());
  ImGui::PopStyleColor();
}

void show_wrapped(std::string_view text, ImU32 tint) {
  ImGui::PushTextWrapPos(0);
  show(text, tint);
  ImGui::PopTextWrapPos();
}

void show_lines(std::string_view text, ImU32 tint) {
  const Monospace font;
  for (const std::string_view line : split(text, '\n')) show_wrapped(line, tint);
}

void show_heading(std::string_view text) {
  show(text, colour::faint);
  ImGui::Separator();
}

void show_tooltip(std::string_view text) {
  ImGui::BeginTooltip();
  ImGui::PushTextWrapPos(em(32));
  show(text);
  ImGui::PopTextWrapPos();
  ImGui::EndTooltip();
}

void draw_text(const Box& box, std::string_view text, ImU32 tint, Align align) {
  constexpr std::size_t longest = 400;
  if (box.size.x <= 0) return;
  std::string shown = printable(text.substr(0, longest));
  if (text_width(shown) > box.size.x + 1) {
    if (box.hovered()) show_tooltip(text);
    const float room = box.size.x - text_width("...");
    if (room < em(0.5F)) return;
    const char* rest = nullptr;
    ImGui::GetFont()->CalcTextSizeA(em(), room, 0, shown.c_str(), nullptr, &rest);
    shown.resize(static_cast<std::size_t>(rest - shown.c_str()));
    shown += "...";
  }
  const float slack = (box.size.x - text_width(shown)) * as_float(align) / 2;
  ImGui::GetWindowDrawList()->AddText(
      {std::floor(box.corner.x + slack), std::floor(box.centre().y - em(0.5F))}, tint,
      shown.c_str());
}

void draw_card(const Box& box, ImU32 accent, bool lit) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const float rounding = em(0.25F);
  canvas.AddRectFilled(box.corner, box.end(),
                       accent == colour::card ? accent : colour::faded(accent), rounding);
  canvas.AddRect(box.corner, box.end(), lit ? colour::lit : colour::faded(accent, 160), rounding, 0,
                 lit ? 2.0F : 1.0F);
}

void draw_arrow(Point from, Point to, ImU32 tint, float thickness) {
  const Point along = to - from;
  const float length = std::hypot(along.x, along.y);
  if (length < 1) return;
  const Point back = along * (em(0.5F) / length);
  const Point across{back.y / 2, -back.x / 2};
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  canvas.AddLine(from, to - back, tint, thickness);
  const Point half_pixel{0.5F, 0.5F};
  canvas.AddTriangleFilled(to + half_pixel, to - back - across + half_pixel,
                           to - back + across + half_pixel, tint);
}

void draw_severity(Point centre, Severity severity) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const float radius = em(0.3F);
  const ImU32 tint = colour::of(severity);
  if (severity == Severity::error)
    canvas.AddRectFilled(centre - Point{radius, radius}, centre + Point{radius, radius}, tint);
  if (severity == Severity::warning)
    canvas.AddTriangleFilled(centre + Point{0, -radius}, centre + Point{radius, radius},
                             centre + Point{-radius, radius}, tint);
  if (severity == Severity::note) canvas.AddCircleFilled(centre, radius, tint);
}

}  // namespace fabscope::gui
