#pragma once

#include "fuzz/campaign/store.h"

namespace fabscope {

/// Follows a worker's log. What it reads is committed together with how far it has read, so after
/// a kill the next campaign goes on from the same line.
class Journal {
 public:
  /// Runs the input in that file again, and says whether it times out.
  using Retry = std::function<bool(const JobRecord&, const std::filesystem::path& input)>;

  /// libFuzzer times a run by the clock, so a worker that was suspended reports a timeout. That
  /// counts only if `is_slow_again`.
  Journal(CampaignFolder folder, JobRecord record, Retry is_slow_again,
          std::span<const Transport> counting = {})
      : job(std::move(record)),
        folder_(std::move(folder)),
        is_slow_again_(std::move(is_slow_again)),
        counting_(counting) {}

  /// Reads the lines that are new.
  void read_on();
  /// Reads the rest, once the worker is gone, and takes up the input that killed it, if one did.
  void read_to_end();
  /// Inside a transaction. Gives the findings whose causes are new.
  std::vector<CampaignFinding> save(CampaignStore& store);

  [[nodiscard]] const std::vector<CampaignFinding>& unsaved_findings() const { return found_; }

  JobRecord job;
  bool is_dying = false;  ///< A sanitizer has begun its report.
  bool was_interrupted = false;
  bool has_run_corpus = false;  ///< All inputs that it was started with.
  std::optional<Bytes> fatal_input;

 private:
  void read_line(std::string_view line);
  void note(Failure failure, Bytes input, std::string log);
  [[nodiscard]] std::string qualified(std::string_view signature) const;

  CampaignFolder folder_;
  Retry is_slow_again_;
  std::span<const Transport> counting_;  ///< The counts of any other are not read.
  std::vector<CampaignFinding> found_;
  std::uint64_t sampled_feature_count_ = 0;
};

/// Accounts for the rest of the log of each job whose session was killed.
void recover_jobs(CampaignStore& store, const Journal::Retry& is_slow_again);

/// Tries in the sanitized worker, with the module if there is one.
[[nodiscard]] Journal::Retry retry_in_worker(std::string module);

}  // namespace fabscope
