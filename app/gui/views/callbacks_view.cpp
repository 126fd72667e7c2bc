// A lane for each thread, along the events: its calls and callbacks nested downwards, and under
// them the locks that it holds. Events and not time, since most of them take none.

#include <ranges>

#include "app/gui/views/deadlock.h"
#include "app/gui/views/row_board.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {
namespace {

constexpr float span_row = 1.3F;
constexpr float usual_event_width = 0.75F;
constexpr std::size_t max_span_depth = 12;

/// The events that the lanes show, across a box.
struct EventAxis {
  Seq first = Seq::none;
  Seq last = Seq::none;
  Box box;

  [[nodiscard]] float x_of(Seq seq) const {
    const std::uint64_t offset = raw(std::clamp(seq, first, last)) - raw(first);
    return std::round(box.left + box.width() * as_float(offset) / as_float(raw(last) - raw(first)));
  }
  [[nodiscard]] bool shows(const Lane::Span& span) const {
    return span.begin < last && span.end > first && span.depth < max_span_depth;
  }
};

/// The spans of one kind that a lane draws.
struct ShownSpans {
  std::vector<const Lane::Span*> spans;
  std::size_t depth = 0;
};

struct SpanStyle {
  Colour colour;
  std::string_view glyph;
  std::string_view verb;

  static SpanStyle of(Action action) {
    switch (action) {
      case Action::entered: return {paint().violet, icon::callback, ""};
      case Action::taken: return {paint().amber, icon::lock, ""};
      case Action::requested: return {paint().red, icon::wait, "waits for "};
      case Action::waiting: return {paint().faint, icon::wait, "waits for "};
      default: return {paint().blue, "", ""};
    }
  }
};

/// `room` reaches to the next span, for a name that does not fit in its own.
void draw_span(const PaneContext& context, const Lane::Span& span, const Box& box,
               const Box& room) {
  const Document& document = context.document;
  const SpanStyle style = SpanStyle::of(span.action);
  const bool is_wait = !style.verb.empty();
  const bool is_open = span.begin <= document.cursor() && span.end > document.cursor();
  const float strength = is_open ? 0.45F : 0.2F;
  if (box.width() < em(0.4F))
    fill(box, tint(style.colour, 0.6F));
  else
    draw_card(box, style.colour, is_wait ? 0.05F : strength);
  if (is_wait) draw_hatch(box, faded(style.colour, 0.2F));
  if (is_open && document.is_involved(span.object)) context.light(box, span.object);
  const std::string glyph = style.glyph.empty() ? "" : fmt::format("{} ", style.glyph);
  const std::string label = fmt::format("{}{}{}", glyph, style.verb, span.name);
  const Box inside = box.inset(em(0.25F), 0);
  const bool fits = text_width(label, Face::small) <= inside.width();
  const Box place = fits || inside.width() > room.width() ? inside : room;
  // Of "verbs.post_send", the end says more.
  std::string name = glyph + span.name;
  if (span.action == Action::called && text_width(name, Face::small) > place.width())
    name = span.name.substr(span.name.find('.') + 1);
  if (place.width() > em(2))
    draw_text(place, fits ? label : name,
              {span.begin > document.cursor() ? paint().faint : paint().text, Face::small});
  if (is_hovered(box))
    offer_tooltip(box, fmt::format("{}\nfrom event {} {}", label, raw(span.begin),
                                   span.end == never ? "on" : fmt::format("to {}", raw(span.end))));
  context.link_event(box, span.begin);
}

void draw_spans(const PaneContext& context, const EventAxis& axis, const ShownSpans& shown,
                float top) {
  std::array<float, max_span_depth> free_to{};
  free_to.fill(axis.box.right);
  for (const Lane::Span* each : std::views::reverse(shown.spans)) {
    const Lane::Span& span = *each;
    const float y = top + std::round(em(span_row)) * as_float(span.depth);
    const float left = axis.x_of(span.begin);
    const Box box{left, y, std::max(left + stroke(2), axis.x_of(span.end) - 1),
                  y + em(span_row) - stroke(2)};
    // Of those that fall on one pixel, one is drawn.
    if (const float limit = std::exchange(free_to[span.depth], left); left < limit)
      draw_span(context, span, box, {box.right + em(0.2F), box.top, limit - em(0.3F), box.bottom});
  }
}

/// The width for an event, in heights of the font, at which the usual call has room for its name.
/// Nothing if there are too few calls to tell.
std::optional<float> fitting_event_width(const History& history) {
  constexpr std::size_t least_count = 8;
  constexpr std::size_t most_of_a_lane = 64;
  std::vector<float> widths;
  for (const auto& [thread, lane] : history.lanes())
    for (const Lane::Span& span :
         lane.frames | std::views::reverse | std::views::take(most_of_a_lane))
      if (span.action == Action::called && span.end != never && span.end > span.begin)
        widths.push_back((text_width(span.name, Face::small) / em() + 0.6F) /
                         as_float(raw(span.end) - raw(span.begin)));
  if (widths.size() < least_count) return std::nullopt;
  std::ranges::sort(widths);
  return std::clamp(widths[widths.size() / 2], usual_event_width, 2.0F);
}

class CallbacksView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    return std::ranges::any_of(document.history().lanes(),
                               [](const auto& it) { return !it.second.frames.empty(); });
  }

  void draw(const PaneContext& context, Box box) override {
    const Document& document = context.document;
    const float whole = box.height();
    want_height(0);
    if (!suits(document)) {
      draw_placeholder(box,
                       "No thread makes a call around this event. A packet capture shows none.");
      return;
    }
    const std::vector<WaitChain::Link> cycle = find_deadlock(document);
    const bool cycle_stays = box.height() > deadlock_height(cycle) + em(5);
    if (!cycle.empty() && cycle_stays)
      draw_deadlock(context, cycle, box.cut_top(deadlock_height(cycle)).inset(1, em(0.15F)));
    Box ruler = box.cut_top(em(1.5F));
    ruler.cut_right(ImGui::GetStyle().ScrollbarSize);
    const float name_width = std::min(em(9.5F), box.width() / 4);
    if (const auto fitting = is_fitted_ ? std::nullopt : fitting_event_width(document.history())) {
      event_width_ = *fitting;
      is_fitted_ = true;
    }
    const float width_before = event_width_;
    Box tools = ruler.cut_left(name_width).inset(0, em(0.1F));
    if (Button{.label = "+", .tooltip = "Show fewer events (Ctrl+wheel)"}.put(tools))
      event_width_ *= 2;
    if (Button{.label = "–", .tooltip = "Show more events (Ctrl+wheel)"}.put(tools))
      event_width_ /= 2;
    if (ImGui::GetIO().KeyCtrl && box.contains(pointer()))
      event_width_ *= std::pow(1.3F, ImGui::GetIO().MouseWheel);
    event_width_ = std::clamp(event_width_, 1.0F / 64, 4.0F);
    is_fitted_ = is_fitted_ || event_width_ != width_before;
    const EventAxis axis = place_axis(document, ruler);
    draw_ruler(context, axis, ruler);
    board_.update(context);
    make_rows(document, axis);
    if (!board_.draw_notes(context, box, "No thread makes a call in these events.")) return;
    Scroll scroll("lanes", box);
    if (!cycle.empty() && !cycle_stays)
      draw_deadlock(context, cycle, scroll.next(deadlock_height(cycle)));
    for (const std::size_t index : board_.order()) {
      const ObjectId thread = board_.row(index).id;
      const Lane& lane = document.history().lanes().at(thread);
      // A folded lane has only its outermost calls.
      const bool is_open = !board_.is_folded(thread);
      const ShownSpans calls = shown_of(lane.frames, thread, axis, is_open ? max_span_depth : 1);
      const ShownSpans locks = shown_of(lane.locks, thread, axis, is_open ? max_span_depth : 0);
      const float row_height = std::round(em(span_row));
      const Box row = scroll.next(
          row_height * as_float(std::max<std::size_t>(1, calls.depth + locks.depth)) + em(0.5F));
      if (thread == document.event().thread && (cycle.empty() || cycle_stays))
        scroll.reveal(row, context.moment());
      if (!is_visible(row)) continue;
      draw_lane_ground(context, index, row, name_width);
      draw_spans(context, axis, calls, row.top + em(0.3F));
      draw_spans(context, axis, locks, row.top + em(0.3F) + row_height * as_float(calls.depth));
      const float x = axis.x_of(document.cursor());
      draw_line({x, row.top}, {x, row.bottom}, {faded(paint().text, 0.8F), 1.5F});
    }
    want_height(whole - box.height() + scroll.height());
  }

 private:
  /// One for each thread that runs now, or is in a call on the axis. Of a few, all that make calls.
  void make_rows(const Document& document, const EventAxis& axis) {
    std::vector<RowBoard::Row> rows;
    constexpr std::ptrdiff_t few = 4;
    const bool has_few = std::ranges::count_if(document.history().lanes(), [](const auto& it) {
                           return !it.second.frames.empty();
                         }) <= few;
    const auto is_on_axis = [&](const Lane::Span& span) { return axis.shows(span); };
    for (const auto& [thread, lane] : document.history().lanes())
      if (thread == document.event().thread || (has_few && !lane.frames.empty()) ||
          std::ranges::any_of(lane.frames, is_on_axis) ||
          std::ranges::any_of(lane.locks, is_on_axis))
        rows.push_back({.id = thread,
                        .is_listed = board_.relevance().lists_any(thread, axis.first, axis.last),
                        .is_involved = document.is_involved(thread)});
    board_.set_rows(std::move(rows));
  }

  /// Those on the axis during which the thread has a listed event.
  [[nodiscard]] ShownSpans shown_of(std::span<const Lane::Span> spans, ObjectId thread,
                                    const EventAxis& axis, std::size_t max_depth) const {
    ShownSpans shown;
    for (const Lane::Span& span : spans) {
      if (!axis.shows(span) || span.depth >= max_depth ||
          !board_.relevance().lists_any(thread, span.begin, span.end))
        continue;
      shown.spans.push_back(&span);
      shown.depth = std::max(shown.depth, span.depth + 1);
    }
    return shown;
  }

  /// It stays where it is while the current event is well within, so that stepping is easy to
  /// follow.
  EventAxis place_axis(const Document& document, const Box& box) {
    const std::uint64_t count = std::max<std::size_t>(8, as_count(box.width() / em(event_width_)));
    if (document.cursor() < first_ + count / 8 || document.cursor() > first_ + count * 7 / 8)
      first_ = document.cursor() - count * 5 / 8;
    return {first_, first_ + count, box};
  }

  static void draw_ruler(const PaneContext& context, const EventAxis& axis, const Box& ruler) {
    const double events_in_label = static_cast<double>(raw(axis.last) - raw(axis.first)) * em(7) /
                                   std::max(1.0F, ruler.width());
    const auto step = static_cast<std::uint64_t>(round_step(events_in_label));
    for (Seq seq{(raw(axis.first) / step + 1) * step}; seq < axis.last; seq = seq + step) {
      const Box label = Box::at({axis.x_of(seq), ruler.top}, {em(6), ruler.height()});
      draw_line({label.left, ruler.bottom - em(0.4F)}, {label.left, ruler.bottom}, {});
      if (label.left + em(4) < ruler.right &&
          context.document.source()
              .findings(seq, seq + as_count(em(4.5F) / ruler.width() *
                                            as_float(raw(axis.last) - raw(axis.first))))
              .empty())
        draw_text(label.inset(em(0.2F), 0).within(ruler), fmt::format("event {}", raw(seq)),
                  caption_ink());
    }
    for (const Finding& finding : context.document.source().findings(axis.first, axis.last))
      context.mark_finding({axis.x_of(finding.seq), ruler.centre().y}, finding.seq);
    const float share = (pointer().x - ruler.left) / std::max(1.0F, ruler.width());
    if (is_clicked(ruler))
      context.go_to(axis.first +
                    as_count(share * as_float(raw(axis.last) - raw(axis.first)) + 0.5F));
  }

  void draw_lane_ground(const PaneContext& context, std::size_t index, Box row, float name_width) {
    const ObjectId thread = board_.row(index).id;
    const bool is_running = thread == context.document.event().thread;
    if (is_running) fill(row, tint(paint().faint, 0.08F));
    draw_line(row.corner(), {row.right, row.top}, {faded(paint().line, 0.6F)});
    Box name = row.cut_left(name_width).inset(em(0.2F), em(0.2F)).cut_top(em(1.4F));
    context.light(name, thread);
    board_.put_handle(context, name, index, !board_.is_folded(thread));
    draw_text(name, context.document.history().name(thread),
              {is_running ? paint().green : paint().text, is_running ? Face::bold : Face::plain});
  }

  RowBoard board_;
  float event_width_ = usual_event_width;
  bool is_fitted_ = false;  ///< To the calls, or by the user.
  Seq first_ = Seq::none;
};

}  // namespace

std::unique_ptr<View> make_callbacks_view() { return std::make_unique<CallbacksView>(); }

}  // namespace fabscope::gui
