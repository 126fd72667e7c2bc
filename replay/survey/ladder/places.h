#pragma once

#include "core/scenario/registry.h"

namespace fabscope {

/// The object itself or its nearest ancestor of that type, if there is one.
[[nodiscard]] ObjectId enclosing(const State& state, ObjectId id, ObjectType type);

/// The node on which it runs, which for a queue pair need not be its parent's.
[[nodiscard]] ObjectId node_of(const State& state, ObjectId id);

/// The diagram that its transport declares for it, or null.
[[nodiscard]] const StateDiagram* diagram_of(const Object& object, const Registry& registry);

/// Those of the diagram that apply to an object which began in that state.
[[nodiscard]] std::vector<StateDiagram::Transition> transitions_from(const StateDiagram& diagram,
                                                                     std::string_view first_state);

/// Whether it holds a range of memory in place.
[[nodiscard]] bool is_pin(const Object& object, const Registry& registry);

/// The last two names of its path, which mostly tell it from its namesakes.
[[nodiscard]] std::string short_path(const State& state, ObjectId id);

}  // namespace fabscope
