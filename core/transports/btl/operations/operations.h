#pragma once

// What scenarios can declare and call.

#include "core/scenario/operation.h"
#include "core/transports/btl/wire/parameters.h"

namespace fabscope::btl {

inline constexpr std::string_view bridge_type = "btl.bridge";
inline constexpr std::string_view endpoint_type = "btl.endpoint";
inline constexpr std::string_view fragment_type = "btl.fragment";

inline constexpr Argument bridge_argument{
    .name = "bridge", .type = Argument::Type::handle, .words = bridge_type};
inline constexpr Argument endpoint_argument{
    .name = "endpoint", .type = Argument::Type::handle, .words = endpoint_type};
inline constexpr Argument tag_argument{.name = "tag",
                                       .summary = "selects the receive callback",
                                       .fallback = raw(Tag::pml),
                                       .max = UINT8_MAX,
                                       .stress_min = raw(Tag::pml),
                                       .stress = raw(Tag::pml) + 1,
                                       .format = Format::hex};

[[nodiscard]] constexpr Argument callback_argument(std::string_view name,
                                                   std::string_view summary) {
  return {.name = name,
          .type = Argument::Type::callback,
          .summary = summary,
          .fallback = 0,
          .words = endpoint_type};
}

[[nodiscard]] constexpr std::int64_t code_of(Result result) { return std::to_underlying(result); }

/// The bridge, its configuration files, and an endpoint's life.
std::vector<Operation> setup_operations();
/// Fragments, sends and puts.
std::vector<Operation> traffic_operations();
std::vector<Operation> lying_operations();

}  // namespace fabscope::btl
