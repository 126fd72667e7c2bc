#pragma once

#include "core/trace/layout.h"
#include "core/trace/tracer.h"
#include "core/transports/roce/wire/events.h"

namespace fabscope::roce {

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

  /// Whether this end sends from another PSN than its peer expects.
  [[nodiscard]] bool starts_apart_from(const Path& peer) const {
    return send_psn && peer.receive_psn && send_psn != peer.receive_psn;
  }

  /// The path of an event that `announce_path` emitted.
  static std::optional<Path> of(const Event& event);
};

struct PathEnds {
  Subject queue_pair;
  ObjectId peer = ObjectId::none;
  ObjectId tap = ObjectId::none;
};

void announce_path(Tracer& tracer, const PathEnds& ends, std::string_view state, const Path& path);

[[nodiscard]] Layout path_layout();

}  // namespace fabscope::roce
