#include "app/gui/panes/verdict_bar.h"

#include <fmt/core.h>

#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

struct VerdictFailure {
  std::string text;
  Seq seq = Seq::none;
};

/// The first few, since the findings have a pane of their own.
std::vector<VerdictFailure> failures_of(const StatedVerdict& stated, std::size_t max_count) {
  const Verdict& verdict = stated.verdict;
  std::vector<VerdictFailure> failures;
  for (const Finding& finding :
       std::span(verdict.unexpected).first(std::min(max_count, verdict.unexpected.size())))
    failures.push_back({describe(finding), finding.seq});
  for (const Unmet& unmet :
       std::span(verdict.unmet).first(std::min(max_count, verdict.unmet.size())))
    failures.push_back({describe(unmet, stated.scenario), unmet.seq});
  for (VerdictFailure& failure : failures)
    failure.text.resize(std::min(failure.text.size(), failure.text.find(finding_break)));
  return failures;
}

/// A long path would leave no room for the reason.
std::string_view without_folder(std::string_view line, std::string_view file) {
  return line.starts_with(file) ? line.substr(file.rfind('/') + 1) : line;
}

Colour colour_of_answer(Answer answer) {
  return std::array{paint().green, paint().red, paint().amber}[raw(answer)];
}

/// Returns the room beside the icon.
Box draw_bar_ground(const Box& bar, Colour colour, std::string_view glyph) {
  draw_card(bar, colour, 0.13F);
  Box inner = bar.inset(em(0.3F), em(0.15F));
  put_icon(inner, 1.5F, glyph, colour);
  return inner;
}

class VerdictSheet final : public Dialog {
 public:
  VerdictSheet(const StatedVerdict& stated, Document* document)
      : Dialog(stated.summary, {54, 26}),
        failures_(failures_of(stated, max_count)),
        more_count_(stated.verdict.unexpected.size() + stated.verdict.unmet.size() -
                    failures_.size()),
        unexamined_(stated.verdict.unexamined),
        examined_(stated.verdict.examined),
        document_(document) {
    if (document == nullptr) return;
    examined_.push_back(counted(raw(document->source().last()), "event"));
    warning_ = document->warning();
  }

  void draw(UiHost& ui, Box box) override {
    Box buttons = cut_button_row(box);
    if (Button{.label = "Copy"}.put(buttons, Align::right)) ui.copy(text());
    Scroll scroll("verdict", box);
    if (!failures_.empty()) scroll.add_heading("Failures");
    for (const VerdictFailure& failure : failures_) draw_failure(ui, scroll, failure);
    if (more_count_ != 0) scroll.add_wrapped(fmt::format("and {} more", more_count_));
    if (!unexamined_.empty()) scroll.add_heading("Not examined");
    for (const std::string& line : unexamined_) scroll.add_wrapped(line, {paint().amber});
    if (!examined_.empty()) scroll.add_heading("Examined");
    for (const std::string& line : examined_) scroll.add_wrapped(line);
    if (warning_.empty()) return;
    scroll.add_heading("Warnings");
    scroll.add_wrapped(warning_);
  }

 private:
  static constexpr std::size_t max_count = 50;

  void draw_failure(UiHost& ui, Scroll& scroll, const VerdictFailure& failure) {
    const Box row = scroll.next(wrapped_height(failure.text, scroll.width() - em(0.6F)));
    const bool has_event = document_ != nullptr && failure.seq != Seq::none;
    if (has_event && draw_choice(row, false)) {
      PaneContext{*document_, ui}.go_to(failure.seq);
      is_closed = true;
    }
    draw_wrapped(row.inset(em(0.3F), 0), failure.text, {has_event ? paint().blue : paint().text});
  }

  [[nodiscard]] std::string text() const {
    std::string lines;
    for (const VerdictFailure& failure : failures_) lines += printable(failure.text) + '\n';
    for (const std::string& line : examined_) lines += printable(line) + '\n';
    for (const std::string& line : unexamined_) lines += "not examined: " + printable(line) + '\n';
    return lines + title;
  }

  std::vector<VerdictFailure> failures_;
  std::size_t more_count_;
  std::vector<std::string> unexamined_;
  std::vector<std::string> examined_;
  std::string warning_;
  Document* document_;
};

}  // namespace

Box cut_verdict_bar(Box& box) {
  const Box bar = box.cut_top(em(1.8F));
  box.cut_top(em(0.3F));
  return bar;
}

void draw_verdict_bar(UiHost& ui, Box bar, const StatedVerdict& stated, Document* document) {
  constexpr std::array glyphs{icon::check, icon::error, icon::warning};
  const Verdict& verdict = stated.verdict;
  const Colour colour = colour_of_answer(verdict.answer());
  bar = draw_bar_ground(bar, colour, glyphs[raw(verdict.answer())]);
  if (Button{.label = "Details",
             .tooltip = "What failed, and what was and was not examined",
             .style = Button::Style::flat}
          .put(bar, Align::right))
    ui.show_dialog(std::make_unique<VerdictSheet>(stated, document));
  offer_tooltip(put_text(bar, stated.summary, {colour, Face::bold}), stated.summary);
  bar.cut_left(em(0.4F));
  if (bar.width() < em(4)) return;
  const std::string_view file = document == nullptr ? std::string_view() : document->file();
  if (const std::vector<VerdictFailure> failures = failures_of(stated, 1); !failures.empty()) {
    const auto& [text, seq] = failures.front();
    if (document != nullptr && seq != Seq::none && draw_choice(bar, false))
      PaneContext{*document, ui}.go_to(seq);
    draw_text(bar, without_folder(text, stated.scenario));
  } else if (!verdict.unexamined.empty()) {
    draw_text(bar, without_folder(verdict.unexamined.front(), file));
  } else if (!verdict.examined.empty()) {
    draw_text(bar, without_folder(verdict.examined.front(), file), {paint().faint});
  }
}

void draw_verdict_bar(const PaneContext& context, Box bar) {
  Document& document = context.document;
  if (const StatedVerdict* stated = document.verdict()) {
    draw_verdict_bar(context.ui, bar, *stated, &document);
    return;
  }
  bar = draw_bar_ground(bar, paint().faint, icon::wait);
  put_text(bar, "No verdict yet", {.face = Face::bold});
  std::string reason = document.is_unfinished() ? "The capture is incomplete" : "Checking it";
  if (document.can_grow()) reason = "The run has not ended";
  if (const std::size_t count = document.source().findings().size(); count != 0)
    reason += fmt::format("; {} so far", counted(count, "finding"));
  draw_text(bar, reason, {paint().faint});
}

void draw_warning_bar(Box bar, std::string_view text) {
  draw_text(draw_bar_ground(bar, paint().amber, icon::warning), text, {paint().amber, Face::bold});
}

}  // namespace fabscope::gui
