#include "core/trace/tracer.h"

#include <fmt/format.h>

namespace fabscope {

void Tracer::stamp(ObjectId object, std::string_view transport, Event& event) const {
  event.seq = Seq{event_count_ + 1};
  event.time = now;
  event.cause = context.cause;
  event.transport = transport;
  event.object = object;
  event.thread = context.thread;
  event.actor = context.actor;
}

void Tracer::emit_in_place(ObjectId object, std::string_view transport, Event& event) {
  stamp(object, transport, event);
  ++event_count_;
  context.cause = event.seq;
  sink_->accept(event);
}

ObjectId Tracer::emit_new(ObjectId parent, std::string_view transport, Event& event) {
  const ObjectId child{++object_count_};
  // Every shape that makes an object has the parent first.
  event.values[0] = raw(parent);
  emit_in_place(child, transport, event);
  return child;
}

Subject Tracer::create(Subject parent, ObjectType type, std::string_view name) {
  return emit_new(parent, {.action = Action::created, .name = name}, Creation{.type = type});
}

Subject Tracer::create_queue_pair(Subject parent, ObjectId node, std::uint32_t number) {
  const std::string name = fmt::format("qp-{:#x}", number);
  return emit_new(parent, {.action = Action::created, .name = name},
                  QueuePairCreation{.node = node, .qpn = number});
}

void Tracer::destroy(Subject subject) { emit(subject, {.action = Action::destroyed}); }

void Tracer::set_state(Subject subject, std::string_view state) {
  emit(subject, {.action = Action::changed, .name = state});
}

void Tracer::halt(Subject subject, std::string_view state) {
  Event event = Event{.action = Action::changed, .name = state}.with(StateChange{.halted = true});
  event.omit_from(&StateChange::peer);
  emit(subject, std::move(event));
}

void Tracer::enter_call(Subject subject, std::string_view name) {
  emit(subject, {.action = Action::called, .name = name});
}

void Tracer::leave_call(Subject subject, std::string_view name, std::int64_t result,
                        ObjectId handle) {
  Event event{.action = Action::returned, .name = name};
  event.set(CallReturn{.result = result, .handle = handle});
  if (handle == ObjectId::none) event.omit_from(&CallReturn::handle);
  emit(subject, std::move(event));
}

Subject Tracer::register_callback(Subject parent, std::string_view name, bool once) {
  return emit_new(parent, {.action = Action::registered, .name = name},
                  CallbackCreation{.once = once});
}

void Tracer::enter_callback(Subject callback, std::string_view name, std::uint64_t status,
                            std::uint64_t size) {
  emit(callback, {.action = Action::entered, .name = name},
       CallbackEntry{.status = status, .size = size});
}

void Tracer::leave_callback(Subject callback, std::string_view name) {
  emit(callback, {.action = Action::left, .name = name});
}

void Tracer::remove_callback(Subject callback, std::string_view name) {
  emit(callback, {.action = Action::removed, .name = name});
}

void Tracer::inject(Subject subject, std::string_view fault, std::uint64_t amount) {
  Event event{.action = Action::injected, .name = fault};
  if (amount != 0) event.set(Injection{.amount = amount});
  emit(subject, std::move(event));
}

void RingPointer::move_to(Tracer& tracer, std::uint32_t value) {
  tracer.emit(ring_, {.action = role_, .name = name_}, RingMove{.from = value_, .to = value});
  value_ = value;
}

Subject create_ring(Tracer& tracer, Subject parent, std::string_view name, RingGeometry geometry) {
  return tracer.emit_new(
      parent, {.action = Action::created, .name = name},
      RingCreation{.slots = geometry.slots, .modulus = geometry.modulus, .start = geometry.start});
}

}  // namespace fabscope
