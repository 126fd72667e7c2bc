#include "replay/run/builtin_scenarios.h"

#include <array>

namespace fabscope {

std::span<const BuiltinScenario> builtin_scenarios() {
  static constexpr auto scenarios = std::to_array<BuiltinScenario>({
#include "replay/builtin_scenarios.inc"
  });
  return scenarios;
}

}  // namespace fabscope
