#include <fmt/core.h>

#include <algorithm>

#include "core/transports/nvp2p/rules/rules.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule failure_residue{
    "nvp2p.failure-residue", Severity::error, "A call that fails leaves something behind",
    "After an error the client has nothing to release, and may free its context at once. So no "
    "pin, table or mapping may remain, and no callback may have run."};
constexpr Rule pin_transition{
    "nvp2p.pin-transition", Severity::error, "A pin ends twice, or in a way that it must not",
    "An ordinary pin ends once: by a put, or by one free callback, never both. A persistent pin "
    "ends only by its put."};
constexpr Rule destroy_order{
    "nvp2p.destroy-order", Severity::error, "destroy_callback runs early or a second time",
    "It tells the client that the P2P object is gone, so it runs at most once, and after the free "
    "callbacks of all of the object's pins."};

class LifetimeRules final : public Check {
 public:
  using Check::Check;

  void see(const Event& event) override {
    if (event.action == Action::allocated ||
        (event.action == Action::created && has_shape(event, shapes::pin)))
      if (const CallRecord* call = facts_.call_of(event.thread)) note_made(*call, event.object);
    if (const CallRecord* call = facts_.call_ended_by(event)) check_residue(event, *call);
    if (event.action == Action::entered) check_callback(event);
    const PinRecord* pin = event.action == Action::changed || event.action == Action::destroyed
                               ? facts_.pin(event.object)
                               : nullptr;
    if (pin == nullptr) return;
    if (event.action == Action::destroyed ? pin->live() : !may_enter(*pin, event))
      judge_.report(
          pin_transition, event,
          fmt::format("{} goes from {} to {}, after {} callbacks", state_.path(pin->id), pin->state,
                      event.action == Action::destroyed ? "nothing" : event.name,
                      pin->callbacks_left));
  }

 private:
  void note_made(const CallRecord& call, ObjectId object) {
    constexpr std::size_t usual_count = 8;
    std::vector<ObjectId>& made = made_[call.seq];
    made.reserve(usual_count);
    made.push_back(object);
  }

  [[nodiscard]] bool may_enter(const PinRecord& pin, const Event& event) const {
    const std::string_view from = pin.state;
    const std::string_view to = event.name;
    if (from.empty()) return to == names::pinning;
    if (from == names::pinning)
      return to == names::cancelled || to == (pin.persistent ? names::persistent : names::pinned);
    if (from == names::revoking) return to == names::revoked && pin.callbacks_left == 1;
    if (to == names::released) {
      const CallRecord* call = facts_.call_of(event.thread);
      return pin.live() && call != nullptr && call->table == pin.table &&
             (call->name == names::put_pages || call->name == names::put_pages_persistent);
    }
    return (from == names::pinned && to == names::revoking) ||
           (from == names::persistent && to == names::orphaned);
  }

  void check_callback(const Event& event) {
    const Object* callback = state_.find(event.object);
    const auto* runs = callback == nullptr ? nullptr : callback->as<CallbackState>();
    if (runs == nullptr) return;
    const PinRecord* pin = facts_.pin(callback->parent);
    if (pin != nullptr && (pin->state != names::revoking || pin->callbacks_entered != 0))
      judge_.report(pin_transition, event,
                    fmt::format("the callback of {} runs while it is {}, after {} earlier runs",
                                state_.path(pin->id), pin->state, pin->callbacks_entered));
    if (event.name != names::destroy_callback) return;
    if (runs->run_count != 0) judge_.report(destroy_order, event, "destroy_callback runs again");
    for (const auto& [id, other] : facts_.live_pins())
      if (other->p2p_object == callback->parent && !other->persistent)
        judge_.report(
            destroy_order, Evidence::of(event), event.actor,
            fmt::format("destroy_callback runs while {} is {}", state_.path(id), other->state),
            {id});
  }

  void check_residue(const Event& event, const CallRecord& call) {
    const auto made = made_.extract(call.seq);
    if (made.empty() || returned_value(event) >= 0) return;
    for (const ObjectId id : made.mapped()) {
      const PinRecord* pin = facts_.pin(id);
      const bool called_back = pin != nullptr && pin->callbacks_entered != 0;
      if (called_back || !state_.is_dead(id))
        judge_.report(failure_residue, {event.seq, id}, call.gpu.id,
                      fmt::format("{} fails, but {} {}", call.name, state_.path(id),
                                  called_back ? "has had its callback" : "remains"));
    }
  }

  /// By call. Extents are left out: another pin may share them by the time it fails.
  std::map<Seq, std::vector<ObjectId>> made_;
};

}  // namespace

CheckFamily lifetime_rules() {
  return {{&failure_residue, &pin_transition, &destroy_order},
          make_check<LifetimeRules>,
          {Action::allocated, Action::created, Action::returned, Action::entered, Action::changed,
           Action::destroyed}};
}

}  // namespace fabscope::nvp2p
