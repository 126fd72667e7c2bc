#pragma once

#include <map>

#include "app/gui/pane_context.h"
#include "replay/survey/findings_report.h"

namespace fabscope::gui {

/// The listed findings by rule, and under each rule by connection or by whom they blame.
class FindingGroups {
 public:
  void add_to(const PaneContext& context, Scroll& scroll);

 private:
  struct Group {
    FindingGroup findings;
    std::optional<std::vector<SubjectGroup>> subjects;  ///< Once it has been unfolded.
  };

  void add_group(const PaneContext& context, Group& group, Scroll& scroll);

  std::optional<std::uint64_t> version_;
  std::vector<Group> groups_;
  /// How many subjects the user has asked to see.
  std::map<std::pair<std::string, Severity>, std::size_t> shown_counts_;
};

}  // namespace fabscope::gui
