#include "fuzz/targets/target_list.h"

#include <algorithm>

#include "core/base/text.h"
#include "fuzz/parsers/parser_targets.h"
#include "fuzz/targets/decoder_target.h"
#include "fuzz/targets/machine_target.h"
#include "replay/minimize/scenario_edits.h"
#include "replay/run/builtin_scenarios.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

// A process has at most one module, for good.
TargetMaker module_target_maker;

}  // namespace

void set_module_target(TargetMaker maker) { module_target_maker = std::move(maker); }

std::vector<TargetInfo> list_targets(const Registry& registry) {
  std::vector<TargetInfo> targets;
  for (const Transport& transport : registry.transports()) {
    for (const FuzzTarget& target : transport.targets)
      targets.push_back(
          {std::string(target.name), transport.name, std::string(target.summary), {}, &target});
    for (const Layout& layout : transport.layouts)
      if (layout.fuzzed)
        targets.push_back({fmt::format("{}-decoder", layout.name), transport.name,
                           std::string(layout.summary), layout.name});
  }
  for (const Parser& parser : all_parsers())
    targets.push_back({std::string(parser.name), core_transport, std::string(parser.summary)});
  return targets;
}

std::unique_ptr<Target> make_target(const Registry& registry, const std::string& name_or_scenario,
                                    std::vector<std::string> defects) {
  registry.require_defects(defects);
  const std::string& name = name_or_scenario;
  if (name == module_target) {
    if (!module_target_maker) throw InputError("the target {} needs --module FILE", name);
    return module_target_maker(registry, std::move(defects));
  }
  for (const Parser& parser : all_parsers())
    if (parser.name == name) return make_parser_target(registry, parser);
  const std::vector<TargetInfo> targets = list_targets(registry);
  // A decoder also answers to its kind, as `decode` names it, unless that is a transport's name.
  auto found = std::ranges::find(targets, name, &TargetInfo::name);
  if (found == targets.end() && !name.empty())
    found = std::ranges::find(targets, name, &TargetInfo::layout);
  if (found != targets.end()) {
    if (found->own == nullptr) return make_decoder_target(registry, found->name, found->layout);
    if (found->own->check != nullptr) return make_check_target(*found->own);
    return make_machine_target(registry, found->transport, *found->own, std::move(defects));
  }

  std::vector<std::string_view> known;
  known.reserve(targets.size() + builtin_scenarios().size());
  for (const TargetInfo& target : targets) known.emplace_back(target.name);
  for (const BuiltinScenario& scenario : builtin_scenarios()) known.push_back(scenario.name);
  std::error_code ignored;
  if (std::ranges::find(known, name) == known.end() && !std::filesystem::exists(name, ignored))
    throw InputError("{}: no such target, scenario or file{}", name, suggestion(name, known));
  RunConfig config = find_scenario(name);
  config.defects = std::move(defects);
  // Each worker would find that out for itself, again and again.
  if (registry.module.path.empty() && module_line(prepare_scenario(config, registry)))
    throw InputError("{}: the scenario has a module, so give --module FILE", name);
  return make_scenario_target(registry, std::move(config));
}

}  // namespace fabscope
