#pragma once

#include "core/scenario/registry.h"
#include "fuzz/campaign/folder.h"

namespace fabscope {

struct MergeReport {
  std::size_t folder_count = 0;
  std::size_t new_input_count = 0;
  std::size_t finding_count = 0;  ///< That the folder has now.
  std::vector<std::string> warnings;
  std::vector<std::string> left_out;  ///< Its own missing shards, and damaged databases.
};

/// Adds to a campaign what its shards hold, and what the other campaigns and their shards do. Those
/// are only read. The result depends neither on their order nor on earlier merges of them.
MergeReport merge_campaigns(const Registry& registry, const CampaignFolder& into,
                            std::span<const std::string> others);

/// The shards with work that the folder's own database lacks.
[[nodiscard]] std::size_t unmerged_shard_count(const CampaignFolder& folder);

}  // namespace fabscope
