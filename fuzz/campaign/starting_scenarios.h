#pragma once

#include "fuzz/campaign/campaign.h"

namespace fabscope {

/// Adds an input like each of these scenarios to the corpus of each of the campaign's targets.
/// Throws InputError, and then adds none.
void add_starting_scenarios(const Registry& registry, const CampaignOptions& options,
                            std::span<const std::string> scenarios);

}  // namespace fabscope
