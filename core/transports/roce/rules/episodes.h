#pragma once

// What the analyser says of a connection's troubles, wherever the tap is.

#include "core/transports/roce/rules/request_history.h"

namespace fabscope::roce {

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

  void add(const ObservedPacket& seen) {
    ++packet_count;
    byte_count += seen.packet.payload_size;
    extend(evidence, seen.evidence);
  }
  /// "3 packets (24 bytes) sent again from PSN 12".
  [[nodiscard]] std::string text() const;
  /// `remark` ends the message. An RNR NAK's resends are no finding of their own.
  void report(const Judge& judge, const ObservedEndpoint& endpoint,
              std::string_view remark = {}) const;
};

/// The RNR NAKs for one PSN.
struct RnrEpisode {
  static constexpr std::uint32_t storm_count = 3;

  Evidence evidence;
  Psn psn;
  Time delay{};
  std::uint32_t count = 0;

  void report(const Judge& judge, const ObservedEndpoint& endpoint,
              std::string_view remark = {}) const;
  void report_exhaustion(const Judge& judge, const ObservedEndpoint& endpoint, const Evidence& last,
                         std::uint32_t refusal_count, std::string_view remark = {}) const;
};

/// A fatal NAK, with what is known of the request that it refuses.
void report_refusal(const Judge& judge, const ObservedEndpoint& endpoint, const ObservedPacket& nak,
                    const RequestHistory& history);

}  // namespace fabscope::roce
