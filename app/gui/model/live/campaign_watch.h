#pragma once

#include <future>

#include "app/gui/model/capture/judgement.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/reader.h"
#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope::gui {

/// A campaign's folder as it was at one moment.
struct CampaignSight {
  bool is_running = false;
  std::vector<TargetSummary> targets;
  std::vector<std::vector<CoverageSample>> curves;  ///< One for each target.
  /// Those that are filed or about to be, and after them one for each goal that was not reached.
  std::vector<CampaignFinding> findings;
  std::size_t unreached_count = 0;
  std::vector<std::string> defects;  ///< Of its latest job.
  Verdict verdict;                   ///< As `fuzz report` gives it.
  bool has_module = false;
  Bytes marks;  ///< Where the code of the loaded module has run.
  std::string error;
};

/// Watches a campaign's folder, whoever runs in it, and can run `fabscope fuzz` there.
class CampaignWatch : Immovable {
 public:
  CampaignWatch(std::filesystem::path folder, const Registry& registry)
      : folder_(std::move(folder)), registry_(registry) {}
  /// Gives a campaign of its own a few seconds to file what it has found.
  ~CampaignWatch() override;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const CampaignSight& sight() const { return sight_; }
  /// Whether the campaign that it started is running.
  [[nodiscard]] bool runs() const { return child_ != nullptr; }
  [[nodiscard]] std::optional<Progress> progress() const;
  /// Why that campaign could not go on, or nothing.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// The folder's, and inconclusive if its own campaign left out some of what it was asked.
  [[nodiscard]] StatedVerdict verdict() const;

  /// With the module that is loaded, if any. Throws InputError.
  void start(const Registry& registry, const CampaignOptions& options);
  void stop();
  /// Reads the folder on another thread about once a second. Returns true if there is news, for
  /// which it waits until the deadline.
  bool poll(Deadline deadline);

 private:
  void reap();

  std::filesystem::path folder_;
  const Registry& registry_;
  CampaignSight sight_;
  std::future<CampaignSight> reading_;
  Clock::time_point next_reading_;
  TemporaryFolder scratch_;
  std::unique_ptr<Child> child_;
  Clock::time_point started_;
  std::chrono::seconds time_{};
  bool stopping_ = false;
  std::string failure_;
  std::vector<std::string> asked_targets_;
  int status_ = 0;  ///< With which its own campaign ended.
};

}  // namespace fabscope::gui
