#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

/// The flags that vary a scenario.
struct ScenarioOptions {
  std::uint64_t seed = 1;
  std::vector<std::string> settings;
  std::vector<std::string> defects;

  void declare(Command& command);
  /// Puts them in the configuration.
  void apply(RunConfig& config) const;
};

}  // namespace fabscope::cli
