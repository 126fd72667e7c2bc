#include "core/rules/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace fabscope {

void Verdict::add(const Verdict& part) {
  unexpected.insert(unexpected.end(), part.unexpected.begin(), part.unexpected.end());
  unmet.insert(unmet.end(), part.unmet.begin(), part.unmet.end());
  for (const auto list : {&Verdict::examined, &Verdict::unexamined})
    for (const std::string& line : part.*list)
      if (std::ranges::count(this->*list, line) == 0) (this->*list).push_back(line);
}

std::vector<std::string> Verdict::failures(std::string_view source) const {
  std::vector<std::string> lines;
  for (const Finding& finding : in_event_order(unexpected)) lines.push_back(describe(finding));
  for (const Unmet& failure : unmet) lines.push_back(describe(failure, source));
  return lines;
}

std::string Verdict::summary(std::span<const Finding> findings) const {
  constexpr std::array<std::string_view, 3> words{"passed", "FAILED", "INCONCLUSIVE"};
  std::string text = fmt::format("{}: {}", words[raw(answer())], tally(findings));
  const auto add_count = [&](auto count, std::string_view noun) {
    if (count != 0) text += "; " + counted(static_cast<std::uint64_t>(count), noun);
  };
  const auto errors = std::ranges::count(unexpected, Severity::error, &Finding::severity);
  const auto others = std::ranges::count(unmet, 0U, &Unmet::line);
  if (errors == 0 && std::ranges::count(findings, Severity::error, &Finding::severity) != 0)
    text += "; the scenario expects or excuses each error";
  add_count(errors, "unexpected error");
  add_count(std::ssize(unexpected) - errors, "unwanted finding");
  add_count(std::ssize(unmet) - others, "failed expectation");
  add_count(others, "other failure");
  add_count(unexamined.size(), "part");
  return unexamined.empty() ? text : text + " not examined";
}

std::string describe(const Finding& finding) {
  return fmt::format("event {}{}: {} {}, blames {}: {}", raw(finding.seq),
                     finding.frame == 0 ? "" : fmt::format(" (frame {})", finding.frame),
                     name_of(finding.severity), finding.rule, finding.blame, finding.message);
}

std::string describe(const Unmet& unmet, std::string_view source) {
  return unmet.line == 0 ? unmet.message
                         : fmt::format("{}:{}: {}", source, unmet.line, unmet.message);
}

std::string tally(std::span<const Finding> findings) {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note})
    if (const auto count = std::ranges::count(findings, severity, &Finding::severity); count != 0)
      parts.push_back(counted(static_cast<std::uint64_t>(count), name_of(severity)));
  return parts.empty() ? "no findings" : fmt::to_string(fmt::join(parts, ", "));
}

std::vector<Finding> in_event_order(std::vector<Finding> findings) {
  std::ranges::sort(findings, {},
                    [](const Finding& it) { return std::tie(it.seq, it.rule, it.message); });
  return findings;
}

}  // namespace fabscope
