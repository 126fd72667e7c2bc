#pragma once

#include "core/rules/checker.h"
#include "replay/files.h"
#include "replay/store/capture_file.h"
#include "replay/store/digest.h"
#include "replay/store/side_thread.h"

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
  void on_finding(const Finding& finding) override { open_.findings.push_back(finding); }
  void on_choice(const Choice& choice) override { open_.batch.add(choice); }

  /// Commits what has been observed so far, with the metadata as it is now. Given the state after
  /// the latest event, it also stores a snapshot when one is due.
  void flush(const State* state = nullptr);
  /// Marks the capture complete, and puts it in the place of any file that it replaces.
  void finish(std::string verdict);

  [[nodiscard]] const EventDigest& digest() const { return digest_; }

  Metadata metadata;

 private:
  void close_instalment(const State* state);

  CaptureFile file_;
  Instalment open_;
  Instalment closed_;
  EventDigest digest_;
  /// The first batches are small, so that even a short capture has something to give when cut.
  std::size_t batch_limit_ = 64;
  std::uint64_t next_snapshot_ = 0;
  SideThread storer_;  ///< It uses the members above, and so goes first.
};

}  // namespace fabscope
