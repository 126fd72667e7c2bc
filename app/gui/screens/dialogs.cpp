// The small dialogs.

#include "app/gui/screens/dialogs.h"

#include "app/gui/kit/text_field.h"
#include "app/gui/model/overview.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

class Question final : public Dialog {
 public:
  Question(std::string heading, std::string text, std::string answer, std::function<void()> action)
      : Dialog(std::move(heading), {28, 10}),
        text_(std::move(text)),
        answer_(std::move(answer)),
        action_(std::move(action)) {}

  void draw(UiHost& ui, Box box) override {
    Box buttons = cut_button_row(box);
    draw_wrapped(box, text_);
    if (put_main_button(buttons, answer_)) {
      is_closed = true;
      ui.later(action_);
    }
    if (Button{.label = "Cancel"}.put(buttons, Align::right)) is_closed = true;
  }

 private:
  std::string text_;
  std::string answer_;
  std::function<void()> action_;
};

class HelpSheet final : public Dialog {
 public:
  HelpSheet() : Dialog("Shortcuts", {66, 31}) {}

  void draw(UiHost& /*ui*/, Box box) override {
    draw_wrapped(box.cut_bottom(line_height() * 2),
                 "A right click on an event, field, object, node or message in flight offers more. "
                 "On the timeline and the PSN "
                 "plot, the wheel zooms and a drag pans. Drag the gaps between panes to resize "
                 "them. Drop a file to open it, or two to compare them.",
                 {paint().faint});
    const std::size_t columns = std::clamp<std::size_t>(as_count(box.width() / em(20)), 1, 3);
    const float row_height = std::round(em(1.3F));
    Scroll scroll("shortcuts", box);
    const Box sheet = scroll.next(
        row_height * as_float(columns == 3 ? 19 : (shortcuts().size() + 10) / columns + 6));
    std::size_t column = 0;
    Box room = sheet.column(column, columns);
    for (std::size_t index = 0; const Shortcut& shortcut : shortcuts()) {
      const auto rest = shortcuts().subspan(++index);
      if (!shortcut.group.empty()) {
        const auto next_group =
            std::ranges::find_if(rest, [](const Shortcut& it) { return !it.group.empty(); });
        const float group_height = row_height * as_float(next_group - rest.begin() + 2);
        if (room.height() < group_height && column + 1 < columns)
          room = sheet.column(++column, columns);
        if (room.top != sheet.top) room.cut_top(row_height / 2);
        draw_text(room.cut_top(row_height), shortcut.group, {.face = Face::bold});
      }
      Box row = room.cut_top(row_height);
      draw_text(row.cut_left(em(7.2F)), shortcut.keys, {paint().blue, Face::mono});
      draw_text(row, shortcut.summary);
    }
  }
};

class BookmarkDialog final : public Dialog {
 public:
  BookmarkDialog(Document& document, Seq seq)
      : Dialog("Bookmark event " + grouped(raw(seq)), {32, 8}), document_(document), seq_(seq) {
    if (document.bookmarks().contains(seq)) note_.set_text(document.bookmarks().at(seq));
    note_.focus();
  }

  void draw(UiHost& ui, Box box) override {
    Box buttons = cut_button_row(box);
    const bool entered = note_.draw("note", box.cut_top(em(1.8F)),
                                    {.hint = "A note, if you like", .face = Face::plain});
    const bool saves = put_main_button(buttons, "Keep") || entered;
    const bool removes = document_.bookmarks().contains(seq_) &&
                         Button{.label = "Remove"}.put(buttons, Align::right);
    if (!saves && !removes) return;
    is_closed = true;
    ui.later([&document = document_, seq = seq_,
              note = saves ? std::optional(note_.text()) : std::nullopt] {
      document.set_bookmark(seq, note);
    });
  }

 private:
  Document& document_;
  Seq seq_;
  TextField note_;
};

class GoToDialog final : public Dialog {
 public:
  explicit GoToDialog(Document& document) : Dialog("Go to", {26, 8}), document_(document) {
    place_.focus();
  }

  void draw(UiHost& ui, Box box) override {
    std::string text = place_.text();
    std::erase_if(text, [](char letter) { return letter == ',' || letter == ' '; });
    const std::optional<std::uint64_t> number =
        text.starts_with('-') ? std::nullopt : parse_number(text);
    const std::optional<Time> time = number ? std::nullopt : parse_duration(text);
    Box buttons = cut_button_row(box);
    const bool entered = place_.draw("place", box.cut_top(em(1.8F)),
                                     {.hint = "An event's number, or a time such as 2.5ms"});
    const bool goes = put_main_button(buttons, "Go", number || time) || entered;
    if (goes && !number && !time) place_.focus();
    draw_text(buttons, "The last event is " + grouped(raw(document_.source().last())),
              {paint().faint});
    if (!goes || (!number && !time)) return;
    is_closed = true;
    PaneContext{document_, ui}.go_to(time ? event_at_time(document_.source(), *time)
                                          : Seq{number.value_or(0)});
  }

 private:
  Document& document_;
  TextField place_;
};

class BreakDialog final : public Dialog {
 public:
  explicit BreakDialog(Document& document) : Dialog("Stop running", {34, 11}), document_(document) {
    filter_.set_text(document.playback.break_filter.text());
    filter_.focus();
  }

  void draw(UiHost& /*ui*/, Box box) override {
    Playback& playback = document_.playback;
    Box buttons = cut_button_row(box);
    if (draw_checkbox(box.cut_top(em(1.6F)), "At each finding", playback.breaks_on_finding))
      playback.breaks_on_finding = !playback.breaks_on_finding;
    draw_text(box.cut_top(em(1.5F)), "At each event that matches this filter:");
    const auto mistake = mistake_in_filter(filter_.text(), document_.registry);
    const bool entered = filter_.draw(
        "break", box.cut_top(em(1.8F)),
        {"Such as bth.psn == 12 && action == sent", icon::breakpoint, Face::mono,
         [this](auto text) { return complete_filter(text, document_.registry, document_.state()); },
         mistake});
    const bool is_done = put_main_button(buttons, "Done", !mistake) || entered;
    if (is_done && mistake) filter_.focus();
    if (!is_done || mistake_in_filter(filter_.text(), document_.registry)) return;
    playback.break_filter = Filter::parse(filter_.text(), document_.registry.filter_scope());
    is_closed = true;
  }

 private:
  Document& document_;
  TextField filter_;
};

}  // namespace

Box cut_button_row(Box& box) {
  const Box row = box.cut_bottom(em(1.8F));
  box.cut_bottom(em(0.5F));
  return row;
}

bool put_main_button(Box& row, const std::string& label, bool enabled) {
  return Button{"", label, "", Button::Style::primary, enabled}.put(row, Align::right);
}

std::unique_ptr<Dialog> make_question(std::string title, std::string text, std::string answer,
                                      std::function<void()> action) {
  return std::make_unique<Question>(std::move(title), std::move(text), std::move(answer),
                                    std::move(action));
}

std::unique_ptr<Dialog> make_help_sheet() { return std::make_unique<HelpSheet>(); }

std::unique_ptr<Dialog> make_bookmark_dialog(Document& document, Seq seq) {
  return std::make_unique<BookmarkDialog>(document, seq);
}

std::unique_ptr<Dialog> make_go_to_dialog(Document& document) {
  return std::make_unique<GoToDialog>(document);
}

std::unique_ptr<Dialog> make_break_dialog(Document& document) {
  return std::make_unique<BreakDialog>(document);
}

}  // namespace fabscope::gui
