#pragma once

#include "app/gui/model/document.h"

namespace fabscope::gui {

/// A stretch of time, folded into columns. It costs columns and batches, not events: a batch that
/// is narrow counts by its summary, a wider one by a sample, and only a few are read in full.
class TimelineColumns {
 public:
  struct Column {
    std::uint32_t kinds = 0;  ///< A bit for each Kind.
    Seq first = Seq::none;
    bool has_selected = false;  ///< Known only where the events were read in full.
    Seq bookmark = Seq::none;
    std::uint64_t finding_count = 0;
    Seq finding = Seq::none;  ///< The first of the worst.
    Severity severity = Severity::note;
  };

  /// An event's number stands in for its time, as in a run that takes none.
  bool goes_by_order = false;

  /// Returns true if a later call can make it more exact.
  bool update(Document& document, Time start, Time end, std::size_t count, Deadline deadline);

  /// The first stands for all before the stretch, and the last for all after it.
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }
  [[nodiscard]] Time time_of(const Event& event) const {
    return goes_by_order ? Time(raw(event.seq)) : event.time;
  }
  [[nodiscard]] bool is_exact() const { return is_exact_; }

 private:
  [[nodiscard]] std::size_t place_of(Time time) const;
  [[nodiscard]] Source::Summary on_axis(Source::Summary summary) const;
  /// If the filter lists any of those events.
  void add(const Listing& listing, const Source::Summary& summary);
  void add_marks(Document& document, const Source::Summary& batch,
                 const std::function<Time(Seq)>& when);
  /// Returns false if that has to wait for another frame.
  bool add_in_detail(Document& document, const Source::Summary& batch, Deadline deadline);

  std::tuple<Time, Time, std::size_t, Seq, std::size_t, std::size_t, ObjectId> key_;
  bool went_by_order_ = false;
  std::uint64_t generation_ = 0;
  Time start_{};
  Time end_{};
  bool is_exact_ = false;
  bool is_rough_ = false;
  std::vector<Column> columns_;
  std::map<Seq, std::vector<Source::Summary>> samples_;  ///< Each batch in small groups.
};

/// The earliest and latest time of the capture.
[[nodiscard]] std::pair<Time, Time> time_extent(const Source& source);

/// The first event at or after the time, or else the last.
[[nodiscard]] Seq event_at_time(Source& source, Time time);

}  // namespace fabscope::gui
