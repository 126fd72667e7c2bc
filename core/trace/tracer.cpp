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
  event.values[creation::parent] = raw(parent);
  emit_in_place(child, transport, event);
  return child;
}

Subject Tracer::create(Subject parent, ObjectType type, std::string_view name) {
  return emit_new(parent, {.action = Action::created,
                           .name = name,
                           .shape = creation::shape,
                           .values = {0, raw(type)}});
}

Subject Tracer::create_queue_pair(Subject parent, ObjectId node, std::uint32_t number) {
  const std::string name = fmt::format("qp-{:#x}", number);
  return emit_new(parent, {.action = Action::created,
                           .name = name,
                           .shape = queue_pair_creation::shape,
                           .values = {0, raw(ObjectType::queue_pair), raw(node), number}});
}

void Tracer::destroy(Subject subject) { emit(subject, {.action = Action::destroyed}); }

void Tracer::set_state(Subject subject, std::string_view state) {
  emit(subject, {.action = Action::changed, .name = state});
}

void Tracer::halt(Subject subject, std::string_view state) {
  emit(subject, {.action = Action::changed,
                 .name = state,
                 .shape = Shape(state_change::shape).first(1),
                 .values = {1}});
}

void Tracer::enter_call(Subject subject, std::string_view name) {
  emit(subject, {.action = Action::called, .name = name});
}

void Tracer::leave_call(Subject subject, std::string_view name, std::int64_t result,
                        ObjectId handle) {
  emit(subject, {.action = Action::returned,
                 .name = name,
                 .shape = Shape(call_return::shape).first(handle == ObjectId::none ? 1 : 2),
                 .values = {static_cast<std::uint64_t>(result), raw(handle)}});
}

Subject Tracer::register_callback(Subject parent, std::string_view name, bool once) {
  return emit_new(parent, {.action = Action::registered,
                           .name = name,
                           .shape = registration::shape,
                           .values = {0, once ? 1U : 0U}});
}

void Tracer::enter_callback(Subject callback, std::string_view name, std::uint64_t status,
                            std::uint64_t size) {
  emit(callback, {.action = Action::entered,
                  .name = name,
                  .shape = callback_entry::shape,
                  .values = {status, size}});
}

void Tracer::leave_callback(Subject callback, std::string_view name) {
  emit(callback, {.action = Action::left, .name = name});
}

void Tracer::remove_callback(Subject callback, std::string_view name) {
  emit(callback, {.action = Action::removed, .name = name});
}

void Tracer::inject(Subject subject, std::string_view fault, std::uint64_t amount) {
  emit(subject, {.action = Action::injected,
                 .name = fault,
                 .shape = amount == 0 ? Shape() : injection::shape,
                 .values = {amount}});
}

void RingPointer::move_to(Tracer& tracer, std::uint32_t value) {
  tracer.emit(
      ring_,
      {.action = role_, .name = name_, .shape = ring_move::shape, .values = {value_, value}});
  value_ = value;
}

Subject create_ring(Tracer& tracer, Subject parent, std::string_view name, RingGeometry geometry) {
  return tracer.emit_new(parent, {.action = Action::created,
                                  .name = name,
                                  .shape = ring_creation::shape,
                                  .values = {0, raw(ObjectType::ring), geometry.slots,
                                             geometry.modulus, geometry.start}});
}

}  // namespace fabscope
