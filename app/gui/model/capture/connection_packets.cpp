#include "app/gui/model/capture/connection_packets.h"

namespace fabscope::gui {

ConnectionPackets::ConnectionPackets(const Survey& survey, std::size_t row, const History& history,
                                     Source& source, Layouts layouts)
    : traffic_(layouts) {
  constexpr std::size_t reach = 24;
  const auto add_far = [&](std::span<const Seq> packets) {
    for (const Seq seq : packets)
      if (const EventPtr event = source.event_at(seq))
        traffic_.accept(*far_events_.emplace_back(event), history.state());
  };
  add_far(survey.packets_before(row, history.first(), reach));
  for (const Event* event : history.events())
    if (event->action == Action::observed && survey.connections.row_of(event->object) == row)
      traffic_.accept(*event, history.state());
  add_far(survey.packets_after(row, history.state().seq(), reach));
}

}  // namespace fabscope::gui
