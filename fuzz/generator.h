#pragma once

#include "core/scenario/scenario.h"

namespace fabscope {

/// A run in small: a scenario, and the bytes that choose its schedule and faults.
struct FuzzCase {
  Scenario scenario;
  ByteView schedule;
};

/// What the runs of a state-machine target are made from.
struct FuzzPlan {
  FuzzPlan(const Registry& registry, std::string_view transport, const FuzzTarget& target);

  std::vector<Scenario> stages;
  std::vector<const Operation*> operations;  ///< Those of the core and of the target's transports.
  Lies lies;
};

/// Reads any bytes as one of the plan's stages, continued by a program over its operations. Half of
/// the programs have only correct callers; the others excuse whoever misuses or lies. Each ends by
/// healing all faults, waiting for progress and releasing every handle.
[[nodiscard]] FuzzCase generate_case(const Registry& registry, const FuzzPlan& plan,
                                     ByteView bytes);

}  // namespace fabscope
