#pragma once

#include "fuzz/campaign/campaign.h"

namespace fabscope {

struct SlurmOptions {
  std::uint32_t shard_count = 0;
  std::vector<std::string> sbatch_options;  ///< For both jobs. They override the defaults.
  std::vector<std::string> report_options;  ///< For the `fuzz report` that follows the merge.
};

struct SlurmJobs {
  std::string array;
  std::string merge;
  std::filesystem::path report;  ///< Where the merge job's output goes by default.
  std::string messages;          ///< What else sbatch said.
};

/// Submits a job array of shards, and a merge that runs however they end. The nodes need this
/// program and the folder at the same paths. Throws InputError, with what sbatch said.
SlurmJobs submit_to_slurm(const Registry& registry, const CampaignOptions& campaign,
                          const SlurmOptions& options);

}  // namespace fabscope
