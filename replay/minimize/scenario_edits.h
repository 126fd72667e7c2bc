#pragma once

// The ways in which a scenario can be made smaller.

#include "core/scenario/scenario.h"

namespace fabscope {

using ScenarioEdit = std::function<void(Scenario&)>;

/// Each applies to a copy of this scenario. Those that remove most come first.
[[nodiscard]] std::vector<ScenarioEdit> shrinking_edits(const Scenario& scenario,
                                                        const Registry& registry);

/// Removes what an edit has left without meaning, such as the uses of a handle that nothing makes.
void prune(Scenario& scenario);

/// Numbers the names that end in a number afresh, from 1 for each stem. Gives the old and new ones.
std::vector<std::pair<std::string, std::string>> renumber(Scenario& scenario);

/// Whether a thread or callback calls any operation but the core's.
[[nodiscard]] bool uses_a_transport(const Scenario& scenario);

/// The statements in its threads and callbacks. Those in a `repeat` count once.
[[nodiscard]] std::size_t operation_count(const Scenario& scenario);

/// The line on which the scenario declares a user's driver, if it does.
[[nodiscard]] std::optional<std::size_t> module_line(const Scenario& scenario);

}  // namespace fabscope
