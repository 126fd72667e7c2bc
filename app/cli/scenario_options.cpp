#include "app/cli/scenario_options.h"

namespace fabscope::cli {

void ScenarioOptions::declare(Command& command) {
  command.number("--seed", seed, "Chooses the schedule and random faults (default 1)");
  command.takes("--set NAME=VALUE", settings, "Set a parameter of the scenario");
  command.takes("--defect NAME", defects, "Switch on a known bug").offers_listed("defects");
}

void ScenarioOptions::apply(RunConfig& config) const {
  config.seed = seed;
  config.defects = defects;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == setting.size())
      throw InputError("--set takes NAME=VALUE, not '{}'", setting);
    config.settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
}

}  // namespace fabscope::cli
