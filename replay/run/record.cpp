#include "replay/run/record.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/scenario/event_names.h"
#include "replay/io/source_file.h"
#include "replay/run/builtin_scenarios.h"
#include "replay/run/module_declarations.h"

namespace fabscope {

RunConfig find_scenario(const std::string& path_or_name) {
  std::error_code ignored;
  const bool exists = std::filesystem::exists(path_or_name, ignored);
  std::vector<std::string_view> names;
  for (const auto& [name, text] : builtin_scenarios()) {
    if (name == path_or_name && (!exists || std::filesystem::is_directory(path_or_name, ignored)))
      return {path_or_name, std::string(text)};
    names.push_back(name);
  }
  if (!exists && !path_or_name.contains('/'))
    throw InputError("{}: no such file, and no built-in scenario of that name{}", path_or_name,
                     suggestion(path_or_name, names));
  return {path_or_name, read_text(path_or_name)};
}

Scenario prepare_scenario(const RunConfig& config, const Registry& registry) {
  registry.require_defects(config.defects);
  return parse_scenario(with_declarations_of(registry.module, config.text), config.name, registry,
                        config.settings);
}

void require_known_names(const Scenario& scenario, const Registry& registry) {
  if (scenario.unknown_names.empty() || !EventNames(scenario, registry).is_complete()) return;
  // A name that a run shows is right, whatever the transports list.
  SeededChoices choices(1);
  TraceObserver nobody;
  Run run(scenario, registry, choices, nobody);
  run.run_to_end();
  const Untried untried = run.untried();
  std::vector<std::string_view> mistakes;
  for (const Scenario::UnknownName& unknown : scenario.unknown_names)
    if (untried.parts.contains(unknown.complaint)) mistakes.emplace_back(unknown.complaint);
  if (!mistakes.empty()) throw InputError(fmt::to_string(fmt::join(mistakes, "\n")));
}

Scenario recorded_scenario(const Metadata& metadata, const Registry& registry) try {
  if (!metadata.config) return {};
  return parse_scenario(metadata.config->text, metadata.config->name, registry,
                        metadata.config->settings);
} catch (const InputError&) {
  return {};
}

Metadata metadata_for(const RunConfig& config, const Registry& registry) {
  Metadata metadata{.config = config,
                    .module_path = registry.module.path,
                    .module_hash = registry.module.hash,
                    .source_stamps = stamps_of_module(registry.module.path, registry.module.hash)};
  // A capture is read with no module.
  metadata.config->text = with_declarations_of(registry.module, config.text);
  for (const Transport& transport : registry.transports())
    metadata.revisions.emplace(transport.name, std::to_string(transport.revision));
  return metadata;
}

std::vector<Finding> check_events(const Registry& registry,
                                  const std::function<void(EventSink&)>& feed,
                                  TraceObserver* observer) {
  FindingCollector collector(observer);
  Checker checker(registry.rule_sets(), collector);
  feed(checker);
  checker.finish();
  return in_event_order(std::move(collector.findings));
}

Outcome Outcome::of(const Run& run) {
  Verdict verdict = run.verdict();
  run.untried().add_to(verdict, 1);
  return {std::move(verdict), in_event_order(run.findings()), raw(run.state().seq()),
          run.state().time()};
}

}  // namespace fabscope
