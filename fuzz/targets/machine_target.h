#pragma once

// The targets whose inputs are runs of the simulated machine.

#include "core/scenario/registry.h"
#include "fuzz/targets/target.h"

namespace fabscope {

/// Its inputs are programs over the transport's operations, with faults and a schedule.
[[nodiscard]] std::unique_ptr<Target> make_machine_target(const Registry& registry,
                                                          std::string_view transport,
                                                          const FuzzTarget& target,
                                                          std::vector<std::string> defects);

/// Its inputs are the schedule and the random faults of one scenario. Throws InputError.
[[nodiscard]] std::unique_ptr<Target> make_scenario_target(const Registry& registry,
                                                           RunConfig config);

}  // namespace fabscope
