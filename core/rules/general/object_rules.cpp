#include "core/rules/general/rules.h"

namespace fabscope {
namespace {

constexpr Rule use_after_destroy{
    "object.use-after-destroy", Severity::error, "An object is used after it was destroyed",
    "In a real driver this is a use after free. The reference refuses the call with -EBADF. Look "
    "for the event that destroyed the object, and for what should have ordered the two."};
constexpr Rule double_destroy{"object.double-destroy", Severity::error,
                              "An object is released twice",
                              "A second call to release an object began while the first was "
                              "running or after it. The reference refuses it with -EBADF."};
constexpr Rule destroyed_in_use{"object.destroyed-in-use", Severity::error,
                                "An object is destroyed while another thread is in a call on it",
                                "The other thread would go on with freed memory. Callers must make "
                                "sure that no call on a handle is running before they release it."};
constexpr Rule object_leak{
    "object.leak", Severity::error, "An object outlives its parent",
    "Something that was made for an object (memory, a mapping, a queue) remains after that object "
    "was destroyed, so nothing can release it any more. Error paths are the usual cause."};
constexpr Rule left_open{"object.left-open", Severity::warning,
                         "A handle or buffer is never released",
                         "The run ended while a thread still held something that it had made."};

class ObjectRules final : public Judge {
 public:
  explicit ObjectRules(const Court& court) : Judge(court) {
    on({Action::destroyed, Action::changed, Action::produced, Action::consumed, Action::published,
        Action::requested, Action::taken, Action::unlocked},
       [this](const Event& event) { check_alive(event, event.object); });
    on(Kind::call, &ObjectRules::check_call);
    on(Action::destroyed, &ObjectRules::check_destruction);
    on(machine_becomes(machine_state::finished), &ObjectRules::check_handles);
  }

 private:
  void check_alive(const Event& event, ObjectId id) {
    if (!state_.is_dead(id)) return;
    const Object* object = state_.find(id);
    report(use_after_destroy, event, "{} is used ({}) after it was destroyed{}", state_.name(id),
           event.kind() == Kind::call ? event.name : name_of(event.action),
           object == nullptr ? "" : fmt::format(" at event {}", raw(object->destroyed)));
  }

  void check_call(const Event& event) {
    const Object* object = state_.find(event.object);
    if (event.action == Action::closing && object != nullptr && object->closing) {
      report(double_destroy, event, "{} is called again on {}", event.name, object->name);
      return;
    }
    check_alive(event, event.object);
    for (std::size_t index = 0; index < event.shape.size(); ++index)
      if (event.shape[index].format == Format::object && event.object_at(index) != event.object)
        check_alive(event, event.object_at(index));
  }

  void check_destruction(const Event& event) {
    const Object* object = state_.find(event.object);
    if (object == nullptr || (object->live_child_count == 0 && !object->closing)) return;
    const auto* destroyer = state_.find<ThreadState>(event.thread);
    const ObjectId caller = destroyer == nullptr || destroyer->frames.empty()
                                ? event.actor
                                : destroyer->frames.back().actor;
    const auto check = [&](const Object* other) {
      // An owed callback has a rule of its own.
      if (other->parent == object->id && other->alive() && other->type != ObjectType::callback)
        report(object_leak, event, event.actor,
               fmt::format("{} '{}' remains after {} was destroyed", name_of(other->type),
                           other->name, object->name),
               {other->id});
      const auto* thread = other->as<ThreadState>();
      if (thread == nullptr || other->id == event.thread) return;
      for (const ThreadState::Frame& frame : thread->frames)
        if (frame.action == Action::called && frame.object == object->id)
          report(destroyed_in_use, event, caller,
                 fmt::format("{} is destroyed while {} is still in {} on it", object->name,
                             other->name, frame.name),
                 {other->id});
    };
    if (object->live_child_count != 0)
      std::ranges::for_each(state_.objects(), check);
    else
      std::ranges::for_each(state_.thread_ids(), check,
                            [this](ObjectId id) { return state_.find(id); });
  }

  void check_handles(const Event& /*event*/) {
    for (const Object* object : state_.objects()) {
      const bool own_buffer = object->type == ObjectType::block && object->creator == object->owner;
      if (!object->alive() || object->closing || !(object->is_handle || own_buffer)) continue;
      // A call can return a pointer whose object has ended already; it then names its node.
      if (object->type != ObjectType::node && !state_.is_halted(object->parent))
        report(left_open, {object->created, object->id}, object->owner, "{} is never released",
               state_.path(object->id));
    }
  }
};

}  // namespace

RuleSet object_rules() {
  return {{&use_after_destroy, &double_destroy, &destroyed_in_use, &object_leak, &left_open},
          make_judge<ObjectRules>};
}

}  // namespace fabscope
