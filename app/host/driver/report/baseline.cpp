#include "app/host/driver/report/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "core/base/text.h"
#include "replay/io/files.h"

namespace fabscope::driver {
namespace {

/// The causes of failures that are not rules.
constexpr auto other_causes = std::to_array<std::string_view>({"crash", "expectation"});

std::string key_of_text(std::string text) {
  std::erase_if(text, [](char letter) { return letter <= ' ' || letter > '~'; });
  return text;
}

/// "in drop (pins.c) `kfree(pin);` (2)", for the second such line of that function.
std::string site_text(const SourceSite& site, const ModuleSource& source) {
  const SourceFrame& frame = site.frame;
  std::string text = fmt::format("{}{}in {} ({})", site.deed, site.deed.empty() ? "" : " ",
                                 frame.function, frame.file);
  const ModuleCode::Function* function = source.function_of(frame);
  if (function == nullptr) return fmt::format("{} at line {}", text, frame.line);
  const SourceFile& file = source.files()[function->place.file];
  const std::string statement = file.statement(frame.line);
  text += fmt::format(" `{}`", statement);
  unsigned ordinal = 1;
  for (unsigned line = function->place.line; line < frame.line; ++line)
    if (key_of_text(file.statement(line)) == key_of_text(statement)) ++ordinal;
  if (ordinal > 1) text += fmt::format(" ({})", ordinal);
  return site.caller.empty() ? text : fmt::format("{}, called by {}", text, site.caller);
}

}  // namespace

std::optional<BaselineEntry> BaselineEntry::of(const Symptom& finding, const ModuleSource& source) {
  if (finding.cause == "unreached" || finding.cause == "driver.load-failed") return std::nullopt;
  std::vector<std::string> sites;
  for (const SourceSite& site : sites_of(finding.cause, finding.message))
    sites.push_back(site_text(site, source));
  if (sites.empty()) return BaselineEntry{printable(finding.signature)};
  return BaselineEntry{printable(fmt::format("{} {}", finding.cause, fmt::join(sites, ", ")))};
}

bool BaselineEntry::is_about(const ModuleSource& source) const {
  return std::ranges::any_of(source.code().files, [&](const std::filesystem::path& file) {
    return text.contains(fmt::format("({})", file.filename().string()));
  });
}

std::string BaselineEntry::key() const { return key_of_text(text); }

Baseline::Baseline()
    : lines_{
          "# Findings that 'fabscope --baseline' accepts. Delete a line to have it fail again."} {}

Baseline::Baseline(const std::filesystem::path& path, const Registry& registry) {
  if (read_head(path, 1).empty()) return;
  std::string text = read_text(path);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.contains("\r\n")) line_end_ = "\r\n";
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  std::vector<std::string_view> causes = registry.rule_names();
  causes.insert(causes.end(), other_causes.begin(), other_causes.end());
  for (const std::string_view line : split(text, '\n')) {
    const BaselineEntry entry{boost::trim_copy(lines_.emplace_back(line))};
    if (entry.key().empty() || entry.key().starts_with('#')) continue;
    const std::string cause = key_of_text(entry.text.substr(0, entry.text.find_first_of(" \t")));
    if (std::ranges::count(causes, cause) == 0)
      throw InputError("{}:{}: a line of a baseline starts with a rule or a #, not with '{}'{}",
                       path.string(), lines_.size(), cause, suggestion(cause, causes));
    entries_.push_back({lines_.size(), entry});
    keys_.insert(entry.key());
  }
}

std::vector<Baseline::Line> Baseline::others_than(std::span<const BaselineEntry> seen) const {
  std::vector<Line> others = entries_;
  std::erase_if(others, [&](const Line& line) {
    return std::ranges::count(seen, line.entry.key(), &BaselineEntry::key) != 0;
  });
  return others;
}

std::string Baseline::updated(std::span<const BaselineEntry> seen,
                              std::span<const Line> gone) const {
  std::string text;
  for (std::size_t number = 1; number <= lines_.size(); ++number)
    if (std::ranges::count(gone, number, &Line::number) == 0)
      text.append(lines_[number - 1]).append(line_end_);
  std::set<std::string> added;
  for (const BaselineEntry& entry : seen)
    if (!accepts(entry)) added.insert(entry.text);
  for (const std::string& line : added) text.append(line).append(line_end_);
  return text;
}

}  // namespace fabscope::driver
