#pragma once

#include <functional>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/target_report.h"

namespace fabscope {

struct CampaignOptions {
  std::vector<std::string> targets;  ///< Or scenarios. None means every target.
  std::filesystem::path folder;
  std::chrono::seconds time{60};  ///< For all targets together.
  unsigned jobs = 1;
  std::optional<std::uint32_t> seed;
  std::vector<std::string> defects;
  bool stop_at_first = false;
  /// It reads the folder's corpus, and writes only below its own folder.
  std::optional<Shard> shard;
  /// Such a failure is kept and reported, but not minimised, and the campaign goes on as if it had
  /// none.
  std::function<bool(const Failure&)> is_accepted = [](const Failure&) { return false; };
};

struct CampaignReport {
  std::vector<TargetReport> targets;
  std::size_t earlier_finding_count = 0;  ///< In the folder, but not seen this time.
  bool is_cut_short = false;
  Bytes marks;  ///< Of a module's code: what all runs in the folder have reached.
};

struct CampaignStatus {
  Time elapsed{};
  std::uint64_t run_count = 0;
  std::uint64_t edge_count = 0;  ///< The sum over the targets.
  std::size_t finding_count = 0;
  std::set<std::string> running_targets;
  bool is_filing = false;
};

struct CampaignHooks {
  std::function<void(std::string_view target, Time share)> on_start;
  /// For a new cause: once when it is found, and once when it is filed.
  std::function<void(const CampaignFinding&)> on_finding;
  /// About once a second.
  std::function<void(const CampaignStatus&)> on_status;
  std::function<bool()> interrupted;
};

/// Without repeats. Throws InputError if one is unknown, or if two would share a corpus.
[[nodiscard]] std::vector<std::pair<TargetChoice, std::unique_ptr<Target>>> choose_targets(
    const Registry& registry, const CampaignOptions& options);

/// Fuzzes in sanitized workers, going on from what the folder holds. Throws InputError.
CampaignReport run_campaign(const Registry& registry, const CampaignOptions& options,
                            const CampaignHooks& hooks);

/// Differs from that of any other session, on any machine.
[[nodiscard]] std::string new_session_name();

}  // namespace fabscope
