#include "core/transports/roce/rules/responder_rules.h"

#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

void ResponderRules::on_request(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  if (packet.psn == asked_for_) asked_for_.reset();
  if (packet.psn - arrived_end_ > 0) return;
  Psn end = packet.psn + 1;
  if (packet.info.verb == Verb::read && endpoint_.path.mtu != 0) {
    reads_.push_front({packet.psn, reth::length.get(packet.reth)});
    end = packet.psn + packets_for(reads_.front().value, endpoint_.path.mtu);
  }
  // What a refused packet had for its PSN need not be what is executed in the end.
  if (packet.psn - expected_ >= 0 && end - arrived_end_ > 0) arrived_end_ = end;
}

void ResponderRules::fault(const ObservedPacket& seen, const Rule& rule,
                           const std::string& problem) const {
  endpoint_.report(rule, seen.evidence, endpoint_.device, "{} {}", response_text(seen.packet),
                   problem);
}

void ResponderRules::check_data(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  if (packet.info.verb == Verb::atomic_acknowledge) {
    const std::uint64_t value = read_big_endian(packet.atomic_ack);
    const auto earlier = std::ranges::find(atomics_, packet.psn, &Remembered::psn);
    if (earlier == atomics_.end() || packet.psn - expected_ >= 0)
      atomics_.push_front({packet.psn, value});
    else if (earlier->value != value)
      fault(seen, rule::atomic_differs,
            fmt::format("gives {:#x}, but the first gave {:#x}", value, earlier->value));
  }
  const std::uint32_t mtu = endpoint_.path.mtu;
  const auto asked_for_it = [&](const Remembered& read) {
    const std::int32_t index = packet.psn - read.psn;
    return read_response_size(read.value, index, mtu) == packet.payload_size &&
           packet.info.starts_message() == (index == 0) &&
           packet.info.ends_message() == !read_response_size(read.value, index + 1, mtu);
  };
  if (packet.info.verb == Verb::read_response && mtu != 0 &&
      std::ranges::none_of(reads_, asked_for_it))
    fault(seen, rule::segmentation,
          fmt::format("carries {} bytes, which fits no READ", packet.payload_size));
}

void ResponderRules::on_response(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  const std::uint32_t syndrome = packet.syndrome();
  const Psn expected = packet.acknowledged_end();
  // A duplicate READ or atomic is rightly answered, or refused, with its old PSN.
  const bool current = packet.info.verb == Verb::acknowledge && syndrome <= aeth::sequence_nak;
  const Psn msn = packet.aeth.empty() ? msn_ : Psn(aeth::msn.get(packet.aeth));
  // A duplicate's ACK leaves out the READs that came last.
  const Psn least = syndrome <= aeth::ack ? before_reads_ : expected_;
  if (fatal_) {
    fault(seen, rule::after_fatal, "follows a fatal NAK");
  } else if (expected - arrived_end_ > 0) {
    fault(seen, rule::ack_unsent,
          fmt::format("is sent, but PSN {} has not arrived", arrived_end_.value()));
    return;
  } else if (current && expected - least < 0) {
    fault(seen, rule::went_backwards,
          fmt::format("is sent after PSN {} was expected", expected_.value()));
  } else if (current && msn - msn_ < 0) {
    fault(seen, rule::went_backwards,
          fmt::format("has MSN {} after MSN {}", msn.value(), msn_.value()));
  } else if (syndrome == aeth::sequence_nak && asked_for_) {
    fault(seen, rule::nak_repeated, "is sent again before that packet has arrived");
  }
  check_data(seen);
  if (expected - expected_ > 0) {
    if (packet.info.verb != Verb::read_response)
      before_reads_ = expected;
    else if (packet.psn != expected_)
      before_reads_ = packet.psn;
    expected_ = expected;
  }
  if (msn - msn_ > 0) msn_ = msn;
  if (syndrome == aeth::sequence_nak) asked_for_ = packet.psn;
  if (syndrome > aeth::sequence_nak) fatal_ = true;
}

}  // namespace fabscope::roce
