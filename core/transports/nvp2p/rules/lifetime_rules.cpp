#include "core/transports/nvp2p/rules/facts.h"
#include "core/transports/nvp2p/rules/rules.h"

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

class LifetimeRules final : public Judge {
 public:
  explicit LifetimeRules(const Court& court) : Judge(court) {
    on(own(Action::allocated), &LifetimeRules::note_made);
    on(own(Action::created), [this](const Event& event) {
      if (event.has<PinCreation>()) note_made(event);
    });
    on(own(Action::returned), &Facts::call_ended_by, &LifetimeRules::check_residue);
    on(own(Action::entered), &Facts::pin_of_callback, &LifetimeRules::check_free_callback);
    on(own(Action::entered).named(names::destroy_callback), &LifetimeRules::check_destroy_callback);
    on(own(Action::changed), &Facts::pin_of, &LifetimeRules::check_change);
    on(own(Action::destroyed), &Facts::pin_of, &LifetimeRules::check_end);
  }

 private:
  void note_made(const Event& event) {
    if (const CallRecord* call = facts_.call_around(event))
      made_[call->seq].push_back(event.object);
  }

  void check_change(const Event& event, const PinRecord& pin) {
    if (!may_enter(pin, event)) report_transition(event, pin, event.name);
  }

  void check_end(const Event& event, const PinRecord& pin) {
    if (pin.live()) report_transition(event, pin, "nothing");
  }

  void report_transition(const Event& event, const PinRecord& pin, std::string_view to) {
    report(pin_transition, event, "{} goes from {} to {}, after {} callbacks", state_.path(pin.id),
           pin.state, to, pin.callbacks_left);
  }

  [[nodiscard]] bool may_enter(const PinRecord& pin, const Event& event) const {
    const std::string_view from = pin.state;
    const std::string_view to = event.name;
    if (from.empty()) return to == names::pinning;
    if (from == names::pinning)
      return to == names::cancelled || to == (pin.persistent ? names::persistent : names::pinned);
    if (from == names::revoking) return to == names::revoked && pin.callbacks_left == 1;
    if (to == names::released) {
      const CallRecord* call = facts_.call_around(event);
      return pin.live() && call != nullptr && call->table == pin.table &&
             (call->name == names::put_pages || call->name == names::put_pages_persistent);
    }
    return (from == names::pinned && to == names::revoking) ||
           (from == names::persistent && to == names::orphaned);
  }

  void check_free_callback(const Event& event, const PinRecord& pin) {
    if (pin.state != names::revoking || pin.callbacks_entered != 0)
      report(pin_transition, event, "the callback of {} runs while it is {}, after {} earlier runs",
             state_.path(pin.id), pin.state, pin.callbacks_entered);
  }

  void check_destroy_callback(const Event& event) {
    const Object* callback = state_.find(event.object);
    const auto* runs = callback == nullptr ? nullptr : callback->as<CallbackState>();
    if (runs == nullptr) return;
    if (runs->run_count != 0) report(destroy_order, event, "destroy_callback runs again");
    for (const auto& [id, other] : facts_.live_pins())
      if (other->p2p_object == callback->parent && !other->persistent)
        report(destroy_order, event, event.actor,
               fmt::format("destroy_callback runs while {} is {}", state_.path(id), other->state),
               {id});
  }

  void check_residue(const Event& event, const CallRecord& call) {
    const auto made = made_.extract(call.seq);
    if (made.empty() || event.as<CallReturn>().result >= 0) return;
    for (const ObjectId id : made.mapped()) {
      const PinRecord* pin = facts_.pin(id);
      const bool called_back = pin != nullptr && pin->callbacks_entered != 0;
      if (called_back || !state_.is_dead(id))
        report(failure_residue, {event.seq, id}, call.gpu.id, "{} fails, but {} {}", call.name,
               state_.path(id), called_back ? "has had its callback" : "remains");
    }
  }

  const Facts& facts_ = facts<Facts>();
  /// By call. Extents are left out: another pin may share them by the time it fails.
  std::map<Seq, std::vector<ObjectId>> made_;
};

}  // namespace

RuleSet lifetime_rules() {
  return {{&failure_residue, &pin_transition, &destroy_order},
          make_judge<LifetimeRules>,
          transport_name};
}

}  // namespace fabscope::nvp2p
