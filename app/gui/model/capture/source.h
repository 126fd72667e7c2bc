#pragma once

#include "replay/store/capture_reader.h"
#include "replay/survey/seq_arithmetic.h"

namespace fabscope::gui {

/// It keeps the event's text and bytes alive.
using EventPtr = std::shared_ptr<const Event>;

inline constexpr std::size_t max_listed_findings = 500'000;
/// By event, and the worst first.
[[nodiscard]] bool is_listed_before(const Finding& one, const Finding& other);

/// The events behind the window, read from a capture at any place, in bounded memory.
class Source : Immovable {
 public:
  using Summary = CaptureReader::Summary;

  /// Throws InputError.
  explicit Source(const std::filesystem::path& capture);

  [[nodiscard]] const std::filesystem::path& path() const { return reader_.path(); }
  [[nodiscard]] const Metadata& metadata() const { return reader_.metadata(); }
  [[nodiscard]] Seq last() const { return Seq{reader_.event_count()}; }
  [[nodiscard]] std::span<const Summary> summaries() const { return reader_.summaries(); }
  /// Null past the end.
  [[nodiscard]] const Summary* summary_at(Seq seq) const;
  /// False if it is damaged, cut short or unfinished, as far as it has been read.
  [[nodiscard]] bool is_whole() const {
    return reader_.condition() == CaptureReader::Condition::whole;
  }
  /// What the user should know about the file, or nothing.
  [[nodiscard]] std::string warning() const;

  /// Takes in what a writer has committed since.
  void refresh();
  /// The same if the file is unfinished and has changed, which it returns.
  bool poll();

  /// Those loaded so far on events from `from` to `to`, by event and the worst first.
  [[nodiscard]] std::span<const Finding> findings(Seq from = Seq::none, Seq to = never) const;
  /// The worst of those, or null.
  [[nodiscard]] const Finding* finding_at(Seq seq) const;
  [[nodiscard]] bool has_all_findings() const { return has_all_findings_; }
  void load_more_findings();
  /// Shows these, which are in order, instead of the stored ones until the file grows.
  void replace_findings(std::vector<Finding> findings);
  /// It changes when the findings do.
  [[nodiscard]] std::uint64_t findings_version() const { return findings_version_; }

  /// False only if the batch's index shows that the filter matches none of its events.
  [[nodiscard]] bool may_match(const Summary& batch, const Filter& filter,
                               IndexSignature signature) const {
    return reader_.may_match(batch, filter, signature);
  }
  /// Null past the end.
  [[nodiscard]] std::shared_ptr<const Batch> batch_at(Seq seq);
  [[nodiscard]] EventPtr event_at(Seq seq);
  /// The events from this one to the end of its batch. They last until the next read.
  [[nodiscard]] std::span<const Event> events_from(Seq seq);
  /// Brings any state of this source to the event, from where it is if that is near.
  void fold_to(State& state, Seq seq);

 private:
  struct Cached {
    std::shared_ptr<const Batch> batch;
    std::size_t size = 0;
    std::uint64_t last_use = 0;
  };

  void make_room();

  CaptureReader reader_;
  std::pair<std::filesystem::file_time_type, std::uintmax_t> stamp_;
  std::map<Seq, Cached> cache_;  ///< By the last event of each.
  std::size_t cache_size_ = 0;
  std::uint64_t use_count_ = 0;
  std::vector<Finding> findings_;
  std::optional<std::vector<Finding>> stored_findings_;  ///< While others take their place.
  std::uint64_t findings_version_ = 0;
  std::uint64_t findings_place_ = 0;
  bool has_all_findings_ = false;
};

}  // namespace fabscope::gui
