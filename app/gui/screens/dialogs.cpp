// The small dialogs.

#include "app/gui/screens/dialogs.h"

#include "app/gui/kit/text_field.h"
#include "app/gui/model/shown/timeline_columns.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

std::optional<TextField::Mistake> mistake_in_break(std::string_view text,
                                                   const Registry& registry) {
  if (auto mistake = mistake_in_filter(text, registry)) return mistake;
  if (!Filter::parse(text, registry.filter_scope()).needs_timing()) return std::nullopt;
  return TextField::Mistake{0, "packets are timed only once the run has ended"};
}

bool draw_help_sheet(UiHost& /*ui*/, Box box) {
  draw_wrapped(box.cut_bottom(line_height() * 2),
               "A right click on an event, field, object, node or message in flight offers more. "
               "On the timeline and the PSN plot, the wheel zooms and a drag pans. Drag the gaps "
               "between panes to resize them. Drop a file to open it, or two to compare them.",
               {paint().faint});
  const std::size_t columns = std::clamp<std::size_t>(as_count(box.width() / em(20)), 1, 3);
  const float row_height = std::round(em(1.3F));
  Scroll scroll("shortcuts", box);
  const Box sheet = scroll.next(0);
  std::vector<float> heights(columns);
  std::size_t column = 0;
  const auto next_row = [&] {
    const Box lane = sheet.column(column, columns);
    const float top = sheet.top + std::exchange(heights[column], heights[column] + row_height);
    return Box{lane.left, top, lane.right, top + row_height};
  };
  for (const Shortcut& shortcut : shortcuts()) {
    if (!shortcut.group.empty()) {
      column = static_cast<std::size_t>(std::ranges::min_element(heights) - heights.begin());
      if (heights[column] != 0) heights[column] += row_height / 2;
      draw_text(next_row(), shortcut.group, {.face = Face::bold});
    }
    Box row = next_row();
    draw_text(row.cut_left(em(7.2F)), shortcut.keys, {paint().blue, Face::mono});
    draw_text(row, shortcut.summary);
  }
  scroll.next(std::ranges::max(heights));
  return false;
}

}  // namespace

Box cut_button_row(Box& box) {
  const Box row = box.cut_bottom(em(1.8F));
  box.cut_bottom(em(0.5F));
  return row;
}

bool put_main_button(Box& row, const std::string& label, bool enabled) {
  return Button{"", label, "", Button::Style::primary, enabled}.put(row, Align::right);
}

Dialog make_question(std::string title, const std::string& text, const std::string& answer,
                     const std::function<void()>& action) {
  const auto draw = [text, answer, action](UiHost& ui, Box box) {
    Box buttons = cut_button_row(box);
    draw_wrapped(box, text);
    const bool agrees = put_main_button(buttons, answer);
    if (agrees) ui.later(action);
    return Button{.label = "Cancel"}.put(buttons, Align::right) || agrees;
  };
  return {std::move(title), {28, 10}, draw};
}

Dialog make_help_sheet() { return {"Shortcuts", {66, 41}, draw_help_sheet}; }

Dialog make_bookmark_dialog(Document& document, Seq seq) {
  TextField field;
  if (document.bookmarks().contains(seq)) field.set_text(document.bookmarks().at(seq));
  field.focus();
  const auto draw = [&document, seq, field](UiHost& ui, Box box) mutable {
    Box buttons = cut_button_row(box);
    const bool entered = field.draw("note", box.cut_top(em(1.8F)),
                                    {.hint = "A note, if you like", .face = Face::plain});
    const bool saves = put_main_button(buttons, "Keep") || entered;
    const bool removes =
        document.bookmarks().contains(seq) && Button{.label = "Remove"}.put(buttons, Align::right);
    if (!saves && !removes) return false;
    ui.later([&document, seq, note = saves ? std::optional(field.text()) : std::nullopt] {
      document.set_bookmark(seq, note);
    });
    return true;
  };
  return {"Bookmark event " + grouped(raw(seq)), {32, 8}, draw};
}

Dialog make_go_to_dialog(Document& document) {
  TextField field;
  field.focus();
  const auto draw = [&document, field](UiHost& ui, Box box) mutable {
    std::string text = field.text();
    std::erase_if(text, [](char letter) { return letter == ',' || letter == ' '; });
    const std::optional<std::uint64_t> number =
        text.starts_with('-') ? std::nullopt : parse_number(text);
    const std::optional<Time> time = number ? std::nullopt : parse_duration(text);
    Box buttons = cut_button_row(box);
    const bool entered = field.draw("place", box.cut_top(em(1.8F)),
                                    {.hint = "An event's number, or a time such as 2.5ms"});
    const bool goes = put_main_button(buttons, "Go", number || time) || entered;
    if (goes && !number && !time) field.focus();
    draw_text(buttons, "The last event is " + grouped(raw(document.source().last())),
              {paint().faint});
    if (!goes || (!number && !time)) return false;
    PaneContext{document, ui}.go_to(time ? event_at_time(document.source(), *time)
                                         : Seq{number.value_or(0)});
    return true;
  };
  return {"Go to", {26, 8}, draw};
}

Dialog make_break_dialog(Document& document) {
  TextField field;
  field.set_text(document.playback.break_filter.text());
  field.focus();
  const auto draw = [&document, field](UiHost& /*ui*/, Box box) mutable {
    Playback& playback = document.playback;
    const Registry& registry = document.registry;
    Box buttons = cut_button_row(box);
    if (draw_checkbox(box.cut_top(em(1.6F)), "At each finding", playback.breaks_on_finding))
      playback.breaks_on_finding = !playback.breaks_on_finding;
    draw_text(box.cut_top(em(1.5F)), "At each event that matches this filter:");
    const auto mistake = mistake_in_break(field.text(), registry);
    const bool entered = field.draw(
        "break", box.cut_top(em(1.8F)),
        {"Such as bth.psn == 12 && action == sent", icon::breakpoint, Face::mono,
         [&](std::string_view text) { return complete_filter(text, registry, document.state()); },
         mistake});
    const bool is_done = put_main_button(buttons, "Done", !mistake) || entered;
    if (is_done && mistake) field.focus();
    if (!is_done || mistake_in_break(field.text(), registry)) return false;
    playback.break_filter = Filter::parse(field.text(), registry.filter_scope());
    return true;
  };
  return {"Stop running", {34, 11}, draw};
}

}  // namespace fabscope::gui
