#include "core/rules/general/rules.h"

namespace fabscope {
namespace {

constexpr Rule callback_twice{
    "callback.twice", Severity::error, "A completion callback runs a second time",
    "The first run gave the request back to its owner, who may have freed or reused it."};
constexpr Rule callback_late{
    "callback.late", Severity::error,
    "A callback runs after it was removed or its object was destroyed",
    "Its owner was promised that no callback follows, and may have freed the callback's context. "
    "Teardown must wait for a callback that is running, and prevent new ones."};
constexpr Rule callback_missed{
    "callback.missed", Severity::error, "An object is destroyed while it owes a callback",
    "Every accepted request must complete, if only with a flush status. Otherwise its owner waits "
    "for ever or leaks the buffer."};

class CallbackRules final : public Judge {
 public:
  explicit CallbackRules(const Court& court) : Judge(court) {
    on(Action::entered, &CallbackRules::check_entry);
    on(Action::destroyed, &CallbackRules::check_debts);
  }

 private:
  void check_entry(const Event& event) {
    const Object* object = state_.find(event.object);
    const auto* callback = object == nullptr ? nullptr : object->as<CallbackState>();
    if (callback != nullptr && callback->once && callback->run_count != 0)
      report(callback_twice, event, "{} runs a second time", state_.path(event.object));
    else if (state_.is_dead(event.object) || (object != nullptr && state_.is_dead(object->parent)))
      report(callback_late, event, "{} runs after it was removed or its object was destroyed",
             state_.path(event.object));
  }

  void check_debts(const Event& event) {
    const Object* parent = state_.find(event.object);
    if (parent == nullptr || parent->live_child_count == 0) return;
    for (const Object* child : state_.objects()) {
      const auto* callback = child->as<CallbackState>();
      if (callback != nullptr && child->parent == parent->id && child->alive() && callback->once &&
          callback->run_count == 0)
        report(callback_missed, event, event.actor,
               fmt::format("{} is destroyed, but the {} registered at event {} never ran",
                           parent->name, child->name, raw(child->created)),
               {child->id});
    }
  }
};

}  // namespace

RuleSet callback_rules() {
  return {{&callback_twice, &callback_late, &callback_missed}, make_judge<CallbackRules>};
}

}  // namespace fabscope
