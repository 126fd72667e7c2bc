#include "replay/survey/findings_report.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/jobs/diagnosis/job_rules.h"

namespace fabscope {
namespace {

/// The latest warning on the same connection, which is often how the end began.
const Finding* warning_before(const Registry& registry, std::span<const Finding> findings,
                              const Finding& fatal) {
  const auto shares_object = [&](const Finding& other) {
    return std::ranges::find_first_of(other.objects, fatal.objects) != other.objects.end();
  };
  const Finding* found = nullptr;
  for (const Finding& finding : findings) {
    if (&finding == &fatal) break;
    if (finding.severity == Severity::warning && is_of_connection(registry, finding) &&
        shares_object(finding))
      found = &finding;
  }
  return found;
}

/// Whether the error that leads is the first, as far as the files' clocks can be compared.
std::string order_sentence(const TraceFile& file, std::span<const Finding> findings,
                           const Finding& fatal) {
  if (fatal.message.contains(order_unknown_text)) return "This error may not be the first.";
  const std::string own_file = file.place_of(fatal).file;
  for (const Finding& other : findings)
    if (other.severity == Severity::error && !file.lines.knows_order(fatal.seq, other.seq))
      if (const Place place = file.place_of(other); place.file != own_file)
        return fmt::format(
            "The order of this error and the one in {} is unknown: no times in the files tell "
            "them apart.",
            place.text());
  return file.import.unexamined.empty() && file.metadata.reasons.unexamined.empty()
             ? "This is the first error."
             : "This is the first error in what could be examined.";
}

}  // namespace

bool is_of_connection(const Registry& registry, const Finding& finding) {
  const std::string_view prefix = std::string_view(finding.rule).substr(0, finding.rule.find('.'));
  return std::ranges::any_of(registry.transports(), [&](const Transport& it) {
    return it.connections != nullptr && it.name == prefix;
  });
}

std::string where_is(const Finding& finding, const Place& place) {
  const std::string event = fmt::format("event {}", raw(finding.seq));
  if (place.line != 0) return fmt::format("{} ({})", event, place.text());
  return finding.frame == 0 ? event : fmt::format("{} (frame {})", event, finding.frame);
}

std::vector<std::string_view> parts_of(std::string_view message) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(message, finding_break)) parts.emplace_back(part);
  return parts;
}

const Finding* first_error(std::span<const Finding> findings) {
  const auto found = std::ranges::find(findings, Severity::error, &Finding::severity);
  return found == findings.end() ? nullptr : &*found;
}

std::vector<std::string> explain_first_error(const Registry& registry, const TraceFile& file,
                                             std::span<const Finding> findings,
                                             const Finding& fatal) {
  std::vector<std::string> paragraphs;
  // A diagnosis says more than its rule's general words.
  if (fatal.message.contains(jobs::next_step_lead))
    paragraphs.push_back(order_sentence(file, findings, fatal));
  else if (const Rule* rule = registry.find_rule(fatal.rule))
    paragraphs.push_back(fmt::format("{} {}. {}", order_sentence(file, findings, fatal),
                                     rule->summary, rule->explanation));
  if (const Finding* before =
          is_of_connection(registry, fatal) ? warning_before(registry, findings, fatal) : nullptr)
    paragraphs.push_back(fmt::format("The last trouble on this connection before it was {} at {}.",
                                     before->rule,
                                     before->frame == 0 ? fmt::format("event {}", raw(before->seq))
                                                        : fmt::format("frame {}", before->frame)));
  return paragraphs;
}

std::vector<FindingGroup> group_by_rule(const Registry& registry,
                                        std::span<const Finding* const> findings) {
  std::vector<FindingGroup> groups;
  std::map<std::pair<std::string_view, Severity>, std::size_t> places;
  for (const Finding* finding : findings) {
    const auto [place, fresh] =
        places.try_emplace({finding->rule, finding->severity}, groups.size());
    if (fresh) groups.emplace_back();
    groups[place->second].push_back(finding);
  }
  std::ranges::sort(groups, {}, [&](const FindingGroup& group) {
    const Rule* rule = registry.find_rule(group[0]->rule);
    return std::tuple(rule == nullptr || !rule->leads,
                      raw(Severity::error) - raw(group[0]->severity), group[0]);
  });
  return groups;
}

std::vector<SubjectGroup> group_by_subject(const FindingGroup& findings,
                                           const ConnectionTable& connections) {
  std::vector<SubjectGroup> groups;
  std::map<std::pair<std::optional<std::size_t>, std::string_view>, std::size_t> places;
  for (const Finding* finding : findings) {
    const std::optional<std::size_t> row = connections.row_of(*finding);
    const auto [place, is_new] =
        places.try_emplace({row, row ? "" : std::string_view(finding->blame)}, groups.size());
    if (is_new) groups.push_back({row ? connections.rows[*row].name() : finding->blame, row});
    groups[place->second].findings.push_back(finding);
  }
  std::ranges::sort(groups, {}, [](const SubjectGroup& it) {
    return std::pair(it.connection.value_or(SIZE_MAX), it.findings[0]);
  });
  return groups;
}

}  // namespace fabscope
