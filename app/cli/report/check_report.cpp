#include "app/cli/report/check_report.h"

#include <algorithm>

#include "app/cli/report/output.h"
#include "replay/survey/findings_report.h"

namespace fabscope::cli {
namespace {

void print_paragraph(std::string_view text) {
  for (const std::string& line : wrap_words(text, 98)) print_line("  " + line);
}

void print_group(const Registry& registry, const FindingGroup& group, const TraceFile& file,
                 bool all) {
  // A connection's troubles repeat; other findings of one rule tend to differ.
  const std::size_t usual_count = is_of_connection(registry, *group[0]) ? 3 : 20;
  const std::size_t shown_count =
      all || group.size() <= usual_count + 1 ? group.size() : usual_count;
  for (const Finding* finding : std::span(group).first(shown_count))
    print_finding(*finding, file.place_of(*finding));
  if (shown_count == group.size()) return;
  const Finding& last = *group.back();
  print_line("  and {} more of {}, {} in all, up to {}; --all lists them",
             group.size() - shown_count, last.rule, group.size(),
             last.frame == 0 ? fmt::format("event {}", raw(last.seq))
                             : fmt::format("frame {} of {}", last.frame, file.place_of(last).file));
}

}  // namespace

void print_report(const Registry& registry, const TraceFile& file,
                  std::span<const Finding> findings, bool all) {
  const Finding* fatal = first_error(findings);
  std::vector<const Finding*> others;
  for (const Finding& finding : findings)
    if (&finding != fatal) others.push_back(&finding);
  if (fatal != nullptr) {
    print_finding(*fatal, file.place_of(*fatal));
    for (const std::string& text : explain_first_error(registry, file, findings, *fatal))
      print_paragraph(text);
    if (!others.empty()) print_line("");
  }
  for (const FindingGroup& group : group_by_rule(registry, others))
    print_group(registry, group, file, all);
}

}  // namespace fabscope::cli
