#pragma once

// How hosted commands show in a scenario and in its trace.

#include "core/rules/verdict.h"
#include "core/scenario/scenario.h"

namespace fabscope {

/// The state of the process of a command that has ended with that exit status.
[[nodiscard]] std::string command_state(std::uint64_t status);

/// Whether it has a process without threads, which is the place of a hosted command.
[[nodiscard]] bool hosts_programs(const Scenario& scenario);

/// A failure for each hosted command that the trace shows to have exited with another status than
/// 0.
[[nodiscard]] std::vector<Unmet> failed_commands(const State& state);

}  // namespace fabscope
