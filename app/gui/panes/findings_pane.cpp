#include "app/gui/panes/findings_pane.h"

#include "app/gui/model/live/interventions.h"
#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

constexpr float finding_row = 2.35F;

std::span<const Unmet> unmet_of(const Document& document) {
  if (document.verdict() == nullptr) return {};
  return document.verdict()->verdict.unmet;
}

std::string_view why_no_findings(const Document& document) {
  if (!document.source().findings().empty()) return "The filter hides them all.";
  if (document.verdict() == nullptr) return "None so far.";
  return document.verdict()->verdict.passed() ? "No rule has found anything."
                                              : "None in the part that was examined.";
}

void draw_entry(const PaneContext& context, const Box& row, Seq seq, Severity severity,
                std::string_view title, std::string_view message) {
  if (seq != Seq::none && draw_choice(row, seq == context.document.cursor())) context.go_to(seq);
  Box inner = row.inset(em(0.3F), em(0.1F));
  Box first = inner.cut_top(em(1.2F));
  put_icon(first, 1.3F, icon_of(severity), paint().of(severity));
  if (seq != Seq::none) put_text(first, std::to_string(raw(seq)), caption_ink(Align::right));
  draw_text(first, title);
  inner.cut_left(em(1.3F));
  draw_text(inner, message, caption_ink());
}

void draw_unmet_row(const PaneContext& context, const Box& row, const Unmet& unmet) {
  draw_entry(context, row, unmet.seq, Severity::error,
             unmet.line == 0 ? "Failure" : "Failed at line " + std::to_string(unmet.line),
             unmet.message);
  offer_tooltip(row, unmet.message);
}

void draw_finding_row(const PaneContext& context, const Box& row, const Finding& finding) {
  draw_entry(context, row, finding.seq, finding.severity, finding.rule, finding.message);
  if (!is_right_clicked(row)) return;
  context.ui.show_menu(
      {{"Copy", [context, text = printable(describe(finding))] { context.ui.copy(text); }},
       {"Bookmark", [context, seq = finding.seq] {
          context.ui.show_dialog(make_bookmark_dialog(context.document, seq));
        }}});
}

}  // namespace

void FindingsPane::draw(const PaneContext& context, Box box) {
  const std::size_t bookmark_count = context.document.bookmarks().size();
  const std::array tabs{
      Tab{.label = context.document.source().findings().empty()
                       ? "Findings"
                       : "Findings " + context.document.listed_findings_text()},
      Tab{icon::bookmark,
          bookmark_count == 0 ? "Bookmarks" : "Bookmarks " + grouped(bookmark_count)}};
  Box heading = box.cut_top(em(1.6F));
  tab_ = put_tabs(heading, tabs, tab_);
  box.cut_top(em(0.2F));
  if (tab_ == 0)
    draw_findings(context, box);
  else
    draw_bookmarks(context, box);
}

float FindingsPane::wanted_height(const Document& document, std::size_t max_row_count) {
  const std::size_t count = unmet_of(document).size() + document.source().findings().size();
  return std::ceil(em(finding_row)) * as_float(std::min(count, max_row_count));
}

void FindingsPane::draw_findings(const PaneContext& context, const Box& box) {
  Document& document = context.document;
  const std::span<const Finding* const> findings = document.listed_findings();
  const std::span<const Unmet> unmet = unmet_of(document);
  if (findings.empty() && unmet.empty()) {
    Box rest = box;
    if (!document.can_grow() && suggested_setting(document) && box.height() > em(3)) {
      Box button = rest.cut_bottom(em(2.4F)).inset(em(0.4F), em(0.3F));
      context.offer_suggestion(button);
    }
    draw_placeholder(rest, why_no_findings(document));
  }
  // Beside an error, a failed expectation is mostly its consequence.
  const bool unmet_lead = !unmet.empty() && document.verdict()->verdict.unexpected.empty();
  const std::size_t first_finding = unmet_lead ? unmet.size() : 0;
  if (const auto here = std::ranges::equal_range(findings, document.cursor(), {}, &Finding::seq);
      !here.empty())
    findings_.reveal(first_finding + static_cast<std::size_t>(here.begin() - findings.begin()),
                     context.moment());
  findings_.draw("findings", box, unmet.size() + findings.size(), em(finding_row),
                 [&](std::uint64_t index, const Box& row) {
                   if (index >= first_finding && index - first_finding < findings.size())
                     draw_finding_row(context, row, *findings[index - first_finding]);
                   else
                     draw_unmet_row(context, row,
                                    unmet[unmet_lead ? index : index - findings.size()]);
                 });
}

void FindingsPane::draw_bookmarks(const PaneContext& context, const Box& box) {
  const Bookmarks& bookmarks = context.document.bookmarks();
  if (bookmarks.empty()) draw_placeholder(box, "Press B to bookmark the current event.");
  bookmarks_.draw(
      "bookmarks", box, bookmarks.size(), em(1.4F), [&](std::uint64_t index, const Box& row) {
        const auto& [seq, note] = *std::next(bookmarks.begin(), static_cast<std::ptrdiff_t>(index));
        draw_choice(row, seq == context.document.cursor());
        context.link_event(row, seq);
        Box inner = row.inset(em(0.3F), 0);
        put_icon(inner, 1.2F, icon::bookmark, paint().teal, Face::small);
        put_text(inner, std::to_string(raw(seq)), caption_ink(Align::right));
        draw_text(inner, note.empty() ? "No note" : note,
                  {note.empty() ? paint().faint : paint().text});
      });
}

}  // namespace fabscope::gui
