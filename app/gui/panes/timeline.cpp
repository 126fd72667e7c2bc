#include "app/gui/panes/timeline.h"

namespace fabscope::gui {
namespace {

struct KindLane {
  std::string_view name;
  Kind colour;
  std::uint32_t kinds;
};

constexpr std::uint32_t bits_of(std::initializer_list<Kind> kinds) {
  std::uint32_t bits = 0;
  for (const Kind kind : kinds) bits |= 1U << raw(kind);
  return bits;
}

constexpr auto kind_lanes =
    std::to_array<KindLane>({{"messages", Kind::message, bits_of({Kind::message, Kind::ring})},
                             {"memory", Kind::mapping, bits_of({Kind::mapping, Kind::memory})},
                             {"control", Kind::callback,
                              bits_of({Kind::call, Kind::return_, Kind::callback, Kind::lock,
                                       Kind::wait, Kind::state, Kind::object})}});

}  // namespace

void Timeline::perform(Command command, const Event& current) {
  const Time now = columns_.time_of(current);
  const bool is_in_sight = now >= axis_.start() && now <= axis_.end();
  const Time anchor = is_in_sight ? now : axis_.start() + (axis_.end() - axis_.start()) / 2;
  if (command == Command::zoom_in) axis_.zoom(0.4, anchor);
  if (command == Command::zoom_out) axis_.zoom(2.5, anchor);
  if (command == Command::pan_left) axis_.pan(-0.2);
  if (command == Command::pan_right) axis_.pan(0.2);
  if (command == Command::fit) axis_.fit();
}

void Timeline::place_axis(const PaneContext& context) {
  const Source& source = context.document.source();
  // The survey also knows of times that go backwards within a batch.
  const std::shared_ptr<const Survey>& survey = context.document.survey();
  const auto [first, last] =
      survey ? std::pair(survey->extent.from, survey->extent.to) : time_extent(source);
  const bool by_order = prefers_order_ || first == last;
  if (std::exchange(axis_.counts_events, by_order) != by_order) axis_.fit();
  columns_.goes_by_order = by_order;
  axis_.set_extent(by_order ? Time(1) : first, by_order ? Time(raw(source.last())) : last);
  axis_.reveal(columns_.time_of(context.document.event()), context.moment());
}

void Timeline::draw_tools(Box box) {
  if (Button{.label = axis_.counts_events ? "Order" : "Time",
             .tooltip = "Along time, or along the order of the events"}
          .put(box))
    prefers_order_ = !axis_.counts_events;
  if (!axis_.is_fitted() && Button{icon::fit, "", tooltip_of(Command::fit)}.put(box)) axis_.fit();
}

void Timeline::draw(const PaneContext& context, Box box) {
  Document& document = context.document;
  place_axis(context);
  Box names = box.cut_left(em(6));
  const Box whole = box;
  const Box ruler = box.cut_top(em(1.15F));
  Box marks = box.cut_top(em(1.3F));
  const bool clicked = axis_.interact("timeline", whole);
  if (!axis_.counts_events) axis_.share(document.zoom);
  name_shape(Box(box).cut_bottom(stroke()), "timeline");
  if (columns_.update(document, axis_.start(), axis_.end(), as_count(box.width()),
                      Deadline::in(std::chrono::milliseconds(6))))
    frame().wants_another = true;

  draw_tools(names.cut_top(ruler.height()));
  draw_text(names.cut_top(marks.height()), "findings", caption_ink());
  std::uint32_t present = 0;
  for (const TimelineColumns::Column& column : columns_.columns()) present |= column.kinds;
  std::vector<KindLane> lanes;
  std::ranges::copy_if(kind_lanes, std::back_inserter(lanes),
                       [&](const KindLane& it) { return (it.kinds & present) != 0; });
  const bool has_own_lane = document.selected != ObjectId::none && columns_.is_exact();
  const float height = std::floor(
      box.height() / as_float(std::max<std::size_t>(1, lanes.size() + (has_own_lane ? 1 : 0))));
  const auto draw_name = [&](std::string_view name, Colour colour) {
    const Box place = names.cut_top(height);
    if (height >= height_of(Face::small) * 0.85F) draw_text(place, name, {colour, Face::small});
    offer_tooltip(place, name);
  };
  const Clip clip({names.left, whole.top, whole.right, whole.bottom});
  axis_.draw_ruler(ruler);
  for (const KindLane& lane : lanes) {
    draw_name(lane.name, paint().faint);
    draw_lane(box.cut_top(height), paint().of(lane.colour),
              [&](const TimelineColumns::Column& it) { return (it.kinds & lane.kinds) != 0; });
  }
  if (has_own_lane) {
    draw_name(document.history().name(document.selected), paint().text);
    draw_lane(box.cut_top(height), paint().text, &TimelineColumns::Column::has_selected);
  }
  if (!axis_.counts_events) axis_.draw_range(document.range, whole);
  if (const float x = std::round(axis_.x_of(columns_.time_of(document.event())));
      x >= whole.left && x <= whole.right) {
    draw_line({x, marks.top}, {x, whole.bottom}, {paint().text, 1.5F});
    draw_arrowhead({x, marks.top + em(0.45F)}, {0, 1}, paint().text);
  }
  const bool is_on_marks = marks.contains(pointer());
  draw_marks(context, marks);
  draw_beyond(context, marks, true);
  draw_beyond(context, marks, false);
  if (is_on_marks || !is_hovered(whole)) return;
  offer_tooltip(whole, axis_.label_of(axis_.time_at(pointer().x),
                                      (axis_.end() - axis_.start()) / 1000 + Time(1)));
  if (const Seq near = event_near(whole, pointer().x); clicked && near != Seq::none)
    context.go_to(near);
}

void Timeline::draw_lane(const Box& row, Colour colour,
                         const std::function<bool(const TimelineColumns::Column&)>& is_busy) const {
  const auto columns = columns_.columns();
  const Box band = row.inset(0, std::max(1.0F, std::round(row.height() * 0.16F)));
  for (std::size_t index = 1; index + 1 < columns.size(); ++index) {
    const std::size_t start = index;
    while (index + 1 < columns.size() && is_busy(columns[index])) ++index;
    if (index == start) continue;
    const float left = row.left + as_float(start - 1);
    fill({left, band.top, left + std::max(stroke(2), as_float(index - start)), band.bottom},
         tint(colour, 0.8F));
  }
}

void Timeline::draw_marks(const PaneContext& context, const Box& row) const {
  const auto columns = columns_.columns();
  const std::size_t reach = as_count(em(1.1F));
  for (std::size_t index = 1; index + 1 < columns.size(); ++index) {
    if ((columns[index].kinds & ~columns[index - 1].kinds & bits_of({Kind::fault})) != 0) {
      const Point at{row.left + as_float(index), row.centre().y};
      draw_icon(at, icon::fault, paint().red, Face::small);
      offer_tooltip(Box::around(at, {em(0.6F), em()}), "A fault was injected");
    }
    if (columns[index].bookmark == Seq::none) continue;
    const Point at{row.left + as_float(index) - em(0.75F), row.centre().y};
    draw_icon(at, icon::bookmark, paint().teal, Face::small);
    context.link_event(Box::around(at, {em(0.7F), em()}), columns[index].bookmark);
  }
  const auto is_clear = [&](std::size_t from, std::size_t to) {
    to = std::min(to, columns.size());
    return from >= to || std::ranges::none_of(columns.subspan(from, to - from), [](const auto& it) {
             return it.finding_count != 0 || it.bookmark != Seq::none ||
                    (it.kinds & bits_of({Kind::fault})) != 0;
           });
  };
  // Those that would overlap become one mark, of the worst among them.
  for (std::size_t index = 1; index + 1 < columns.size(); ++index) {
    if (columns[index].finding_count == 0) continue;
    const std::size_t start = index;
    TimelineColumns::Column worst = columns[start];
    std::uint64_t count = 0;
    for (; index < std::min(start + reach, columns.size() - 1); ++index) {
      count += columns[index].finding_count;
      if (columns[index].finding_count != 0 && columns[index].severity > worst.severity)
        worst = columns[index];
    }
    --index;
    const Point at{
        std::clamp(row.left + as_float(start), row.left + em(0.4F), row.right - em(0.5F)),
        row.centre().y};
    const Box mark = Box::around(at, {em(), em()});
    canvas().AddCircleFilled(at, em(0.5F), paint().pane);
    context.mark_finding(at, worst.finding);
    name_shape(Box::around(at, {stroke(2), stroke(2)}),
               fmt::format("finding at {}", raw(worst.finding)));
    if (count > 1) {
      draw_line({mark.left, row.bottom - stroke()}, {mark.right, row.bottom - stroke()},
                {paint().of(worst.severity), 1.5F});
      const std::string text = grouped(count);
      const float width = text_width(text, Face::small) + em(0.3F);
      const Box label{mark.right, row.top, mark.right + width, row.bottom};
      // Further right may lie the count of those that are out of sight.
      const float end = row.right - (columns.back().finding_count == 0 ? 0 : em(6));
      const float begin = row.left + (columns.front().finding_count == 0 ? 0 : em(6));
      if (label.left > begin && label.right < end &&
          is_clear(index + 1, index + as_count(width) + reach))
        draw_text(label, text, {paint().of(worst.severity), Face::small, Align::centre});
      if (is_hovered(mark))
        frame().tooltip += fmt::format("\nand {} more here", grouped(count - 1));
    }
    context.link_event(mark, worst.finding);
  }
}

void Timeline::draw_beyond(const PaneContext& context, Box& row, bool is_before) const {
  const TimelineColumns::Column& beyond =
      is_before ? columns_.columns().front() : columns_.columns().back();
  if (beyond.finding_count == 0) return;
  const std::string text =
      fmt::format("{} {}", icon_of(beyond.severity), grouped(beyond.finding_count));
  const Box pill = put_pill(row, is_before ? "← " + text : text + " →", paint().of(beyond.severity),
                            is_before ? Align::left : Align::right);
  offer_tooltip(pill, is_before ? "Findings before what is shown" : "Findings after what is shown");
  context.link_event(pill, beyond.finding);
}

Seq Timeline::event_near(const Box& box, float x) const {
  const auto columns = columns_.columns();
  const std::size_t place = as_count(x - box.left) + 1;
  for (std::size_t distance = 0; distance < columns.size(); ++distance)
    for (const std::size_t index : {place - distance, place + distance})
      if (index != 0 && index < columns.size() - 1 && columns[index].first != Seq::none)
        return columns[index].first;
  return Seq::none;
}

}  // namespace fabscope::gui
