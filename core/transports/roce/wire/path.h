#pragma once

#include "core/trace/layout.h"
#include "core/trace/tracer.h"
#include "core/transports/roce/wire/opcodes.h"
#include "core/transports/roce/wire/units.h"

namespace fabscope::roce {

inline constexpr std::string_view transport_name = "roce";

/// How one end of a connection is set up: what a connection manager would put on the wire. A
/// queue pair's state event carries it, so that the analyser can pair the two directions.
struct Path {
  Address local;
  Address remote;
  Qpn qpn{};
  Qpn remote_qpn{};
  std::optional<Psn> send_psn;
  std::optional<Psn> receive_psn;
  std::uint32_t mtu = 0;  ///< 0 if unknown.
  std::uint32_t timeout_code = 0;
  std::uint32_t retry_count = 7;
  std::uint32_t rnr_retry = unlimited_rnr_retry;
  std::uint32_t rnr_timer_code = 0;

  /// The path of an event that `announce_path` emitted.
  static std::optional<Path> of(const Event& event);
};

/// A state change with a path. `tap` is the port at which its packets will be seen; an import,
/// whose packets were seen somewhere between the two ends, has none.
namespace path_change {
inline constexpr std::array shape{state_change::shape[0], state_change::shape[1],
                                  FieldSpec{"tap", Format::object}};
enum : std::uint8_t { tap = 2 };
}  // namespace path_change

/// The states of an import's machine. It has `begun` only where the user has said something of the
/// capture, and `ended` only where time went on after the last packet.
namespace capture_state {
inline constexpr std::string_view begun = "capture-begun";
inline constexpr std::string_view ended = "capture-ended";
inline constexpr std::array shape{state_change::shape[0], state_change::shape[1],
                                  FieldSpec{"lossless"}, FieldSpec{"link_gbps"}};
enum : std::uint8_t { lossless = 2, link_gbps };
}  // namespace capture_state

/// At the end of an import, for two hosts with traffic that is not RoCE, and the time of its last
/// packet. It shows that the capture sees that direction.
namespace other_traffic {
inline constexpr std::string_view name = "other-traffic";
inline constexpr std::array shape{state_change::shape[0], state_change::shape[1],
                                  FieldSpec{"source", Format::object},
                                  FieldSpec{"destination", Format::object}, FieldSpec{"last_ns"}};
enum : std::uint8_t { source = 2, destination, last };
}  // namespace other_traffic

/// The state of an imported queue pair that was taken for the wrong one's peer.
inline constexpr std::string_view unpaired_state = "unpaired";

/// An imported packet from one of several files, which is named by its first event.
namespace merged_packet {
inline constexpr std::array shape{imported_packet::shape[0], imported_packet::shape[1],
                                  FieldSpec{"frame.file"}, FieldSpec{"frame.interleaved"}};
enum : std::uint8_t { file = 2, interleaved };
}  // namespace merged_packet

struct PathEnds {
  Subject queue_pair;
  ObjectId peer = ObjectId::none;
  ObjectId tap = ObjectId::none;
};

void announce_path(Tracer& tracer, const PathEnds& ends, std::string_view state, const Path& path);

[[nodiscard]] Layout path_layout();

inline constexpr FieldSpec key_field{"r_key", Format::hex};

/// A whole message, `sent` by a requester or `delivered` by a responder; numbered from 1. The
/// checksum is that of the payload or of an atomic's operands. A SEND has only the first three.
namespace request_event {
inline constexpr std::string_view name = "request";
inline constexpr std::array shape{FieldSpec{"number"},
                                  FieldSpec{"size"},
                                  FieldSpec{"checksum", Format::hex},
                                  FieldSpec{"verb", Format::word, "unknown send write read atomic"},
                                  address_field,
                                  key_field};
enum : std::uint8_t { number, size, checksum, verb, address, key };
}  // namespace request_event

/// A SEND that is `dropped` because it is longer than its receive buffer.
namespace overflow_event {
inline constexpr std::array shape{FieldSpec{"number"}, FieldSpec{"capacity"}};
enum : std::uint8_t { number, capacity };
}  // namespace overflow_event

struct RequestSummary {
  std::uint64_t number;
  std::size_t size;
  std::uint32_t checksum;
  Verb verb;
};

[[nodiscard]] Event describe_request(Action action, const RequestSummary& request,
                                     const Target& target);

/// A READ or atomic that succeeds also says how many bytes it stored.
namespace completion_event {
inline constexpr std::string_view name = "completion";
inline constexpr std::array shape{FieldSpec{"number"}, FieldSpec{"status"}, FieldSpec{"size"}};
enum : std::uint8_t { number, status, size };
}  // namespace completion_event

/// The state of a region once it has its key. Its actor is the adapter.
namespace region_event {
inline constexpr std::string_view name = "registered";
inline constexpr std::array shape{
    state_change::shape[0], state_change::shape[1], key_field,
    address_field,          FieldSpec{"size"},      FieldSpec{"access", Format::hex}};
enum : std::uint8_t { key = 2, address, size, access };
}  // namespace region_event

}  // namespace fabscope::roce
