#include "fuzz/target.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/trace/text.h"
#include "replay/builtin_scenarios.h"
#include "replay/record.h"

namespace fabscope {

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
  return targets;
}

Target::Target(const Registry& registry, const std::string& name_or_scenario,
               std::vector<std::string> defects)
    : registry_(&registry), name_(name_or_scenario) {
  registry.require_defects(defects);
  const std::vector<TargetInfo> targets = list_targets(registry);
  std::vector<std::string_view> known;
  known.reserve(targets.size() + builtin_scenarios().size());
  for (const TargetInfo& target : targets) known.emplace_back(target.name);
  for (const BuiltinScenario& scenario : builtin_scenarios()) known.push_back(scenario.name);
  // A decoder also answers to its kind, as `decode` names it, unless that is a transport's name.
  auto found = std::ranges::find(targets, name_, &TargetInfo::name);
  if (found == targets.end() && !name_.empty())
    found = std::ranges::find(targets, name_, &TargetInfo::layout);

  std::error_code ignored;
  if (found != targets.end()) {
    name_ = found->name;
    layout_ = found->layout;
    if (found->own != nullptr) check_ = found->own->check;
    if (found->own != nullptr && check_ == nullptr)
      plan_.emplace(registry, found->transport, *found->own);
  } else if (std::ranges::find(known, name_) != known.end() ||
             std::filesystem::exists(name_, ignored)) {
    recipe_ = find_scenario(name_or_scenario);
    fixed_ = prepare_scenario(recipe_, registry);
    name_ = "scenario-" + std::filesystem::path(name_).stem().string();
  } else {
    throw InputError(
        fmt::format("{}: no such target, scenario or file{}", name_, suggestion(name_, known)));
  }
  recipe_.defects = std::move(defects);
}

FuzzCase Target::case_for(ByteView input) const {
  return plan_ ? generate_case(*registry_, *plan_, input)
               : FuzzCase{fixed_.value_or(Scenario()), input};
}

Target::Result Target::run(ByteView input) const {
  // An RNR storm beside a long timeout takes millions of steps that show nothing new.
  constexpr std::uint64_t long_run_steps = 2'000;
  constexpr Time long_run_time = std::chrono::milliseconds(100);
  if (!simulates()) return {check_ == nullptr ? run_decoders(input) : check_(input)};

  FuzzCase fuzz_case = case_for(input);
  ByteChoices choices(fuzz_case.schedule);
  TraceObserver nobody;
  Run run(std::move(fuzz_case.scenario), *registry_, choices, nobody, recipe_.defects);
  while (run.step())
    if (!fixed_ && run.step_count() > long_run_steps && run.state().time() > long_run_time) break;

  const Verdict verdict = run.verdict();
  Result result;
  for (const Unmet& unmet : verdict.unmet) {
    if (unmet.unreached)
      result.unreached_lines.insert(unmet.line);
    else
      result.failure = fmt::format("expectation: line {}: {}", unmet.line, unmet.message);
  }
  if (!verdict.unexpected.empty())
    result.failure =
        fmt::format("{}: {}", verdict.unexpected[0].rule, verdict.unexpected[0].message);
  return result;
}

std::optional<std::string> Target::run_decoders(ByteView input) const {
  Fields fields;
  for (const Layout& layout : registry_->layouts()) {
    if (!layout.name.starts_with(layout_)) continue;
    fields.clear();
    layout.decode(input, fields);
    for (const Field& field : fields)
      if (field.offset > input.size() || field.size > input.size() - field.offset)
        return fmt::format("field-range: {} puts {} outside the message", layout.name, field.name);
  }
  return std::nullopt;
}

std::pair<Recipe, ByteView> Target::recipe_for(ByteView input) const {
  if (fixed_) return {recipe_, input};
  const FuzzCase fuzz_case = case_for(input);
  return {{.name = "fuzz-" + name_,
           .text = print_scenario(fuzz_case.scenario),
           .defects = recipe_.defects},
          fuzz_case.schedule};
}

}  // namespace fabscope
