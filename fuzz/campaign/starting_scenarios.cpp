#include "fuzz/campaign/starting_scenarios.h"

#include "fuzz/campaign/worker_command.h"
#include "replay/run/record.h"

namespace fabscope {

void add_starting_scenarios(const Registry& registry, const CampaignOptions& options,
                            std::span<const std::string> scenarios) {
  if (scenarios.empty()) return;
  std::map<std::string, std::vector<Bytes>> inputs;
  for (const auto& [choice, target] : choose_targets(registry, options))
    for (const std::string& scenario : scenarios)
      inputs[target->name()].push_back(target->input_like(find_scenario(scenario)));
  for (const auto& [target, own] : inputs)
    write_starting_inputs(own, CampaignFolder{options.folder}.corpus_of(target));
}

}  // namespace fabscope
