#include "replay/survey/ladder/places.h"

#include <algorithm>
#include <array>

namespace fabscope {

ObjectId enclosing(const State& state, ObjectId id, ObjectType type) {
  constexpr int max_depth = 32;
  const Object* object = state.find(id);
  for (int depth = 0; object != nullptr && depth < max_depth; ++depth) {
    if (object->type == type) return object->id;
    object = state.find(object->parent);
  }
  return ObjectId::none;
}

ObjectId node_of(const State& state, ObjectId id) {
  const auto* pair = state.find<QueuePairState>(enclosing(state, id, ObjectType::queue_pair));
  return pair != nullptr && pair->node != ObjectId::none ? pair->node
                                                         : enclosing(state, id, ObjectType::node);
}

const StateDiagram* diagram_of(const Object& object, const Registry& registry) {
  const StateDiagram* found = nullptr;
  for (const Transport& transport : registry.transports())
    for (const StateDiagram& diagram : transport.diagrams) {
      const bool fits =
          diagram.type == object.type &&
          std::ranges::count(diagram.transitions, object.state, &StateDiagram::Transition::to) != 0;
      if (fits && (found == nullptr || transport.name == object.transport)) found = &diagram;
    }
  return found;
}

std::vector<StateDiagram::Transition> transitions_from(const StateDiagram& diagram,
                                                       std::string_view first_state) {
  // mlx5 declares the host's queue pair and the FPGA's as one diagram, since they share INIT.
  const auto is_fpgas = [](const StateDiagram::Transition& it) {
    return std::ranges::all_of(std::array{it.from, it.to}, [](std::string_view state) {
      return state.empty() || state == "INIT" || state == "ACTIVE" || state == "ERROR";
    });
  };
  std::vector<StateDiagram::Transition> transitions = diagram.transitions;
  if (diagram.name.contains("FPGA") && !first_state.empty())
    std::erase_if(transitions,
                  [&](const auto& it) { return is_fpgas(it) != is_fpgas({"", first_state}); });
  return transitions;
}

bool is_pin(const Object& object, const Registry& registry) {
  if (object.type != ObjectType::resource || object.state.empty()) return false;
  const StateDiagram* diagram = diagram_of(object, registry);
  return diagram != nullptr && diagram->name == "pin";
}

std::string short_path(const State& state, ObjectId id) {
  const Object* object = state.find(id);
  const Object* parent = object == nullptr ? nullptr : state.find(object->parent);
  if (parent == nullptr || parent->type == ObjectType::machine) return state.name(id);
  return parent->name + '/' + object->name;
}

}  // namespace fabscope
