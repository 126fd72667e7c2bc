#pragma once

#include <functional>

#include "fuzz/triage.h"

namespace fabscope {

struct CampaignOptions {
  std::vector<std::string> targets;  ///< Or scenarios. None means every target.
  std::filesystem::path folder;
  std::chrono::seconds time{60};  ///< For all targets together.
  unsigned jobs = 1;
  std::optional<std::uint32_t> seed;
  std::vector<std::string> defects;
};

struct TargetReport {
  std::string target;
  std::uint64_t run_count = 0;
  std::uint64_t edge_count = 0;  ///< Of the instrumented code, as libFuzzer counts coverage.
  Time time{};
  std::optional<KeptFailure> failure;
};

struct CampaignHooks {
  std::function<void(std::string_view target, Time share)> on_start;
  std::function<void(const TargetReport&)> on_end;
  std::function<bool()> interrupted;
};

/// Fuzzes in the sanitized worker that lies beside this program. Each target keeps its corpus under
/// the folder, goes on from it next time, and stops at its first failure. Throws InputError.
void run_campaign(const Registry& registry, const CampaignOptions& options,
                  const CampaignHooks& hooks);

}  // namespace fabscope
