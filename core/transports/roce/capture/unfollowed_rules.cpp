#include "core/transports/roce/capture/unfollowed_rules.h"

#include "core/base/text.h"

namespace fabscope::roce {

namespace {

std::string_view unfollowed_kind(const Packet& packet) {
  if (UnfollowedRules::is_cut_too_short(packet)) return "cut too short to tell a NAK";
  const Service service = service_of(packet.opcode);
  if (service == Service::rd) return "of the RD transport";
  return service >= Service::reserved ? "with a vendor's opcodes, such as those of DC,"
                                      : "with reserved opcodes";
}

}  // namespace

void UnfollowedRules::on_packet(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  Tally& tally = tallies_[unfollowed_kind(packet)];
  if (tally.count++ == 0) {
    tally.evidence = seen.evidence;
    tally.first =
        fmt::format("{} to {}", packet_text(packet), end_text(packet.destination, packet.dest_qp));
  }
  extend(tally.evidence, seen.evidence);
}

void UnfollowedRules::finish() {
  for (const auto& [kind, tally] : std::exchange(tallies_, {})) {
    context_.judge.report(rule::not_followed, tally.evidence, context_.network(),
                          "{} {} cannot be followed; the first is {}",
                          counted(tally.count, "packet"), kind, tally.first);
  }
}

}  // namespace fabscope::roce
