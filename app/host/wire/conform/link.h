#pragma once

#include <deque>

#include "app/host/wire/conform/trial.h"
#include "app/host/wire/wire.h"
#include "core/sim/outside/neighbours.h"

namespace fabscope::conform {

struct TimedFrame {
  Time time{};
  Bytes bytes;

  /// Of a frame that `Link::receive` gave.
  [[nodiscard]] roce::Incoming packet() const {
    return {roce::dissect(roce::Framing::ethernet, bytes)};
  }
};

/// "write_first with PSN 12", "nak_sequence with PSN 12"
[[nodiscard]] std::string describe(const roce::Packet& packet);

/// The tester as a host on the wire, with one peer.
class Link {
 public:
  enum class Damage : bool { none, icrc };

  /// The peer's MAC address is asked for if it is zero.
  Link(outside::Wire& wire, const Station& own, const Station& peer)
      : wire_(wire), own_(own), peer_(peer) {}

  [[nodiscard]] outside::Wire& wire() const { return wire_; }
  [[nodiscard]] Time now() const { return wire_.now(); }
  [[nodiscard]] const IpAddress& own_ip() const { return own_.ip; }
  [[nodiscard]] const IpAddress& peer_ip() const { return peer_.ip; }

  /// Throws InputError if it does not answer.
  void find_peer(Time patience);
  void send(roce::Qpn to, const roce::Outgoing& packet, Damage damage = Damage::none);
  /// The peer's next packet for that queue pair. Throws Breach for any that is unsound.
  [[nodiscard]] std::optional<TimedFrame> receive(roce::Qpn qpn, Time deadline);
  /// Takes in one frame, if any comes by then, and answers it if it asks for our address.
  bool attend(Time deadline);

  /// Passes over all that comes, until nothing has for so long.
  void drain(Time silence);
  /// Forgets what has come, and gives all that has passed since this was last called.
  std::vector<TimedFrame> take_log();
  /// For a complaint of silence: what came for other queue pairs, if anything.
  [[nodiscard]] std::string strays() const;

 private:
  void transmit(Bytes frame);

  outside::Wire& wire_;
  Station own_;
  Station peer_;
  std::uint16_t ip_id_ = 0;
  std::deque<TimedFrame> inbox_;
  std::vector<TimedFrame> log_;
  std::optional<roce::Qpn> stray_qpn_;
};

}  // namespace fabscope::conform
