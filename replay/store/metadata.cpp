#include "replay/store/metadata.h"

#include "core/trace/text.h"

namespace fabscope {

Metadata::Rows Metadata::to_rows() const {
  Rows rows{{"fabscope_version", fabscope_version}, {"complete", complete ? "1" : "0"}};
  for (const auto& [model, revision] : revisions) rows["revision." + model] = revision;
  for (const auto& [seq, name] : sources) rows["source." + std::to_string(raw(seq))] = name;
  if (!start_time_ns.empty()) rows["start_time_ns"] = start_time_ns;
  if (!source_lines.empty()) rows["source_lines"] = source_lines;
  if (!module_path.empty()) rows.insert({{"module", module_path}, {"module_hash", module_hash}});
  if (recipe) {
    rows["scenario_name"] = recipe->name;
    rows["scenario"] = recipe->text;
    for (const auto& [name, value] : recipe->settings) rows["set." + name] = value;
    for (const std::string& name : recipe->defects) rows["defect." + name] = "1";
    if (recipe->seed) rows["seed"] = std::to_string(*recipe->seed);
  }
  if (complete)
    rows.insert(
        {{"events", std::to_string(event_count)}, {"digest", digest}, {"verdict", verdict}});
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
                    .source_lines = value_of("source_lines"),
                    .complete = value_of("complete") == "1",
                    .event_count = parse_number(value_of("events")).value_or(0),
                    .digest = value_of("digest"),
                    .verdict = value_of("verdict")};
  Recipe recipe{.name = value_of("scenario_name"),
                .text = value_of("scenario"),
                .seed = parse_number(value_of("seed"))};
  for (const auto& [key, value] : rows) {
    const std::string tail = key.substr(key.find('.') + 1);
    if (key.starts_with("revision.")) metadata.revisions[tail] = value;
    if (key.starts_with("source.")) metadata.sources[Seq{parse_number(tail).value_or(0)}] = value;
    if (key.starts_with("set.")) recipe.settings[tail] = value;
    if (key.starts_with("defect.")) recipe.defects.push_back(tail);
  }
  if (rows.contains("scenario")) metadata.recipe = std::move(recipe);
  return metadata;
}

std::string Metadata::source_of(Seq seq) const {
  auto after = sources.upper_bound(seq);
  return after == sources.begin() ? "" : (--after)->second;
}

}  // namespace fabscope
