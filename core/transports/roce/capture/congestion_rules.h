#pragma once

#include <map>

#include "core/transports/roce/capture/capture_context.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule congestion{
    "roce.congestion", Severity::warning, "A switch marked packets as congested",
    "The receiver of a CE mark sends CNPs, and the sender slows down. Look for several senders "
    "converging on one port. Marks without CNPs mean that the receiver's congestion control is "
    "off, or that the capture does not see its CNPs."};
}  // namespace rule

/// Counts congestion marks and the notifications that answer them, flow by flow.
class CongestionRules {
 public:
  CongestionRules(const CaptureContext& context, const State& state)
      : context_(context), state_(state) {}

  [[nodiscard]] static bool is_marked(const Packet& packet) {
    constexpr std::uint8_t congestion_experienced = 3;
    return packet.ecn ? packet.ecn == congestion_experienced : bth::fecn.get(packet.bth) != 0;
  }
  void on_mark(const ObservedPacket& seen);
  void on_notification(const ObservedPacket& seen);
  /// Reports the episodes of a queue pair that is about to be forgotten.
  void on_destroyed(ObjectId queue_pair);
  void finish();

 private:
  struct Count {
    Evidence evidence;
    std::uint64_t packet_count = 0;
    Time time{};

    void add(const ObservedPacket& seen);
  };
  /// From one host to another, up to a second without marks or notifications. Both are kept by the
  /// queue pair that they were sent to.
  struct Episode {
    std::map<std::pair<ObjectId, Qpn>, Count> marks;
    std::map<std::pair<ObjectId, Qpn>, Count> notifications;
    Time time{};
  };
  using Hosts = std::pair<Address, Address>;  ///< The sender that has to slow down comes first.

  Episode& episode_of(const Hosts& hosts, Time now);
  void report(const Hosts& hosts, Episode episode) const;

  const CaptureContext& context_;
  const State& state_;
  std::map<Hosts, Episode> episodes_;
};

}  // namespace fabscope::roce
