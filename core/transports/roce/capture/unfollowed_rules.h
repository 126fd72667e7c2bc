#pragma once

#include <map>

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

/// Counts the packets of reliable transports whose PSNs the analyser does not follow, such as RD
/// and NVIDIA's DC, and those that the capture cuts too short. Their connections can fail unseen.
class UnfollowedRules {
 public:
  UnfollowedRules(const Judge& judge, ObjectId network) : judge_(judge), network_(network) {}

  [[nodiscard]] static bool is_unfollowed(const Packet& packet) {
    return packet.info.verb == Verb::unknown || service_of(packet.opcode) == Service::rd ||
           is_cut_too_short(packet);
  }
  /// It ends before its PSN, or before an acknowledgement can be told from a NAK.
  [[nodiscard]] static bool is_cut_too_short(const Packet& packet) {
    return packet.form == Packet::Form::headless &&
           (packet.bth.empty() || (packet.info.verb == Verb::acknowledge && packet.aeth.empty()));
  }
  void on_packet(const ObservedPacket& seen);
  void finish();

 private:
  struct Tally {
    Evidence evidence;
    std::string first;
    std::uint64_t count = 0;
  };

  const Judge& judge_;
  ObjectId network_;
  std::map<std::string_view, Tally> tallies_;  ///< By their kind, in words.
};

}  // namespace fabscope::roce
