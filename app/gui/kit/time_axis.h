#pragma once

#include "app/gui/kit/widgets.h"
#include "replay/survey/time_range.h"

namespace fabscope::gui {

/// A stretch of time across a box, which can be panned and zoomed from nanoseconds to years.
class TimeAxis {
 public:
  bool counts_events = false;  ///< Each nanosecond stands for an event.

  /// Shows it all, until the user zooms or pans.
  void set_extent(Time first, Time last);
  void fit() { is_fitted_ = true; }
  [[nodiscard]] bool is_fitted() const { return is_fitted_; }
  void show(Time from, Time to);
  /// By less than 1 to see less; `anchor` stays where it is.
  void zoom(double factor, Time anchor);
  /// By shares of what is seen.
  void pan(double share);
  /// Pans to the time if it is out of sight, once for each `moment`.
  void reveal(Time time, std::uint64_t moment);

  /// Takes the box for this frame, with the wheel and drags in it. Returns true after a click that
  /// was no drag. With `measured`, a drag sets that, and only the middle button pans.
  bool interact(const char* id, const Box& box, std::optional<TimeRange>* measured = nullptr);
  /// Keeps it in step with other axes, once in a frame. Nothing stands for the whole extent.
  void share(std::optional<TimeRange>& common);
  void draw_range(const std::optional<TimeRange>& range, const Box& box) const;
  /// Ticks and their times in `ruler`, and lines across the box.
  void draw_ruler(const Box& ruler) const;

  [[nodiscard]] std::string label_of(Time time, Time resolution) const;
  [[nodiscard]] Time start() const { return start_; }
  [[nodiscard]] Time end() const { return start_ + Time(static_cast<std::int64_t>(span_)); }
  [[nodiscard]] float x_of(Time time) const;
  [[nodiscard]] Time time_at(float x) const;

 private:
  void keep_in_range();
  [[nodiscard]] std::optional<TimeRange> zoomed_range() const;

  Box box_;
  Time first_{};
  Time last_{};
  Time start_{};
  double span_ = 1;
  double drift_ = 0;  ///< Of a drag, less than a nanosecond.
  bool is_fitted_ = true;
  std::optional<std::uint64_t> moment_;
  bool was_held_ = false;
  bool has_moved_ = false;
  Time grip_{};  ///< Where a drag began.
  std::optional<TimeRange> shared_;
};

}  // namespace fabscope::gui
