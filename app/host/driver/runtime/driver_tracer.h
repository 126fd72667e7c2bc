#pragma once

#include "app/host/driver/events.h"
#include "app/host/driver/runtime/fiber.h"
#include "core/sim/machine.h"

namespace fabscope::driver {

/// Emits a module's events, each with the stack of the fiber that causes it.
class DriverTracer : Immovable {
 public:
  DriverTracer(Machine& owner, Node& home, Subject subject)
      : machine(owner), tracer(owner.tracer), node(home), module(subject) {}

  Machine& machine;
  Tracer& tracer;
  Node& node;
  const Subject module;

  /// The event borrows its bytes from here, until the next call. `fiber` may be null.
  [[nodiscard]] Event noted(Event event, const Fiber* fiber, std::string_view remark = {});
  void emit(Subject subject, Event event, const Fiber* fiber, std::string_view remark = {});
  /// Puts the module in a state that the rules report.
  void complain(std::string_view state, const Fiber* fiber, std::string_view remark);
  /// Whether a fault strikes what the event describes. If so, that is traced.
  bool is_struck(FaultSite& site, const Fiber& fiber, Event event, std::uint64_t size);
  /// Nothing on the node runs after the present step.
  void panic();
  void crash(const Fiber* fiber, std::string_view remark);
  [[nodiscard]] bool has_panicked() const { return node.power.dead; }

  /// Runs `body` as a call named after the driver's function, so that the events of models that
  /// know nothing of stacks can be traced to its source.
  Task<std::int64_t> within(const Fiber& fiber, Task<int> body);

 private:
  std::string note_;
};

}  // namespace fabscope::driver
