#pragma once

// What scenarios can declare and call.

#include "core/scenario/arguments.h"
#include "core/transports/btl/model/bridge.h"

namespace fabscope::btl {

struct OnEndpoint : Arguments {
  Endpoint* endpoint = take({.name = "endpoint"});
};

inline constexpr Argument tag_argument{.name = "tag",
                                       .summary = "selects the receive callback",
                                       .fallback = raw(Tag::pml),
                                       .max = UINT8_MAX,
                                       .stress_min = raw(Tag::pml),
                                       .stress = raw(Tag::pml) + 1,
                                       .format = Format::hex};

[[nodiscard]] constexpr Argument callback_argument(std::string_view name,
                                                   std::string_view summary) {
  return {.name = name, .summary = summary, .fallback = 0, .words = Endpoint::type_name};
}

/// A function of the model's that runs the body, with the endpoint as `this`.
template <class Function>
[[nodiscard]] Function function_for(const std::optional<CallbackBody>& body) {
  if (!body || !*body) return nullptr;
  return [run = *body](Endpoint& endpoint, auto&&...) { return run(endpoint.shared_from_this()); };
}

[[nodiscard]] constexpr std::int64_t code_of(Result result) { return std::to_underlying(result); }

/// The bridge, its configuration files, and an endpoint's life.
std::vector<Operation> setup_operations();
/// Fragments, sends and puts.
std::vector<Operation> traffic_operations();
std::vector<Operation> lying_operations();

}  // namespace fabscope::btl
