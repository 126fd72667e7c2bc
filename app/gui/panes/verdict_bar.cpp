#include "app/gui/panes/verdict_bar.h"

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
  for (VerdictFailure& failure : failures) failure.text.resize(headline_of(failure.text).size());
  return failures;
}

/// A long path would leave no room for the reason.
std::string_view without_folder(std::string_view line, std::string_view file) {
  return line.starts_with(file) ? line.substr(file.rfind('/') + 1) : line;
}

/// Returns the room beside the icon.
Box draw_bar_ground(const Box& bar, Colour colour, std::string_view glyph) {
  draw_card(bar, colour, 0.13F);
  Box inner = bar.inset(em(0.3F), em(0.15F));
  put_icon(inner, 1.5F, glyph, colour);
  return inner;
}

std::string verdict_as_text(std::span<const VerdictFailure> failures,
                            std::span<const std::string> examined, const StatedVerdict& stated) {
  std::string lines;
  for (const VerdictFailure& failure : failures) lines += printable(failure.text) + '\n';
  for (const std::string& line : examined) lines += printable(line) + '\n';
  for (const std::string& line : stated.verdict.unexamined)
    lines += "not examined: " + printable(line) + '\n';
  return lines + stated.summary;
}

/// Returns true if a click has led to its event.
bool draw_failure(UiHost& ui, Scroll& scroll, const VerdictFailure& failure, Document* document) {
  const Box row = scroll.next(wrapped_height(failure.text, scroll.width() - em(0.6F)));
  const bool has_event = document != nullptr && failure.seq != Seq::none;
  const bool is_chosen = has_event && draw_choice(row, false);
  if (is_chosen) PaneContext{*document, ui}.go_to(failure.seq);
  draw_wrapped(row.inset(em(0.3F), 0), failure.text, {has_event ? paint().blue : paint().text});
  return is_chosen;
}

void add_section(Scroll& scroll, std::string_view heading, std::span<const std::string> lines,
                 const Ink& ink = {}) {
  if (!lines.empty()) scroll.add_heading(heading);
  for (const std::string& line : lines) scroll.add_wrapped(line, ink);
}

Dialog make_verdict_sheet(const StatedVerdict& stated, Document* document) {
  constexpr std::size_t max_count = 50;
  const Verdict& verdict = stated.verdict;
  const std::vector<VerdictFailure> failures = failures_of(stated, max_count);
  const std::size_t more_count = verdict.unexpected.size() + verdict.unmet.size() - failures.size();
  std::vector<std::string> examined = verdict.examined;
  if (document != nullptr) examined.push_back(counted(raw(document->source().last()), "event"));
  const std::string warning = document == nullptr ? "" : document->warning();
  const auto draw = [failures, more_count, examined, warning, document,
                     unexamined = verdict.unexamined,
                     text = verdict_as_text(failures, examined, stated)](UiHost& ui, Box box) {
    Box buttons = cut_button_row(box);
    if (Button{.label = "Copy"}.put(buttons, Align::right)) ui.copy(text);
    Scroll scroll("verdict", box);
    bool is_answered = false;
    if (!failures.empty()) scroll.add_heading("Failures");
    for (const VerdictFailure& failure : failures)
      if (draw_failure(ui, scroll, failure, document)) is_answered = true;
    if (more_count != 0) scroll.add_wrapped(fmt::format("and {} more", more_count));
    add_section(scroll, "Not examined", unexamined, {paint().amber});
    add_section(scroll, "Examined", examined);
    if (!warning.empty()) add_section(scroll, "Warnings", std::array{warning});
    return is_answered;
  };
  return {stated.summary, {54, 26}, draw};
}

}  // namespace

Box cut_verdict_bar(Box& box) {
  const Box bar = box.cut_top(em(1.8F));
  box.cut_top(em(0.3F));
  return bar;
}

void draw_verdict_bar(UiHost& ui, Box bar, const StatedVerdict& stated, Document* document) {
  constexpr std::array glyphs{icon::check, icon::error, icon::warning};
  const Verdict& verdict = stated.verdict;
  const Colour colour = paint().of(hue_of(verdict.answer()));
  bar = draw_bar_ground(bar, colour, glyphs[raw(verdict.answer())]);
  if (Button{.label = "Details",
             .tooltip = "What failed, and what was and was not examined",
             .style = Button::Style::flat}
          .put(bar, Align::right))
    ui.show_dialog(make_verdict_sheet(stated, document));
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
