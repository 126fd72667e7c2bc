#include "core/transports/roce/responder_watch.h"

#include <fmt/core.h>

#include "core/transports/roce/rules.h"

namespace fabscope::roce {

void ResponderWatch::on_request(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  if (packet.psn == asked_for_) asked_for_.reset();
  if (packet.psn != arrived_end_) return;
  const bool read = packet.info.verb == Verb::read && party_.path.mtu != 0;
  arrived_end_ =
      packet.psn + (read ? packets_for(reth::length.get(packet.reth), party_.path.mtu) : 1);
}

void ResponderWatch::on_response(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  const std::uint32_t syndrome = packet.syndrome();
  const auto fault = [&](const Rule& rule, const std::string& problem) {
    party_.report(judge_, rule, sighting.evidence, party_.device,
                  fmt::format("{} for PSN {} {}", aeth::syndrome_name(syndrome), packet.psn.value(),
                              problem));
  };
  const Psn expected = syndrome <= aeth::ack ? packet.psn + 1 : packet.psn;
  // A duplicate READ or atomic is rightly answered with its old PSN.
  const bool current = packet.info.verb == Verb::acknowledge;
  const Psn msn = packet.aeth.empty() ? msn_ : Psn(aeth::msn.get(packet.aeth));
  if (fatal_) {
    fault(rule::after_fatal, "follows a fatal NAK");
  } else if (expected - arrived_end_ > 0) {
    fault(rule::ack_unsent,
          fmt::format("is sent, but PSN {} has not arrived", arrived_end_.value()));
    return;
  } else if (current && expected - expected_ < 0) {
    fault(rule::went_backwards,
          fmt::format("is sent after PSN {} was expected", expected_.value()));
  } else if (current && msn - msn_ < 0) {
    fault(rule::went_backwards, fmt::format("has MSN {} after MSN {}", msn.value(), msn_.value()));
  } else if (syndrome == aeth::sequence_nak && asked_for_) {
    fault(rule::nak_repeated, "is sent again before that packet has arrived");
  }
  if (expected - expected_ > 0) expected_ = expected;
  if (msn - msn_ > 0) msn_ = msn;
  if (syndrome == aeth::sequence_nak) asked_for_ = packet.psn;
  if (syndrome > aeth::sequence_nak) fatal_ = true;
}

}  // namespace fabscope::roce
