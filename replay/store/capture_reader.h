#pragma once

#include "core/rules/judge.h"
#include "replay/store/batch.h"
#include "replay/store/metadata.h"
#include "replay/store/sqlite.h"

namespace fabscope {

/// Reads a capture, which may be anyone's, a batch at a time. Where it meets damage, the capture
/// ends there, and `condition` says why.
class CaptureReader {
 public:
  enum class Condition : std::uint8_t {
    whole,
    incomplete,  ///< Its writer has not finished, or the file was cut short: a true prefix of the
                 ///< run.
    damaged,     ///< What should follow is there, but wrong.
  };

  /// Throws InputError unless the file is a capture that this version can read.
  explicit CaptureReader(std::filesystem::path path);

  /// Takes in what a writer has committed since.
  void refresh();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  [[nodiscard]] std::uint64_t event_count() const {
    return batch_ends_.empty() ? 0 : batch_ends_.back();
  }
  [[nodiscard]] Condition condition() const;
  /// A sentence on what is wrong with the capture, or nothing.
  [[nodiscard]] std::string warning() const;

  /// Throws InputError with that sentence if not one event can be read.
  void require_events() const;

  /// The batch that holds the event; null past the end.
  [[nodiscard]] std::shared_ptr<const Batch> batch_at(Seq seq);
  /// Every event that can be read, in order.
  void read(EventSink& sink);
  /// The state after the event.
  [[nodiscard]] State state_at(Seq seq);
  /// As they were recorded, in the order of their events.
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  void require_known_format() const;
  void read_index();
  [[nodiscard]] State snapshot_before(Seq seq) const;

  std::filesystem::path path_;
  Database database_;
  Metadata metadata_;
  std::vector<std::uint64_t> batch_ends_;  ///< The last seq of each.
  bool cut_short_ = false;
  std::string damage_;
};

}  // namespace fabscope
