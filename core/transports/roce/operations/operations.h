#pragma once

// What scenarios can declare and call.

#include "core/scenario/operation.h"

namespace fabscope::roce {

inline constexpr std::string_view cable_type = "roce.cable";
inline constexpr std::string_view connection_type = "roce.connection";
inline constexpr std::uint64_t max_message_size = 16U << 20U;
inline constexpr std::uint64_t usual_message_size = 4096;

inline constexpr Argument cable_argument{
    .name = "cable", .type = Argument::Type::handle, .words = cable_type};
inline constexpr Argument connection_argument{
    .name = "connection", .type = Argument::Type::handle, .words = connection_type};

/// Cables, connections, SENDs and receives.
std::vector<Operation> connection_operations();
/// Regions, and the requests that name them.
std::vector<Operation> rdma_operations();

}  // namespace fabscope::roce
