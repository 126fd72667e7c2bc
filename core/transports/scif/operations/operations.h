#pragma once

// The parts of SCIF's table of operations.

#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"
#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {

inline constexpr std::string_view fabric_type = "scif.fabric";
inline constexpr std::string_view endpoint_type = "scif.endpoint";

inline constexpr Argument fabric_argument{
    .name = "fabric", .type = Argument::Type::handle, .words = fabric_type};
inline constexpr Argument endpoint_argument{
    .name = "endpoint", .type = Argument::Type::handle, .words = endpoint_type, .local = true};
inline constexpr Argument node_argument{.name = "node",
                                        .summary = "0 for the host, then the cards in order",
                                        .max = UINT16_MAX,
                                        .usual_max = 3,
                                        .stress = max_node_id + 1};

/// The driver on the caller's node, of the fabric that is the first argument. Null if none.
[[nodiscard]] inline Driver* callers_driver(const Call& call) {
  return call.handle<Fabric>(0).driver_on(*call.caller.node);
}

/// Runs `Body` on the endpoint that is the first argument.
template <Task<std::int64_t> (*Body)(Endpoint&, Call&)>
Task<std::int64_t> on_endpoint(Call& call) {
  auto& endpoint = call.handle<Endpoint>(0);
  return endpoint.perform(Body(endpoint, call));
}

/// Runs `Body` as the driver on the caller's node.
template <Task<std::int64_t> (*Body)(Driver&, Call&)>
Task<std::int64_t> on_driver(Call& call) {
  Driver* driver = callers_driver(call);
  if (driver == nullptr) co_return -ENODEV;
  const ActingAs implementer(driver->tracer, driver->subject.id);
  co_await driver->admit();
  if (!driver->running()) co_return -ENODEV;
  co_return co_await Body(*driver, call);
}

[[nodiscard]] std::vector<Operation> node_operations();
[[nodiscard]] std::vector<Operation> endpoint_operations();
[[nodiscard]] std::vector<Operation> memory_operations();
[[nodiscard]] std::vector<Operation> lies();

}  // namespace fabscope::scif
