#pragma once

#include "core/rules/checker.h"
#include "replay/files.h"
#include "replay/store/batch.h"
#include "replay/store/digest.h"
#include "replay/store/field_index.h"
#include "replay/store/metadata.h"
#include "replay/store/sqlite.h"

namespace fabscope {

/// Records a trace, committing batch by batch, so that a writer that is killed leaves a readable
/// capture that says it is incomplete.
class CaptureWriter final : public TraceObserver {
 public:
  /// Given the registry's layouts, it indexes the fields for filters. Throws InputError, as does
  /// every later write that fails.
  CaptureWriter(const std::filesystem::path& path, Overwrite overwrite, Metadata initial,
                Layouts layouts = {});

  void on_event(const Event& event, const State& state) override;
  void on_finding(const Finding& finding) override { findings_.push_back(finding); }
  void on_choice(const Choice& choice) override { batch_.add(choice); }

  /// Commits what has been observed so far, with the metadata as it is now. Given the state after
  /// the latest event, it also stores a snapshot when one is due.
  void flush(const State* state = nullptr);
  /// Marks the capture complete, and puts it in the place of any file that it replaces.
  void finish(std::string verdict);

  [[nodiscard]] const EventDigest& digest() const { return digest_; }

  Metadata metadata;

 private:
  [[nodiscard]] Bytes empty_capture();
  void store_metadata(const Database& database);
  void insert_batch(Database& database);

  Metadata::Rows stored_rows_;
  OutputFile file_;
  std::optional<Database> database_;
  BatchBuilder batch_;
  EventDigest digest_;
  std::vector<Finding> findings_;
  Layouts layouts_;
  std::optional<FieldIndexBuilder> index_;  ///< From the first batch of full size on.
  /// The first batches are small, so that even a short capture has something to give when cut.
  std::size_t batch_limit_ = 64;
  std::uint32_t batch_kinds_ = 0;
  Time batch_start_{};
  Time batch_end_{};
  std::uint64_t snapshot_at_ = 0;
};

}  // namespace fabscope
