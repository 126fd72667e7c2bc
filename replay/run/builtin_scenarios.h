#pragma once

#include <span>
#include <string_view>

namespace fabscope {

struct BuiltinScenario {
  std::string_view name;
  std::string_view text;
};

/// The files of captures/scenarios, as they were at build time.
[[nodiscard]] std::span<const BuiltinScenario> builtin_scenarios();

}  // namespace fabscope
