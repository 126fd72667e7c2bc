#include "core/transports/roce/unfollowed_watch.h"

#include <fmt/core.h>

#include "core/trace/text.h"
#include "core/transports/roce/rules.h"

namespace fabscope::roce {

void UnfollowedWatch::on_packet(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  Tally& tally = tallies_[service_of(packet.opcode)];
  if (tally.count++ == 0) {
    tally.evidence = sighting.evidence;
    tally.first =
        fmt::format("{} to {}", packet_text(packet), end_text(packet.destination, packet.dest_qp));
  }
  extend(tally.evidence, sighting.evidence);
}

void UnfollowedWatch::finish() {
  for (const auto& [service, tally] : std::exchange(tallies_, {})) {
    std::string_view kind = "with reserved opcodes";
    if (service == Service::rd) kind = "of the RD transport";
    if (service >= Service::reserved) kind = "with a vendor's opcodes, such as those of DC,";
    judge_.report(rule::not_followed, tally.evidence, network_,
                  fmt::format("{} {} cannot be followed; the first is {}",
                              counted(tally.count, "packet"), kind, tally.first));
  }
}

}  // namespace fabscope::roce
