#pragma once

#include <map>

#include "core/transports/roce/capture/capture_context.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule not_followed{
    .name = "roce.not-followed",
    .severity = Severity::warning,
    .summary = "Some packets cannot be followed",
    .explanation =
        "A failure among them would go unseen. PSNs and NAKs are followed for RC, XRC and UC, and "
        "only where the capture keeps their headers, as a snap length of 128 does. To get an "
        "answer for the rest, leave these packets out of the capture.",
    .inconclusive = true};
}  // namespace rule

/// Counts the packets of reliable transports whose PSNs the analyser does not follow, such as RD
/// and NVIDIA's DC, and those that the capture cuts too short. Their connections can fail unseen.
class UnfollowedRules {
 public:
  explicit UnfollowedRules(const CaptureContext& context) : context_(context) {}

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

  const CaptureContext& context_;
  std::map<std::string_view, Tally> tallies_;  ///< By their kind, in words.
};

}  // namespace fabscope::roce
