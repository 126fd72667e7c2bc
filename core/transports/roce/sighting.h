#pragma once

#include "core/rules/judge.h"
#include "core/transports/roce/packet.h"
#include "core/transports/roce/path.h"

namespace fabscope::roce {

/// A packet as a tap saw it.
struct Sighting {
  const Packet& packet;
  Time time;
  Evidence evidence;
  /// Of all its headers, the IP id included, which tells a mirror's copy from most resends.
  std::uint32_t fingerprint = 0;
};

/// What the analyser knows of one end of a connection.
struct Party {
  Path path;
  ObjectId queue_pair = ObjectId::none;
  /// The tap is at this end, so it shows exactly what the device sent and received, in order.
  /// Only then can silence and timing be held against the device.
  bool at_tap = false;
  bool paired = false;
  ObjectId device = ObjectId::none;
  ObjectId network = ObjectId::none;
  ObjectId user = ObjectId::none;  ///< Who answers for what is asked of the device.

  /// "10.1.16.62 QP 0x2c -> 10.1.16.61 QP 0x2b", without a number that is not known.
  [[nodiscard]] std::string text() const;
  void report(const Judge& judge, const Rule& rule, const Evidence& evidence, ObjectId blame,
              std::string_view message) const;
};

/// The payload of the response with that index, from 0. Nothing if the READ has no such response.
[[nodiscard]] std::optional<std::uint64_t> read_response_size(std::uint64_t length,
                                                              std::int32_t index,
                                                              std::uint32_t mtu);

/// "PSN 12" or "PSNs 12 to 14".
[[nodiscard]] std::string psn_range_text(Psn first, Psn end);

}  // namespace fabscope::roce
