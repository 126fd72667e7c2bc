#include "replay/survey/ladder/transit_text.h"

#include <fmt/core.h>

#include "core/trace/describe.h"
#include "replay/survey/units.h"

namespace fabscope {
namespace {

std::string label_of_packet(const SequenceMark& mark) {
  if (mark.role == SequenceMark::Role::ack) return fmt::format("ACK {}", mark.number);
  if (mark.role == SequenceMark::Role::nak)
    return fmt::format("NAK {}: {}", mark.number, mark.what);
  return fmt::format("PSN {}: {}{}", mark.number, mark.what,
                     mark.payload_size == 0 ? "" : ", " + short_size(mark.payload_size));
}

std::string label_of_gap(const SequenceMark& first, std::uint32_t count) {
  const std::string last = count == 1 ? "" : fmt::format(" to {}", first.plus(count - 1));
  return fmt::format("PSN {}{}: not in the capture", first.number, last);
}

}  // namespace

std::string label_of(const Transit& transit, const State& state, Layouts layouts) {
  const Event& event = *transit.event;
  if (is_dma(event))
    return fmt::format("DMA {} {} at {:#x}", event.action == Action::dma_read ? "reads" : "writes",
                       short_size(event.as<DmaAccess>().size), *event.as<DmaAccess>().address);
  if (event.kind() != Kind::message) return std::string(event.name);
  if (transit.mark && transit.unseen_count != 0)
    return label_of_gap(*transit.mark, transit.unseen_count);
  if (transit.mark) return label_of_packet(*transit.mark);
  // Without its own values, the headline has only what the bytes say.
  Event bare = event;
  if (!event.layout.empty()) bare.shape = {};
  if (event.name == "packet" || event.name == "nodemsg" || event.name == "logged") bare.name = {};
  const std::string label = headline(bare, state, layouts);
  const bool starts_with_field = label.find('=') < label.find(' ') && event.name != "packet";
  return label.empty() || starts_with_field ? fmt::format("{} {}", event.name, label) : label;
}

TransitRemark remark_on(const Transit& transit, Seq seq) {
  if (transit.unseen_count != 0) return {"missing", Hue::red};
  if (transit.is_in_flight_at(seq))
    return transit.corrupted <= seq ? TransitRemark{"corrupted", Hue::red}
                                    : TransitRemark{"in flight", Hue::teal};
  if (transit.fate == Transit::Fate::dropped) return {"dropped", Hue::red};
  if (transit.missed != never) return {"never arrived", Hue::red};
  if (transit.corrupted != never) return {"corrupted", Hue::red};
  if (transit.resent) return {"sent again", Hue::amber};
  if (transit.discarded != never) return {"discarded", Hue::amber};
  return {};
}

}  // namespace fabscope
