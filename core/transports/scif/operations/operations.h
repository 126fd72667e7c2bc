#pragma once

// The parts of SCIF's table of operations.

#include <cerrno>

#include "core/scenario/core_operations.h"
#include "core/transports/scif/model/endpoint/endpoint.h"
#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {

inline constexpr Argument node_argument{.name = "node",
                                        .summary = "0 for the host, then the cards in order",
                                        .max = UINT16_MAX,
                                        .usual_max = 3,
                                        .stress = max_node_id + 1};

/// Its `perform` runs as a call on that endpoint.
struct OnEndpoint : Arguments {
  Endpoint* endpoint = take({.name = "endpoint", .local = true});

  Task<std::int64_t> run(this const auto& self) { return self.endpoint->perform(self.perform()); }
};

/// Its `perform` runs as that fabric's driver on the caller's node.
struct OnDriver : Arguments {
  Fabric* fabric = take({.name = "fabric"});

  Task<std::int64_t> run(this const auto& self) {
    Driver* driver = self.fabric->driver_on(*self.caller().node);
    if (driver == nullptr) co_return -ENODEV;
    const ActingAs implementer(driver->tracer, driver->subject.id);
    co_await driver->admit();
    if (!driver->running()) co_return -ENODEV;
    co_return co_await self.perform(*driver);
  }
};

struct ToNode : OnDriver {
  NodeId node = take(node_argument);
};

[[nodiscard]] std::vector<Operation> node_operations();
[[nodiscard]] std::vector<Operation> endpoint_operations();
[[nodiscard]] std::vector<Operation> memory_operations();
[[nodiscard]] std::vector<Operation> lies();

}  // namespace fabscope::scif
