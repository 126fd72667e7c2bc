#pragma once

// The order in which findings are told: the first error, and then the rest in groups.

#include "replay/import/trace_file.h"
#include "replay/survey/connections.h"

namespace fabscope {

/// Never empty, and in the order of their events.
using FindingGroup = std::vector<const Finding*>;

[[nodiscard]] bool is_of_connection(const Registry& registry, const Finding& finding);

/// "event 61 (frame 29)", or "event 8 (dmesg.txt:12)".
[[nodiscard]] std::string where_is(const Finding& finding, const Place& place);

/// Its headline, and then each stack or piece of advice.
[[nodiscard]] std::vector<std::string_view> parts_of(std::string_view message);

/// Null if there is none.
[[nodiscard]] const Finding* first_error(std::span<const Finding> findings);
/// Paragraphs on whether it is really the first, what its rule means, and what led to it.
[[nodiscard]] std::vector<std::string> explain_first_error(const Registry& registry,
                                                           const TraceFile& file,
                                                           std::span<const Finding> findings,
                                                           const Finding& fatal);

/// A group for each rule and severity: the most severe first, and then by their first finding.
[[nodiscard]] std::vector<FindingGroup> group_by_rule(const Registry& registry,
                                                      std::span<const Finding* const> findings);

struct SubjectGroup {
  std::string subject;  ///< A connection, or else whom the findings blame.
  std::optional<std::size_t> connection;
  FindingGroup findings;
};

/// The worst connection first, and then the other subjects by their first finding.
[[nodiscard]] std::vector<SubjectGroup> group_by_subject(const FindingGroup& findings,
                                                         const ConnectionTable& connections);

}  // namespace fabscope
