#include "app/gui/panes/findings_pane.h"

#include "app/gui/model/hands.h"
#include "app/gui/screens/dialogs.h"
#include "core/trace/text.h"
#include "replay/replay.h"

namespace fabscope::gui {

void FindingsPane::draw(const Stage& stage, Box box) {
  const auto titled = [](const std::string& title, std::size_t count) {
    return count == 0 ? title : title + ' ' + grouped(count);
  };
  const std::array tabs{
      Tab{.label = titled("Findings", stage.document.source().findings().size())},
      Tab{icon::bookmark, titled("Bookmarks", stage.document.bookmarks().size())}};
  Box heading = box.cut_top(em(1.6F));
  tab_ = put_tabs(heading, tabs, tab_);
  box.cut_top(em(0.2F));
  if (tab_ == 0)
    draw_findings(stage, box);
  else
    draw_bookmarks(stage, box);
}

void FindingsPane::draw_findings(const Stage& stage, const Box& box) {
  const Document& document = stage.document;
  const std::span<const Finding> findings = document.source().findings();
  if (findings.empty()) {
    Box rest = box;
    if (!document.can_grow() && suggested_setting(document)) {
      Box button = rest.cut_bottom(em(2.4F)).inset(em(0.4F), em(0.3F));
      stage.offer_suggestion(button);
    }
    draw_placeholder(rest, document.can_grow() ? "None so far." : "No rule has found anything.");
  }
  if (!document.findings_here().empty())
    findings_.reveal(static_cast<std::uint64_t>(document.findings_here().data() - findings.data()),
                     stage.moment());
  findings_.draw(
      "findings", box, findings.size(), em(2.35F), [&](std::uint64_t index, const Box& row) {
        const Finding& finding = findings[index];
        if (draw_choice(row, finding.seq == document.cursor())) stage.go_to(finding.seq);
        Box inner = row.inset(em(0.3F), em(0.1F));
        Box first = inner.cut_top(em(1.2F));
        draw_icon(first.cut_left(em(1.3F)).centre(), icon_of(finding.severity),
                  paint().of(finding.severity));
        put_text(first, std::to_string(raw(finding.seq)),
                 {paint().faint, Face::small, Align::right});
        draw_text(first, finding.rule);
        inner.cut_left(em(1.3F));
        draw_text(inner, finding.message, {paint().faint, Face::small});
        if (!is_right_clicked(row)) return;
        stage.desk.show_menu(
            {{"Copy", [stage, text = printable(describe(finding))] { stage.desk.copy(text); }},
             {"Bookmark", [stage, seq = finding.seq] {
                stage.desk.show_dialog(make_bookmark_dialog(stage.document, seq));
              }}});
      });
}

void FindingsPane::draw_bookmarks(const Stage& stage, const Box& box) {
  const Bookmarks& bookmarks = stage.document.bookmarks();
  if (bookmarks.empty()) draw_placeholder(box, "Press B to bookmark the current event.");
  bookmarks_.draw(
      "bookmarks", box, bookmarks.size(), em(1.4F), [&](std::uint64_t index, const Box& row) {
        const auto& [seq, note] = *std::next(bookmarks.begin(), static_cast<std::ptrdiff_t>(index));
        draw_choice(row, seq == stage.document.cursor());
        stage.link_event(row, seq);
        Box inner = row.inset(em(0.3F), 0);
        draw_icon(inner.cut_left(em(1.2F)).centre(), icon::bookmark, paint().teal, Face::small);
        put_text(inner, std::to_string(raw(seq)), {paint().faint, Face::small, Align::right});
        draw_text(inner, note.empty() ? "No note" : note,
                  {note.empty() ? paint().faint : paint().text});
      });
}

}  // namespace fabscope::gui
