#pragma once

#include "core/scenario/scenario.h"

namespace fabscope {

/// A run in small: a scenario, and the bytes that choose its schedule and faults.
struct FuzzCase {
  Scenario scenario;
  ByteView schedule;
};

/// Reads any bytes as a program over the transport's table of operations. Half of the programs have
/// only correct callers and honest devices; the others excuse whoever misuses or lies. Each ends by
/// healing all faults, waiting for progress and releasing every handle.
[[nodiscard]] FuzzCase generate_case(const Registry& registry, std::string_view transport,
                                     ByteView bytes);

}  // namespace fabscope
