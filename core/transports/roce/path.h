#pragma once

#include "core/trace/layout.h"
#include "core/trace/tracer.h"
#include "core/transports/roce/units.h"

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

struct PathEnds {
  Subject queue_pair;
  ObjectId peer = ObjectId::none;
  ObjectId tap = ObjectId::none;
};

void announce_path(Tracer& tracer, const PathEnds& ends, std::string_view state, const Path& path);

[[nodiscard]] Layout path_layout();

/// A whole message, `sent` by a requester or `delivered` by a responder; numbered from 1.
namespace request_event {
inline constexpr std::string_view name = "request";
inline constexpr std::array shape{FieldSpec{"number"}, FieldSpec{"size"},
                                  FieldSpec{"checksum", Format::hex}};
enum : std::uint8_t { number, size, checksum };
}  // namespace request_event

namespace completion_event {
inline constexpr std::string_view name = "completion";
inline constexpr std::array shape{FieldSpec{"number"}, FieldSpec{"status"}};
enum : std::uint8_t { number, status };
}  // namespace completion_event

}  // namespace fabscope::roce
