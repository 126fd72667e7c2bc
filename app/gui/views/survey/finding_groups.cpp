#include "app/gui/views/survey/finding_groups.h"

namespace fabscope::gui {
namespace {

constexpr std::size_t usual_subject_count = 3;

void draw_subject_row(const PaneContext& context, const SubjectGroup& group, Box row) {
  const Finding& first = *group.findings[0];
  if (draw_choice(row, false)) context.explain(first.seq);
  if (is_right_clicked(row)) context.ui.show_menu(context.event_menu(first.seq));
  row.cut_left(em(2.6F));
  put_text(row, "× " + grouped(group.findings.size()), caption_ink(Align::right));
  put_text(row, group.subject);
  draw_text(row, headline_of(first.message), caption_ink());
}

}  // namespace

void FindingGroups::add_to(const PaneContext& context, Scroll& scroll) {
  Document& document = context.document;
  const std::span<const Finding* const> findings = document.listed_findings();
  if (std::exchange(version_, document.listed_version()) != document.listed_version()) {
    groups_.clear();
    for (FindingGroup& group : group_by_rule(document.registry, findings))
      groups_.push_back({std::move(group)});
  }
  if (document.source().findings().empty()) return;
  scroll.add_heading("Findings: " + document.listed_findings_text());
  for (Group& group : groups_) add_group(context, group, scroll);
}

void FindingGroups::add_group(const PaneContext& context, Group& group, Scroll& scroll) {
  const Finding& first = *group.findings[0];
  std::size_t& shown_count =
      shown_counts_
          .try_emplace({first.rule, first.severity},
                       first.severity == Severity::note ? 0 : usual_subject_count)
          .first->second;
  Box row = scroll.next(em(1.4F));
  if (draw_choice(row, false)) shown_count = shown_count == 0 ? usual_subject_count : 0;
  put_icon(row, 1.2F, shown_count == 0 ? icon::folded : icon::unfolded, paint().faint);
  put_icon(row, 1.4F, icon_of(first.severity), paint().of(first.severity));
  put_text(row, "× " + grouped(group.findings.size()), {.face = Face::bold, .align = Align::right});
  put_text(row, first.rule, {.face = Face::bold});
  if (const Rule* rule = context.document.registry.find_rule(first.rule))
    draw_text(row, rule->summary, {paint().faint});
  if (shown_count == 0) return;
  if (!group.subjects)
    group.subjects = group_by_subject(group.findings, context.document.survey()->connections);
  const std::span<const SubjectGroup> subjects = *group.subjects;
  for (const SubjectGroup& subject : subjects.first(std::min(shown_count, subjects.size())))
    if (const Box place = scroll.next(em(1.3F)); is_visible(place))
      draw_subject_row(context, subject, place);
  if (subjects.size() <= shown_count) return;
  Box more = scroll.next(em(1.3F));
  more.cut_left(em(2.6F));
  draw_text(more, fmt::format("and {} more", grouped(subjects.size() - shown_count)),
            {paint().blue, Face::small});
  if (is_clicked(more)) shown_count *= 10;
}

}  // namespace fabscope::gui
