#pragma once

#include "core/trace/vocabulary.h"

namespace fabscope {

inline constexpr std::string_view core_transport = "core";

/// An object as its maker holds it, to emit events about it.
struct Subject {
  ObjectId id = ObjectId::none;
  std::string_view transport = core_transport;

  [[nodiscard]] bool exists() const { return id != ObjectId::none; }
  /// The same object as a parent whose new children belong to another transport.
  [[nodiscard]] Subject in(std::string_view other) const { return {id, other}; }
};

/// Who is running now, and the event that its next one follows from.
struct TraceContext {
  ObjectId thread = ObjectId::none;
  ObjectId actor = ObjectId::none;
  Seq cause = Seq::none;
};

/// Numbers events and objects, and stamps each event with its time, thread and cause.
class Tracer {
 public:
  explicit Tracer(EventSink& sink) : sink_(&sink) {}

  TraceContext context;
  Time now{};

  /// Completes `event` as `emit` would, without emitting it.
  void stamp(Subject subject, Event& event) const { stamp(subject.id, subject.transport, event); }
  void emit(Subject subject, Event&& event) { emit_in_place(subject.id, subject.transport, event); }
  void emit(Subject subject, const Event& event) { emit(subject, Event(event)); }

  /// Emits an event that makes a child of `parent`, filling in its first value.
  Subject emit_new(Subject parent, Event&& event) {
    return {emit_new(parent.id, parent.transport, event), parent.transport};
  }
  Subject emit_new(Subject parent, const Event& event) { return emit_new(parent, Event(event)); }
  template <class V>
  void emit(Subject subject, Event&& event, const V& values) {
    event.set(values);
    emit(subject, std::move(event));
  }
  template <class V>
  Subject emit_new(Subject parent, Event&& event, const V& values) {
    event.set(values);
    return emit_new(parent, std::move(event));
  }

  Subject create(Subject parent, ObjectType type, std::string_view name);
  Subject create_queue_pair(Subject parent, ObjectId node, std::uint32_t number);
  void destroy(Subject subject);
  void set_state(Subject subject, std::string_view state);
  /// Enters a state in which no progress is owed.
  void halt(Subject subject, std::string_view state);

  void enter_call(Subject subject, std::string_view name);
  void leave_call(Subject subject, std::string_view name, std::int64_t result,
                  ObjectId handle = ObjectId::none);

  Subject register_callback(Subject parent, std::string_view name, bool once);
  void enter_callback(Subject callback, std::string_view name, std::uint64_t status,
                      std::uint64_t size);
  void leave_callback(Subject callback, std::string_view name);
  void remove_callback(Subject callback, std::string_view name);

  void inject(Subject subject, std::string_view fault, std::uint64_t amount = 0);

 private:
  // An event is too large to copy on the way, and a Subject to be passed in registers.
  void stamp(ObjectId object, std::string_view transport, Event& event) const;
  void emit_in_place(ObjectId object, std::string_view transport, Event& event);
  ObjectId emit_new(ObjectId parent, std::string_view transport, Event& event);

  EventSink* sink_;
  std::uint64_t event_count_ = 0;
  std::uint32_t object_count_ = 0;
};

/// Attributes the events of a scope to another actor, on the same thread.
class ActingAs : Immovable {
 public:
  ActingAs(Tracer& tracer, ObjectId actor)
      : tracer_(tracer), previous_(std::exchange(tracer.context.actor, actor)) {}
  ~ActingAs() override { tracer_.context.actor = previous_; }

 private:
  Tracer& tracer_;
  ObjectId previous_;
};

/// One pointer of a ring, whose every move is an event.
class RingPointer {
 public:
  RingPointer() = default;
  RingPointer(Subject ring, Action role, std::string_view name, std::uint32_t start = 0)
      : ring_(ring), role_(role), name_(name), value_(start) {}

  [[nodiscard]] std::uint32_t value() const { return value_; }
  void move_to(Tracer& tracer, std::uint32_t value);
  void advance(Tracer& tracer) { move_to(tracer, value_ + 1); }

 private:
  Subject ring_;
  Action role_ = Action::published;
  std::string_view name_;
  std::uint32_t value_ = 0;
};

struct RingGeometry {
  std::uint64_t slots = 0;
  std::uint64_t modulus = std::uint64_t{1} << 32U;
  std::uint64_t start = 0;
};

Subject create_ring(Tracer& tracer, Subject parent, std::string_view name, RingGeometry geometry);

}  // namespace fabscope
