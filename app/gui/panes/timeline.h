#pragma once

#include "app/gui/kit/time_axis.h"
#include "app/gui/model/shown/timeline_columns.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The whole run against time, with a lane for each family of events and one for the findings.
class Timeline {
 public:
  void draw(const PaneContext& context, Box box);
  /// One of those that zoom, pan and fit.
  void perform(Command command, const Event& current);

 private:
  void place_axis(const PaneContext& context);
  void draw_tools(Box box);
  void draw_lane(const Box& row, Colour colour,
                 const std::function<bool(const TimelineColumns::Column&)>& is_busy) const;
  void draw_marks(const PaneContext& context, const Box& row) const;
  void draw_beyond(const PaneContext& context, Box& row, bool is_before) const;
  [[nodiscard]] Seq event_near(const Box& box, float x) const;

  TimeAxis axis_;
  TimelineColumns columns_;
  bool prefers_order_ = false;
};

}  // namespace fabscope::gui
