#pragma once

#include <map>

#include "core/transports/roce/sighting.h"

namespace fabscope::roce {

/// Counts the packets of reliable transports whose PSNs the analyser does not follow, such as RD
/// and NVIDIA's DC. Their connections can fail unseen.
class UnfollowedWatch {
 public:
  UnfollowedWatch(const Judge& judge, ObjectId network) : judge_(judge), network_(network) {}

  [[nodiscard]] static bool is_unfollowed(const Packet& packet) {
    return packet.info.verb == Verb::unknown || service_of(packet.opcode) == Service::rd;
  }
  void on_packet(const Sighting& sighting);
  void finish();

 private:
  struct Tally {
    Evidence evidence;
    std::string first;
    std::uint64_t count = 0;
  };

  const Judge& judge_;
  ObjectId network_;
  std::map<Service, Tally> tallies_;
};

}  // namespace fabscope::roce
