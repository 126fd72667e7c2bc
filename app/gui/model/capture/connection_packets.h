#pragma once

#include "app/gui/model/capture/history.h"
#include "replay/survey/survey.h"

namespace fabscope::gui {

/// The packets of one imported connection: those of the history, and some before and after it.
/// Among many connections the history has only a few, and would take a resend for the first try.
class ConnectionPackets {
 public:
  /// `row` is in the survey's table. It borrows from the history.
  ConnectionPackets(const Survey& survey, std::size_t row, const History& history, Source& source,
                    Layouts layouts);

  [[nodiscard]] std::span<const Transit> transits() const { return traffic_.between_nodes(); }

 private:
  std::vector<EventPtr> far_events_;
  Traffic traffic_;
};

}  // namespace fabscope::gui
