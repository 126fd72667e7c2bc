#pragma once

#include "core/rules/checker.h"
#include "replay/io/files.h"
#include "replay/io/side_thread.h"
#include "replay/store/capture_file.h"
#include "replay/store/digest.h"

namespace fabscope {

/// Records a trace, committing batch by batch, so that a writer that is killed leaves a readable
/// capture that says it is incomplete. A full batch is packed and stored on a second thread.
class CaptureWriter final : public TraceObserver {
 public:
  /// Given the registry's layouts, it indexes the fields for filters. Throws InputError, as does
  /// every later write that fails.
  CaptureWriter(const std::filesystem::path& path, Overwrite overwrite, Metadata initial,
                Layouts layouts = {});

  void on_event(const Event& event, const State& state) override;
  void on_finding(const Finding& finding) override;
  void on_choice(const Choice& choice) override { open_->batch.add(choice); }

  /// Commits what has been observed so far, with the metadata as it is now. Given the state after
  /// the latest event, it also stores a snapshot when one is due.
  void flush(const State* state = nullptr);
  /// Marks the capture complete, and puts it in the place of any file that it replaces.
  void finish(const Verdict& verdict);
  /// What `finish` stores as `Metadata::verdict`.
  [[nodiscard]] std::string verdict_text(const Verdict& verdict) const;

  [[nodiscard]] const EventDigest& digest() const { return digest_; }

  Metadata metadata;

 private:
  static constexpr std::uint64_t snapshot_interval = 65'536;

  void close_chunk(const State* state);
  /// Empties the open chunk, which has been stored.
  void reopen();

  CaptureFile file_;
  std::unique_ptr<CaptureChunk> open_ = std::make_unique<CaptureChunk>();
  EventDigest digest_;
  std::set<std::string> fired_rules_;
  std::vector<EventDigest::Form> forms_;  ///< Of each type in the open batch.
  /// The first batches are small, so that even a short capture has something to give when cut.
  std::size_t batch_limit_ = 64;
  std::uint64_t next_snapshot_ = snapshot_interval;
  InFlight<CaptureChunk> storing_{3};  ///< It uses the members above, and so goes first.
};

}  // namespace fabscope
