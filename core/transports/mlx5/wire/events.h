#pragma once

// The names by which the model's objects and events appear in a trace, and the rules find them.

#include "core/trace/values.h"

namespace fabscope::mlx5 {
namespace names {

inline constexpr std::string_view create = "mlx5.create";
inline constexpr std::string_view send = "mlx5.send";
inline constexpr std::string_view cleanup = "mlx5.device_cleanup";
inline constexpr std::string_view poll = "poll";

inline constexpr std::string_view sq = "sq";
inline constexpr std::string_view rq = "rq";
inline constexpr std::string_view cq = "cq";
inline constexpr std::string_view backlog = "backlog";
inline constexpr std::string_view sq_lock = "sq.lock";
inline constexpr std::string_view doorbell = "doorbell";

inline constexpr std::string_view send_mapping = "send";
inline constexpr std::string_view receive_mapping = "receive";
inline constexpr std::string_view complete = "complete";
inline constexpr std::string_view recv_cb = "recv_cb";

// States of a connection.
inline constexpr std::string_view active = "active";
inline constexpr std::string_view inactive = "inactive";

// States of a completion queue.
inline constexpr std::string_view armed = "armed";
inline constexpr std::string_view event_pending = "event-pending";
inline constexpr std::string_view polling = "polling";
inline constexpr std::string_view tasklet_scheduled = "tasklet-scheduled";

// States of the host's queue pair.
inline constexpr std::string_view rst = "RST";
inline constexpr std::string_view init = "INIT";
inline constexpr std::string_view rtr = "RTR";
inline constexpr std::string_view rts = "RTS";
inline constexpr std::string_view err = "ERR";

}  // namespace names

/// The arguments of a `send` that give its segments.
struct SendCall : TypedValues {
  field::Number<"bytes"> first_size;
  field::Number<"bytes2"> second_size;
  field::Object<"buffer"> buffer;
};

}  // namespace fabscope::mlx5
