#include <fmt/core.h>

#include <algorithm>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"
#include "core/trace/text.h"

namespace fabscope::gui {
namespace {

constexpr Seq still_open{UINT64_MAX};

struct Span {
  Action action;  ///< That began it.
  std::string name;
  Seq first;
  std::size_t depth = 0;
  Seq last = still_open;
};

struct Lane {
  std::vector<Span> frames;
  std::vector<Span> locks;
};

using Lanes = std::map<ObjectId, Lane>;

std::size_t row_count(const std::vector<Span>& spans) {
  return spans.empty() ? 0 : std::ranges::max_element(spans, {}, &Span::depth)->depth + 1;
}

void open_span(std::vector<Span>& spans, Span span) {
  // The first row that is free: for nested frames, their depth.
  while (std::ranges::any_of(
      spans, [&](const Span& it) { return it.last == still_open && it.depth == span.depth; }))
    ++span.depth;
  spans.push_back(std::move(span));
}

/// Ends the latest open span that fits.
void close_span(std::vector<Span>& spans, Seq seq, auto fits) {
  const auto span = std::find_if(spans.rbegin(), spans.rend(),
                                 [&](const Span& it) { return it.last == still_open && fits(it); });
  if (span != spans.rend()) span->last = seq;
}

void add_event(Lane& lane, const Event& event) {
  const Span span{event.action, std::string(event.name), event.seq};
  if (event.kind() == Kind::call || event.action == Action::entered ||
      event.action == Action::waiting || event.action == Action::requested)
    open_span(lane.frames, span);
  if (event.action == Action::returned || event.action == Action::left ||
      event.action == Action::resumed)
    close_span(lane.frames, event.seq, [](const Span&) { return true; });
  if (event.action == Action::taken) {
    close_span(lane.frames, event.seq,
               [](const Span& it) { return it.action == Action::requested; });
    open_span(lane.locks, span);
  }
  if (event.action == Action::unlocked)
    close_span(lane.locks, event.seq, [&](const Span& it) { return it.name == event.name; });
}

Lanes gather_lanes(Source& source, const State& start, Seq last) {
  Lanes lanes;
  for (const Object* object : start.objects()) {
    if (const auto* thread = object->as<ThreadState>())
      for (const ThreadState::Frame& frame : thread->frames)
        open_span(lanes[object->id].frames, {frame.action, frame.name, frame.seq});
    if (const auto* lock = object->as<LockState>();
        lock != nullptr && lock->holder != ObjectId::none)
      open_span(lanes[lock->holder].locks, {Action::taken, object->name, object->changed});
  }
  for (std::uint64_t seq = raw(start.seq()) + 1; seq <= raw(last); ++seq)
    if (const auto event = source.event_at(Seq{seq})) add_event(lanes[event->thread], *event);
  std::erase_if(lanes, [](const auto& entry) {
    return entry.second.frames.empty() && entry.second.locks.empty();
  });
  return lanes;
}

/// Events from `first` to `last`, spread over a box.
struct Axis {
  Box box;
  Seq first;
  Seq last;

  [[nodiscard]] float x(Seq seq) const {
    return box.corner.x + box.size.x * as_float(raw(std::clamp(seq, first, last)) - raw(first)) /
                              as_float(std::max<std::uint64_t>(1, raw(last) - raw(first)));
  }
};

/// Returns the start of the span that was clicked, if any.
Seq draw_spans(const std::vector<Span>& spans, const Axis& axis, float top, Seq cursor) {
  Seq chosen = Seq::none;
  for (const Span& span : spans) {
    ImU32 tint = colour::blue;
    std::string label = span.name;
    if (span.action == Action::entered) tint = colour::violet;
    if (span.action == Action::waiting)
      std::tie(tint, label) = std::pair(colour::line, "waits: " + label);
    if (span.action == Action::requested)
      std::tie(tint, label) = std::pair(colour::red, "wants " + label);
    if (span.action == Action::taken)
      std::tie(tint, label) = std::pair(colour::amber, "holds " + label);
    const Box box{{axis.x(span.first), top + as_float(span.depth) * em(1.4F)},
                  {std::max(3.0F, axis.x(span.last) - axis.x(span.first)), em(1.3F)}};
    draw_card(box, tint, span.first == cursor || span.last == cursor);
    draw_text({box.corner + Point{em(0.2F), 0}, box.size - Point{em(0.3F), 0}}, label);
    if (box.hovered()) show_tooltip(fmt::format("{}, from event {}", label, raw(span.first)));
    if (box.clicked()) chosen = span.first;
  }
  return chosen;
}

void draw_registered(Document& document) {
  ImGui::Spacing();
  show_heading("Registered callbacks");
  const State& state = document.state();
  const float right_edge = ImGui::GetCursorScreenPos().x + available_width();
  bool any = false;
  for (const Object* object : state.objects()) {
    const auto* callback = object->as<CallbackState>();
    if (callback == nullptr || !object->alive()) continue;
    std::string status = counted(callback->run_count, "run");
    if (callback->once)
      status =
          callback->run_count == 0 ? fmt::format("owed since {}", raw(object->created)) : "running";
    const std::string label =
        fmt::format("{} / {}: {}", state.name(object->parent), object->name, status);
    const Point size{text_width(label) + em(), em(1.5F)};
    if (std::exchange(any, true) && ImGui::GetItemRectMax().x + size.x + em(0.5F) < right_edge)
      ImGui::SameLine();
    const Box chip = reserve(size);
    if (!chip.visible()) continue;
    draw_card(chip, callback->once ? colour::violet : colour::card, document.is_lit(object->id));
    draw_text(chip, label, colour::text, Align::centre);
    if (chip.clicked()) document.selected = object->id;
  }
  if (!any) show("None at this event.", colour::faint);
}

}  // namespace

void CallbacksView::draw(Document& document) {
  const float name_width = em(6.5F);
  const Point top = ImGui::GetCursorScreenPos();
  const float width = available_width();
  // As many events as leave room for a short callback to show.
  const auto reach = static_cast<std::uint64_t>(std::max(8.0F, (width - name_width) / em(0.55F)));
  const std::uint64_t first = std::max(raw(document.cursor()), reach * 2 / 3) - reach * 2 / 3;
  document.source.fold_to(start_, Seq{first});
  const Axis axis{
      {top + Point{name_width, 0}, {width - name_width, em()}}, Seq{first}, Seq{first + reach}};
  const Lanes lanes = gather_lanes(document.source, start_,
                                   Seq{std::min(first + reach, document.source.event_count())});

  reserve({width, em()});
  draw_text(axis.box, fmt::format("event {}", first + 1), colour::faint);
  draw_text(axis.box, std::to_string(first + reach), colour::faint, Align::right);
  Seq chosen = Seq::none;
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  for (const auto& [thread, lane] : lanes) {
    const float frames_height = as_float(row_count(lane.frames)) * em(1.4F);
    const Box row =
        reserve({width, frames_height + as_float(row_count(lane.locks)) * em(1.4F) + em(0.5F)});
    canvas.AddRectFilled(row.corner, row.end(), colour::card, em(0.25F));
    draw_text({row.corner + Point{em(0.4F), em(0.3F)}, {name_width - em(0.6F), em(1.3F)}},
              document.state().name(thread));
    const float start = row.corner.y + em(0.3F);
    chosen = std::max({chosen, draw_spans(lane.frames, axis, start, document.cursor()),
                       draw_spans(lane.locks, axis, start + frames_height, document.cursor())});
  }
  if (lanes.empty()) {
    show("No thread is in a call or callback around this event.", colour::faint);
  } else {
    const float x = axis.x(document.cursor());
    canvas.AddLine({x, top.y}, {x, ImGui::GetCursorScreenPos().y}, colour::faded(colour::lit, 150));
  }
  draw_registered(document);
  if (chosen != Seq::none) document.move_to(raw(chosen));
}

}  // namespace fabscope::gui
