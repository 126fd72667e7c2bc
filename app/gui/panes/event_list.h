#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The events that the filter lets through, with the current one kept in sight.
class EventList {
 public:
  /// `divergence` is marked, if there is one.
  void draw(const PaneContext& context, Box box, Seq divergence);

 private:
  RowList rows_;
};

}  // namespace fabscope::gui
