#include "app/host/driver/runtime/driver_tracer.h"

namespace fabscope::driver {

Event DriverTracer::noted(Event event, const Fiber* fiber, std::string_view remark) {
  std::string_view text = fiber == nullptr ? "" : fiber->stack_text();
  if (!remark.empty()) text = note_.assign(text).append("\n").append(remark);
  if (!text.empty()) event.layout = Note::layout;
  event.bytes = as_bytes(text);
  return event;
}

void DriverTracer::emit(Subject subject, Event event, const Fiber* fiber, std::string_view remark) {
  tracer.emit(subject, noted(std::move(event), fiber, remark));
}

void DriverTracer::complain(std::string_view state, const Fiber* fiber, std::string_view remark) {
  emit(module, {.action = Action::changed, .name = state}, fiber, remark);
}

bool DriverTracer::is_struck(FaultSite& site, const Fiber& fiber, Event event, std::uint64_t size) {
  const auto fault = machine.faults.strike(site, module, noted(std::move(event), &fiber));
  if (fault)
    emit(module,
         Event{.action = Action::injected, .name = fault_names[raw(fault->spec->type)]}.with(
             Injection{.amount = size}),
         &fiber);
  return fault.has_value();
}

void DriverTracer::panic() {
  if (!std::exchange(node.power.dead, true)) tracer.halt(node.subject, "panicked");
}

void DriverTracer::crash(const Fiber* fiber, std::string_view remark) {
  complain(names::crashed, fiber, remark);
  panic();
}

Task<std::int64_t> DriverTracer::within(const Fiber& fiber, Task<int> body) {
  Event call = noted({.action = Action::called}, &fiber);
  call.name = Note::of(call).function();
  if (call.name.empty()) co_return co_await body;
  tracer.emit(module, call);
  const int result = co_await body;
  tracer.leave_call(module, call.name, result);
  co_return result;
}

}  // namespace fabscope::driver
