#pragma once

// What the commands that run a campaign share.

#include "app/cli/report/fuzzing/module_report.h"

namespace fabscope::cli {

/// `--time`, `--jobs`, `--seed` and `--stop-at-first`.
void declare_search_options(Command& command, CampaignOptions& options, std::string time_summary);

/// Makes the folder if one of the outputs is to be in it. None may be its database.
void make_room_for(std::span<const std::string> outputs, const CampaignFolder& folder);

/// Shows its progress, and ends early if the user interrupts it.
[[nodiscard]] CampaignReport run_with_status(const Registry& registry,
                                             const CampaignOptions& options);
/// The same for the registry's module, of which `report` is told. Its name may be empty.
void search_module(const Registry& registry, CampaignOptions options, std::string name,
                   ModuleReport& report);

/// Writes the JUnit report, after all campaigns. They can be resumed if the user named their
/// folder.
[[nodiscard]] Exit finish_campaigns(const Results& results, bool can_resume);

}  // namespace fabscope::cli
