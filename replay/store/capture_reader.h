#pragma once

#include "core/rules/judge.h"
#include "replay/io/output_file.h"
#include "replay/io/side_thread.h"
#include "replay/store/batch.h"
#include "replay/store/field_index.h"
#include "replay/store/metadata.h"
#include "replay/store/sqlite.h"
#include "replay/store/table_checksums.h"

namespace fabscope {

/// Reads a capture, which may be anyone's, a batch at a time. Where it meets damage, the capture
/// ends there, and `condition` says why.
class CaptureReader {
 public:
  enum class Condition : std::uint8_t {
    whole,
    incomplete,  ///< Its writer has not finished, or the file was cut short: a true prefix of the
                 ///< run.
    damaged,     ///< Some events, the metadata or the findings are there, but wrong.
  };

  /// What is known of a batch without reading it.
  struct Summary {
    Seq first = Seq::none;
    Seq last = Seq::none;
    Time start{};
    Time end{};
    std::uint32_t kinds = 0;  ///< A bit for each Kind.
  };

  /// Throws InputError unless the file is a capture that this version can read.
  explicit CaptureReader(std::filesystem::path path);

  /// Takes in what a writer has committed since.
  void refresh();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  [[nodiscard]] std::uint64_t event_count() const {
    return summaries_.empty() ? 0 : raw(summaries_.back().last);
  }
  [[nodiscard]] std::span<const Summary> summaries() const { return summaries_; }
  [[nodiscard]] Condition condition() const;
  /// False if it was written before checksums covered the metadata and findings.
  [[nodiscard]] bool has_table_checksums() const { return has_table_checksums_; }
  /// A sentence on what is wrong with the capture, or nothing.
  [[nodiscard]] std::string warning() const;

  /// Throws InputError with that sentence if not one event can be read.
  void require_events() const;
  /// The same, unless that is only because its recording has not got so far.
  void require_sound_start() const;

  /// The batch that holds the event; null past the end.
  [[nodiscard]] std::shared_ptr<const Batch> batch_at(Seq seq);
  /// The same for one who goes on to the next batches, which a second thread decodes meanwhile.
  [[nodiscard]] std::shared_ptr<const Batch> batch_in_turn(Seq seq);
  /// Every event that can be read, in order.
  void read(EventSink& sink);
  void for_each_event(const std::invocable<const Event&> auto& visit) {
    ahead_.finish();
    ahead_seq_ = Seq::none;
    for (auto batch = batch_in_turn(Seq{1}); batch; batch = batch_in_turn(batch->next_seq()))
      for (const Event& event : batch->events()) visit(event);
  }
  /// The state after the event.
  [[nodiscard]] State state_at(Seq seq);
  /// Brings an earlier state of this capture there, by way of a snapshot if that is shorter.
  void advance(State& state, Seq seq);
  /// False only if the batch's index shows that the filter matches none of its events.
  [[nodiscard]] bool may_match(const Summary& batch, const Filter& filter,
                               IndexSignature signature) const;
  /// As they were recorded, in the order of their events.
  [[nodiscard]] std::vector<Finding> findings() const;
  /// Up to `count` more of them in the order of recording. `place` starts at 0, and is advanced.
  [[nodiscard]] std::vector<Finding> findings_after(std::uint64_t& place, std::size_t count) const;
  /// The latest stored state at or before the event, or else the empty one.
  [[nodiscard]] State snapshot_before(Seq seq) const;

 private:
  struct Ahead {
    Seq first = Seq::none;
    std::shared_ptr<const Batch> batch;  ///< Once it is decoded. Null if that fails.
  };

  void require_known_format() const;
  void read_index();
  void check_tables(const Metadata::Rows& rows);
  [[nodiscard]] Database open_database();
  /// Drops those before it. Null unless it was decoded ahead.
  [[nodiscard]] std::shared_ptr<const Batch> take_ahead(Seq first);
  /// Reads its row, and gives the rest of the work. Both throw std::runtime_error.
  [[nodiscard]] std::function<std::shared_ptr<const Batch>()> fetch(const Summary& summary) const;

  std::filesystem::path path_;
  std::shared_ptr<TemporaryFolder> copy_;  ///< Of a capture that cannot be recovered in place.
  Database database_;
  Metadata metadata_;
  std::vector<Summary> summaries_;
  /// A replay reads each batch twice: for its choices, and a little later for its events.
  std::array<std::shared_ptr<const Batch>, 2> latest_batches_;
  bool cut_short_ = false;
  std::string damage_;        ///< Why the events end early.
  std::string table_damage_;  ///< What is wrong beside them.
  bool has_table_checksums_ = false;
  TableChecksums checksums_;  ///< Of the rows read so far.
  std::uint64_t last_summed_finding_ = 0;
  Seq ahead_seq_ = Seq::none;  ///< Of the latest that the decoder was given.
  InFlight<Ahead> ahead_{3};
};

}  // namespace fabscope
