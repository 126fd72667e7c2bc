#pragma once

// What the analyser says of a connection's troubles, wherever the tap is.

#include "core/transports/roce/rules/request_history.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule go_back_n{
    "roce.go-back-n", Severity::warning, "The requester went back and sent packets again",
    "After a sequence NAK or a lost response, everything from the missing PSN on is sent again, so "
    "one lost packet costs a whole window. The connection recovered."};
inline constexpr Rule timeout{
    "roce.timeout", Severity::warning, "The requester resent after its ACK timeout",
    "The last packets of a burst, or their acknowledgement, were lost, so nothing prompted a NAK. "
    "The connection stood still for the whole timeout."};
inline constexpr Rule rnr{
    "roce.rnr", Severity::warning, "The receiver had no buffer posted",
    "It answered with an RNR NAK and the sender waited. This is not network loss: the receiving "
    "program posts buffers too slowly. Three or more for one PSN are a storm."};
inline constexpr Rule rnr_exhausted{"roce.rnr-exhausted", Severity::error,
                                    "The requester used up its RNR retries",
                                    "The receiver never posted a buffer. The request fails with "
                                    "status 13 and the queue pair is dead."};
inline constexpr Rule access_error{
    "roce.access-error", Severity::error, "The responder refused a remote access",
    "NAK 0x62: the R_Key, address range or permission is wrong. The request fails with status 10. "
    "Compare the address and key with the registration on the responder."};
inline constexpr Rule remote_error{
    "roce.remote-error", Severity::error, "The responder refused a request",
    "NAK 0x61 (status 9) is a message too long for the receive buffer, or opcodes out of order. "
    "NAK 0x63 (status 11) is the responder's own fault, such as an unusable receive buffer."};
}  // namespace rule

enum class Cause : std::uint8_t { timeout, nak, unseen_nak, rnr, lost_response };

/// Packets sent again for one cause, up to the next progress: one finding.
struct ResendEpisode {
  Cause cause = Cause::timeout;
  Evidence evidence;
  Psn from;
  Time silence{};
  std::uint64_t round_count = 0;
  std::uint64_t packet_count = 0;
  std::uint64_t byte_count = 0;
  std::optional<ObjectId> blame;  ///< If not the network.
  std::string losses;             ///< What captures at several points show of its cause.

  void add(const ObservedPacket& seen) {
    ++packet_count;
    byte_count += seen.packet.payload_size;
    extend(evidence, seen.evidence);
  }
  /// "3 packets (24 bytes) sent again from PSN 12".
  [[nodiscard]] std::string text() const;
  /// `remark` ends the message. An RNR NAK's resends are no finding of their own.
  void report(const ObservedEndpoint& endpoint, std::string_view remark = {}) const;
};

/// The RNR NAKs for one PSN.
struct RnrEpisode {
  static constexpr std::uint32_t storm_count = 3;

  Evidence evidence;
  Psn psn;
  Time delay{};
  std::uint32_t count = 0;

  void report(const ObservedEndpoint& endpoint, std::string_view remark = {}) const;
  void report_exhaustion(const ObservedEndpoint& endpoint, const Evidence& last,
                         std::uint32_t refusal_count, std::string_view remark = {}) const;
};

/// A fatal NAK, with what is known of the request that it refuses.
void report_refusal(const ObservedEndpoint& endpoint, const ObservedPacket& nak,
                    const RequestHistory& history);

}  // namespace fabscope::roce
