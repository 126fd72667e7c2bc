#pragma once

// What scenarios can declare and call.

#include "core/scenario/arguments.h"
#include "core/transports/roce/model/connection.h"

namespace fabscope::roce {

inline constexpr std::uint64_t max_message_size = 16U << 20U;
inline constexpr std::uint64_t usual_message_size = 4096;
inline constexpr std::array<std::uint64_t, 6> mtu_multiples{256, 512, 1024, 2048, 3072, 4096};

inline constexpr Argument at_argument{
    .name = "at", .fallback = raw(Side::far), .words = "near far"};

struct OnConnection : Arguments {
  Connection* connection = take({.name = "connection"});
};

/// Cables, connections, SENDs and receives.
std::vector<Operation> connection_operations();
/// Regions, and the requests that name them.
std::vector<Operation> rdma_operations();

}  // namespace fabscope::roce
