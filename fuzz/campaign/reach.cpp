#include "fuzz/campaign/reach.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "fuzz/targets/target_list.h"
#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope {
namespace {

std::string arrow(const StateDiagram::Transition& transition) {
  return fmt::format("{} -> {}", transition.from.empty() ? "(new)" : transition.from,
                     transition.to);
}

std::string reach_key(const Transport& transport, const StateDiagram& diagram,
                      const StateDiagram::Transition& transition) {
  return fmt::format("{} {}: {}", transport.name, diagram.name, arrow(transition));
}

std::string reach_key(const OpcodeSet& set, std::uint64_t value) {
  return fmt::format("{} {} {}", set.layout, set.field, value);
}

}  // namespace

void ModelCoverage::on_event(const Event& event, const State& state) {
  if (raw(event.seq) == 1) states_.clear();
  if (!shown_.contains(event.transport)) shown_.emplace(event.transport);
  if (!event.layout.empty()) note_message(event);
  const Object* object = event.action == Action::changed ? state.find(event.object) : nullptr;
  if (object == nullptr) return;
  for (const Transport& transport : registry_.transports())
    if (transport.name == event.transport) note_state(transport, event, object->type);
}

void ModelCoverage::note_state(const Transport& transport, const Event& event, ObjectType type) {
  for (const StateDiagram& diagram : transport.diagrams) {
    // An object also tells of changes that are not states of its diagram.
    const auto entering =
        std::ranges::find(diagram.transitions, event.name, &StateDiagram::Transition::to);
    if (diagram.type != type || entering == diagram.transitions.end()) continue;
    const StateDiagram::Transition made{
        std::exchange(states_[{event.object, &diagram}], entering->to), entering->to};
    if (made.from == made.to) continue;
    const bool declared = std::ranges::any_of(diagram.transitions, [&](const auto& transition) {
      return transition.from == made.from && transition.to == made.to;
    });
    if (declared)
      shown_.insert(reach_key(transport, diagram, made));
    else
      undeclared_.insert(reach_key(transport, diagram, made));
  }
}

void ModelCoverage::note_message(const Event& event) {
  const Layout* layout = find_layout(registry_.layouts(), event.layout);
  if (layout == nullptr) return;
  fields_.clear();
  for (const Transport& transport : registry_.transports())
    for (const OpcodeSet& set : transport.opcodes) {
      if (!event.layout.starts_with(set.layout)) continue;
      if (fields_.empty()) layout->decode(event.bytes, fields_);
      for (const Field& field : fields_)
        if (field.name == set.field) shown_.insert(reach_key(set, field.number));
    }
}

std::vector<ReachGroup> ModelCoverage::groups() const {
  std::vector<ReachGroup> groups;
  for (const Transport& transport : registry_.transports()) {
    if (!shown_.contains(transport.name)) continue;
    for (const StateDiagram& diagram : transport.diagrams) {
      groups.push_back(
          {transport.name, std::string(diagram.name), true, diagram.transitions.size()});
      for (const StateDiagram::Transition& transition : diagram.transitions)
        if (!shown_.contains(reach_key(transport, diagram, transition)))
          groups.back().unreached.push_back(arrow(transition));
    }
    for (const OpcodeSet& set : transport.opcodes) {
      groups.push_back(
          {transport.name, fmt::format("{} {}", set.layout, set.field), false, set.values.size()});
      for (const NamedValue& opcode : set.values)
        if (!shown_.contains(reach_key(set, opcode.value)))
          groups.back().unreached.emplace_back(opcode.name);
    }
  }
  return groups;
}

std::string ModelCoverage::text() const { return fmt::to_string(fmt::join(shown_, "\n")); }

void ModelCoverage::add_text(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) shown_.emplace(line);
}

std::vector<ReachGroup> reach_of(const Registry& registry, const CampaignReader& campaign,
                                 std::vector<std::string>& warnings) {
  ModelCoverage reach(registry);
  const TemporaryFolder scratch;
  for (const TargetSummary& summary : campaign.targets()) {
    const auto run_corpus = [&] {
      const std::unique_ptr<Target> target = make_target(registry, summary.argument);
      if (target->simulates())
        for (const auto& input : entries_of(campaign.folder().corpus_of(summary.name)))
          static_cast<void>(target->run(as_bytes(read_whole(input)), reach));
      write_whole(scratch.path() / "shown", reach.text());
      return 0;
    };
    if (Child(run_corpus).wait() == 0)
      reach.add_text(read_whole(scratch.path() / "shown"));
    else
      warnings.push_back(fmt::format(
          "{}: its corpus could not be run, so what it reaches is left out", summary.argument));
  }
  return reach.groups();
}

}  // namespace fabscope
