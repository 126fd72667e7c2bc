#pragma once

#include "app/gui/model/capture/source.h"
#include "app/gui/model/incremental_job.h"
#include "core/scenario/registry.h"
#include "replay/survey/packet_timing.h"

namespace fabscope::gui {

/// An event as text.
struct Row {
  Seq seq = Seq::none;
  Time time{};
  Kind kind = Kind::object;
  std::string_view action;
  std::string thread;
  std::string object;
  std::string headline;
};

/// The events that the filter lets through, at a quarter of a byte for each event of the capture.
class Listing {
 public:
  Listing(Source& source, Layouts layouts, Filter filter = {},
          std::shared_ptr<const Survey> survey = nullptr)
      : source_(&source),
        layouts_(layouts),
        signature_(index_signature(layouts)),
        filter_(std::move(filter)),
        timing_(filter_.needs_timing() ? std::move(survey) : nullptr) {}

  [[nodiscard]] const Filter& filter() const { return filter_; }
  [[nodiscard]] bool is_searching() const {
    return !filter_.empty() && !stopped_ && !awaits_survey() && searched() < source_->last();
  }
  /// The filter names a field that only a survey knows, so it lists nothing.
  [[nodiscard]] bool awaits_survey() const { return !timing_.is_known() && filter_.needs_timing(); }
  [[nodiscard]] Seq searched() const { return filter_.empty() ? source_->last() : searched_; }
  /// Goes on for a few milliseconds, or passes over a batch that its index rules out.
  void search();
  /// Keeps the rows found so far.
  void stop() { stopped_ = true; }

  [[nodiscard]] std::uint64_t row_count() const { return rows_before(never); }
  [[nodiscard]] std::uint64_t rows_before(Seq seq) const;
  [[nodiscard]] Seq seq_of(std::uint64_t row) const;
  /// The first listed event from `first` to `last`, if there is one.
  [[nodiscard]] Seq first_in(Seq first, Seq last) const;
  [[nodiscard]] bool has(Seq seq) const { return rows_before(seq + 1) != rows_before(seq); }
  /// Null without a filter.
  [[nodiscard]] std::shared_ptr<const EventSet> as_set() const;

  /// Of any event. Null if it is not at hand, and there is no time left to read it. `near` is a
  /// state that may know its objects, which saves folding to it.
  [[nodiscard]] const Row* describe(Seq seq, const State& near, Deadline deadline = {});
  /// A state that can name the event's objects: `near`, or one that lasts until the next call.
  [[nodiscard]] const State& state_for(const Event& event, const State& near);
  const State& state_for(const Event&, const State&&) = delete;

 private:
  /// A bit for each of 64 events.
  struct Word {
    std::uint64_t bits = 0;
    std::uint64_t rows_before = 0;
  };

  Source* source_;
  Layouts layouts_;
  IndexSignature signature_;
  Filter filter_;
  PacketTiming timing_;
  Seq searched_ = Seq::none;
  State state_;              ///< It stays behind until something may match.
  std::vector<Word> words_;  ///< Up to the last match.
  std::uint64_t match_count_ = 0;
  bool stopped_ = false;
  State row_state_;
  std::map<Seq, Row> rows_;
};

}  // namespace fabscope::gui
