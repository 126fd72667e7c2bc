#include "replay/store/metadata.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <numeric>

#include "core/base/text.h"

namespace fabscope {
namespace {

/// One that ends in a dot stands for all that start so.
constexpr auto metadata_keys = std::to_array<std::string_view>(
    {"fabscope_version", "complete", "revision.",   "source.",       "start_time_ns",
     "source_lines",     "module",   "module_hash", "source_stamps", "scenario_name",
     "scenario",         "set.",     "defect.",     "seed",          "events",
     "digest",           "verdict",  "failures",    "examined",      "unexamined"});

void add_line(Metadata::Rows& rows, const std::string& key, std::string line) {
  std::ranges::replace(line, '\n', ' ');
  rows[key] += line + '\n';
}

std::vector<std::string> lines_in(const std::string& text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

/// A stored scenario may expect a rule by a name that it no longer has.
std::string with_present_rule_names(const std::string& text) {
  return boost::replace_all_copy(text, "roce.lost-response", "roce.read-loss");
}

/// "LINE SEQ MESSAGE".
Unmet failure_in(std::string_view text) {
  const auto take_number = [&] {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    return parse_number(word).value_or(0);
  };
  const std::size_t line = take_number();
  const Seq seq{take_number()};
  return {.line = line, .message = std::string(text), .seq = seq};
}

}  // namespace

bool Metadata::knows(std::string_view key) {
  const std::size_t dot = key.find('.');
  return std::ranges::count(metadata_keys,
                            dot == std::string_view::npos ? key : key.substr(0, dot + 1)) != 0;
}

bool Metadata::nearly_knows(std::string_view key) {
  return !knows(key) && std::ranges::any_of(metadata_keys, [&](std::string_view known) {
    const std::string_view stem = known.ends_with('.') ? key.substr(0, known.size()) : key;
    return stem.size() == known.size() &&
           std::inner_product(stem.begin(), stem.end(), known.begin(), 0, std::plus(),
                              std::not_equal_to()) == 1;
  });
}

Metadata::Rows Metadata::to_rows() const {
  Rows rows{{"fabscope_version", fabscope_version}, {"complete", complete ? "1" : "0"}};
  for (const auto& [model, revision] : revisions) rows["revision." + model] = revision;
  for (const auto& [seq, name] : sources) rows["source." + std::to_string(raw(seq))] = name;
  if (!start_time_ns.empty()) rows["start_time_ns"] = start_time_ns;
  if (!source_lines.empty()) rows["source_lines"] = source_lines;
  if (!module_path.empty()) rows.insert({{"module", module_path}, {"module_hash", module_hash}});
  if (!source_stamps.empty()) rows["source_stamps"] = source_stamps;
  if (config) {
    rows["scenario_name"] = config->name;
    rows["scenario"] = config->text;
    for (const auto& [name, value] : config->settings) rows["set." + name] = value;
    for (const std::string& name : config->defects) rows["defect." + name] = "1";
    if (config->seed) rows["seed"] = std::to_string(*config->seed);
  }
  if (complete)
    rows.insert(
        {{"events", std::to_string(event_count)}, {"digest", digest}, {"verdict", verdict}});
  for (const Unmet& unmet : reasons.unmet)
    add_line(rows, "failures", fmt::format("{} {} {}", unmet.line, raw(unmet.seq), unmet.message));
  for (const std::string& line : reasons.examined) add_line(rows, "examined", line);
  for (const std::string& line : reasons.unexamined) add_line(rows, "unexamined", line);
  return rows;
}

Metadata Metadata::from_rows(const Rows& rows) {
  const auto value_of = [&](const std::string& key) {
    return rows.contains(key) ? rows.at(key) : "";
  };
  Metadata metadata{.fabscope_version = value_of("fabscope_version"),
                    .start_time_ns = value_of("start_time_ns"),
                    .module_path = value_of("module"),
                    .module_hash = value_of("module_hash"),
                    .source_stamps = value_of("source_stamps"),
                    .source_lines = value_of("source_lines"),
                    .complete = value_of("complete") == "1",
                    .event_count = parse_number(value_of("events")).value_or(0),
                    .digest = value_of("digest"),
                    .verdict = value_of("verdict"),
                    .reasons = {.examined = lines_in(value_of("examined")),
                                .unexamined = lines_in(value_of("unexamined"))}};
  for (const std::string& line : lines_in(value_of("failures")))
    metadata.reasons.unmet.push_back(failure_in(line));
  RunConfig config{.name = value_of("scenario_name"),
                   .text = with_present_rule_names(value_of("scenario")),
                   .seed = parse_number(value_of("seed"))};
  for (const auto& [key, value] : rows) {
    const std::string tail = key.substr(key.find('.') + 1);
    if (key.starts_with("revision.")) metadata.revisions[tail] = value;
    if (key.starts_with("source.")) metadata.sources[Seq{parse_number(tail).value_or(0)}] = value;
    if (key.starts_with("set.")) config.settings[tail] = with_present_rule_names(value);
    if (key.starts_with("defect.")) config.defects.push_back(tail);
  }
  if (rows.contains("scenario")) metadata.config = std::move(config);
  return metadata;
}

std::string Metadata::source_of(Seq seq) const {
  auto after = sources.upper_bound(seq);
  return after == sources.begin() ? "" : (--after)->second;
}

}  // namespace fabscope
