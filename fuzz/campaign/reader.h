#pragma once

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/records.h"
#include "replay/store/sqlite.h"

namespace fabscope {

struct TargetSummary {
  std::string name;
  std::string argument;  ///< For `make_target`.
  FuzzProgress progress;
  std::uint64_t input_count = 0;  ///< In its corpus.
};

/// Reads a campaign's folder, also while campaigns run in it: each call gives the present state.
/// Of a folder without a database it gives the corpus and the findings. All throw InputError.
class CampaignReader {
 public:
  static constexpr std::uint64_t application_id = 0x4661'6246;  // "FabF"
  static constexpr std::uint64_t format_version = 1;

  explicit CampaignReader(const std::filesystem::path& folder);

  [[nodiscard]] const CampaignFolder& folder() const { return folder_; }
  [[nodiscard]] bool has_database() const;
  [[nodiscard]] bool is_running() const;

  /// By name.
  [[nodiscard]] std::vector<TargetSummary> targets() const;
  /// In the order in which they were found.
  [[nodiscard]] std::vector<CampaignFinding> findings() const;
  /// The target's totals over all its jobs, each time that its coverage grew or a job ended.
  [[nodiscard]] std::vector<CoverageSample> curve(const std::string& target) const;

  [[nodiscard]] std::vector<JobRecord> jobs() const;
  /// Of each job on its own, by time.
  [[nodiscard]] std::vector<CoverageSample> samples(const std::string& target) const;
  /// Of each session that had a module.
  [[nodiscard]] std::vector<ModuleMarks> module_marks() const;
  /// Those of all sessions with the module of that hash.
  [[nodiscard]] Bytes marks_of(std::string_view module) const;

 private:
  void each_row(std::string_view sql, const std::function<void(const Query&)>& visit,
                std::optional<std::string_view> parameter = {}) const;

  CampaignFolder folder_;
  mutable std::optional<Database> database_;  ///< Opened once it is there.
};

/// Sets each mark that `more` has set.
void add_marks(Bytes& marks, ByteView more);

/// A finding for each `expect reached` that none of the jobs met: a clean search must not be an
/// empty one.
[[nodiscard]] std::vector<CampaignFinding> unreached_in(std::span<const JobRecord> jobs,
                                                        const Registry& registry);

/// What the files in `findings/` tell by themselves, one for each cause.
[[nodiscard]] std::vector<CampaignFinding> findings_in_files(const CampaignFolder& folder);

}  // namespace fabscope
