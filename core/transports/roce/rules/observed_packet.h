#pragma once

#include "core/rules/connection_summary.h"
#include "core/rules/judge.h"
#include "core/trace/tracked_packet.h"
#include "core/transports/roce/wire/packet.h"
#include "core/transports/roce/wire/path.h"

namespace fabscope::roce {

/// A packet as a tap saw it.
struct ObservedPacket {
  const Packet& packet;
  Time time;
  Evidence evidence;
  const TrackedPacket* tracked = nullptr;  ///< If its path was captured at several points.

  /// Which of those this is.
  [[nodiscard]] ObjectId point() const {
    return tracked == nullptr ? ObjectId::none : *tracked->point;
  }
};

/// What the analyser knows of one end of a connection.
struct ObservedEndpoint {
  const Judge* judge = nullptr;  ///< Takes its findings.
  Path path;
  ObjectId queue_pair = ObjectId::none;
  ObjectId device = ObjectId::none;
  ObjectId network = ObjectId::none;
  ObjectId user = ObjectId::none;  ///< Who answers for what is asked of the device.
  ObjectId peer = ObjectId::none;  ///< Who answers for what the other end does, as seen from here.
  TrafficTally traffic;            ///< Of its requests.

  /// "10.1.16.62 QP 0x2c -> 10.1.16.61 QP 0x2b", without a number that is not known.
  [[nodiscard]] std::string text() const;
  void report(const Rule& rule, const Evidence& evidence, ObjectId blame,
              std::string_view message) const;
  template <class... Args>
  void report(const Rule& rule, const Evidence& evidence, ObjectId blame,
              FormatString<Args...> format, Args&&... args) const {
    report(rule, evidence, blame, fmt::format(format, std::forward<Args>(args)...));
  }
  /// Its connection, with only its own traffic.
  [[nodiscard]] ConnectionSummary summary(ObjectId peer_queue_pair) const;
  /// Counts a request.
  void count(const ObservedPacket& seen, bool resent);
  void count_response(const ObservedPacket& seen);
  void add_latency(Seq answer, Time latency);
};

/// Makes an episode's evidence reach to a later packet, if that is in the same file.
inline void extend(Evidence& episode, const Evidence& later) {
  if (later.file == episode.file && later.frame > episode.frame) episode.last_frame = later.frame;
}

/// The payload of the response with that index, from 0. Nothing if the READ has no such response.
[[nodiscard]] std::optional<std::uint64_t> read_response_size(std::uint64_t length,
                                                              std::int32_t index,
                                                              std::uint32_t mtu);

/// "PSN 12" or "PSNs 12 to 14".
[[nodiscard]] std::string psn_range_text(Psn first, Psn end);
/// "10.1.16.62 QP 0x2c", or only the address for QP 0.
[[nodiscard]] std::string end_text(const Address& address, Qpn qpn);
/// "send_only with PSN 12 from 10.0.0.1".
[[nodiscard]] std::string packet_text(const Packet& packet);
/// What is wrong with a packet that is not whole and sound.
[[nodiscard]] std::string_view shape_problem(const Packet& packet);
/// "nak_sequence for PSN 12".
[[nodiscard]] std::string response_text(const Packet& packet);

}  // namespace fabscope::roce
