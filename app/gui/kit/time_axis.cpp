#include "app/gui/kit/time_axis.h"

#include "replay/survey/units.h"

namespace fabscope::gui {
namespace {

constexpr double least_span_ns = 10;

double in_ns(Time time) { return static_cast<double>(time.count()); }

Time whole_ns(double count) {
  return Time(std::llround(std::clamp(count, -in_ns(max_time), in_ns(max_time))));
}

}  // namespace

void TimeAxis::set_extent(Time first, Time last) {
  const Time margin = std::max(Time(1), (last - first) / 50);
  first_ = std::max(first - margin, -max_time / 2);
  last_ = std::max(first_ + Time(10), std::min(last + margin, max_time / 2));
  keep_in_range();
}

void TimeAxis::keep_in_range() {
  const double whole = std::max(least_span_ns, in_ns(last_ - first_));
  is_fitted_ = is_fitted_ || span_ >= whole;
  span_ = is_fitted_ ? whole : std::max(span_, least_span_ns);
  start_ = std::max(first_, std::min(start_, last_ - whole_ns(span_)));
}

void TimeAxis::zoom(double factor, Time anchor) {
  const double span = std::max(least_span_ns, span_ * factor);
  start_ = anchor - whole_ns(in_ns(anchor - start_) * span / span_);
  span_ = span;
  is_fitted_ = false;
  keep_in_range();
}

void TimeAxis::show(Time from, Time to) {
  const Time margin = std::max(Time(5), (to - from) / 20);
  start_ = from - margin;
  span_ = in_ns(to - from + 2 * margin);
  is_fitted_ = false;
  keep_in_range();
}

void TimeAxis::pan(double share) {
  drift_ += span_ * std::clamp(share, -1.0, 1.0);
  start_ += whole_ns(drift_);
  drift_ -= std::round(drift_);
  keep_in_range();
}

void TimeAxis::reveal(Time time, std::uint64_t moment) {
  if (std::exchange(moment_, moment) == moment || (time >= start_ && time <= end())) return;
  start_ = time - whole_ns(span_ / 2);
  keep_in_range();
}

bool TimeAxis::interact(const char* id, const Box& box, std::optional<TimeRange>* measured) {
  constexpr double factor_of_a_notch = 0.7;
  box_ = box;
  if (const float turn = wheel_over(box); turn != 0)
    zoom(std::pow(factor_of_a_notch, turn), time_at(pointer().x));
  if (is_hovered(box)) pan(-0.1 * ImGui::GetIO().MouseWheelH);
  const bool held = is_dragged(id, box);
  if (held && !was_held_) {
    has_moved_ = false;
    grip_ = time_at(pointer().x);
  }
  has_moved_ = has_moved_ || (held && ImGui::IsMouseDragging(ImGuiMouseButton_Left));
  if (held && has_moved_ && measured != nullptr) {
    const Time end = time_at(pointer().x);
    *measured = TimeRange{std::min(grip_, end), std::max(grip_, end)};
  } else if (!box.is_empty() &&
             ((held && has_moved_) ||
              (is_hovered(box) && ImGui::IsMouseDown(ImGuiMouseButton_Middle)))) {
    pan(-ImGui::GetIO().MouseDelta.x / box.width());
  }
  return std::exchange(was_held_, held) && !held && !has_moved_;
}

std::optional<TimeRange> TimeAxis::zoomed_range() const {
  return is_fitted_ ? std::nullopt : std::optional(TimeRange{start_, end()});
}

void TimeAxis::share(std::optional<TimeRange>& common) {
  if (zoomed_range() != shared_) {
    common = zoomed_range();
    frame().wants_another = true;
  } else if (common != shared_) {
    is_fitted_ = !common;
    if (common) std::tie(start_, span_) = std::pair(common->from, in_ns(common->to - common->from));
    keep_in_range();
  }
  shared_ = zoomed_range();
}

void TimeAxis::draw_range(const std::optional<TimeRange>& range, const Box& box) const {
  if (!range) return;
  const Box band =
      Box{x_of(range->from), box.top, x_of(range->to) + stroke(), box.bottom}.within(box);
  if (!band.is_empty()) fill(band, faded(paint().blue, 0.16F));
}

float TimeAxis::x_of(Time time) const {
  // Far beyond the box, a float would lose the direction of a line that leads there.
  constexpr double reach = 100;
  return box_.left +
         box_.width() * as_float(std::clamp(in_ns(time - start_) / span_, -reach, reach));
}

Time TimeAxis::time_at(float x) const {
  return start_ +
         whole_ns(span_ * std::clamp((x - box_.left) / std::max(1.0F, box_.width()), 0.0F, 1.0F));
}

std::string TimeAxis::label_of(Time time, Time resolution) const {
  if (!counts_events) return short_time(time, resolution);
  return time > Time() ? grouped(static_cast<std::uint64_t>(time.count())) : "";
}

void TimeAxis::draw_ruler(const Box& ruler) const {
  if (box_.width() < em(2)) return;
  const double ns_per_pixel = span_ / box_.width();
  const Time least = round_time_step(ns_per_pixel * em(5));
  const float widest = text_width(label_of(end() / least * least + least, least), Face::small);
  const Time step = round_time_step(ns_per_pixel * std::max(em(5), widest + em(2)));
  for (Time tick = start_ / step * step; tick <= end(); tick += step) {
    const float x = std::round(x_of(tick));
    if (x < box_.left) continue;
    draw_line({x, std::min(ruler.top, box_.top)}, {x, std::max(ruler.bottom, box_.bottom)},
              {faded(paint().line, 0.45F)});
    const std::string label = label_of(tick, step);
    const Box place =
        Box::at({x + em(0.25F), ruler.top}, {text_width(label, Face::small), ruler.height()});
    if (place.right <= ruler.right) draw_text(place, label, caption_ink());
  }
}

}  // namespace fabscope::gui
