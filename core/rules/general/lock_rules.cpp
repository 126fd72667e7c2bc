#include <algorithm>

#include "core/rules/general/rules.h"
#include "core/rules/general/wait_chain.h"

namespace fabscope {
namespace {

constexpr Rule deadlock{
    "lock.deadlock", Severity::error, "Threads wait for each other in a cycle",
    "The message lists the cycle. Callbacks are a common way in: they run under the driver's "
    "locks, so a caller must not hold a lock that its callback takes while it calls something "
    "that waits for callbacks, such as destroy."};
constexpr Rule not_held{
    "lock.not-held", Severity::error, "A thread releases a lock that it does not hold",
    "The reference ignores the release; a real mutex would let a second thread in."};
constexpr Rule held_at_exit{"lock.held-at-exit", Severity::error,
                            "A thread ends while it holds a lock",
                            "Nobody can take that lock again."};

class LockRules final : public Judge {
 public:
  explicit LockRules(const Court& court) : Judge(court) {
    on({Action::requested, Action::waiting}, &LockRules::check_cycle);
    on(Action::unlocked, &LockRules::check_release);
    on(Action::changed, &LockRules::check_exit);
  }

 private:
  void check_cycle(const Event& event) {
    const WaitChain chain = WaitChain::follow(state_, event.thread, event.object);
    // A thread that only queues behind an earlier deadlock is not a new one.
    if (chain.cyclic && chain.links.back().blocker == event.thread)
      report(deadlock, event, chain.culprit(state_, event.actor), chain.describe(state_),
             chain.objects());
  }

  void check_release(const Event& event) {
    const auto* lock = state_.find<LockState>(event.object);
    if (lock != nullptr && lock->holder != event.thread)
      report(not_held, event, "{} releases {}, which it does not hold", state_.name(event.thread),
             state_.name(event.object));
  }

  void check_exit(const Event& event) {
    if (event.object != event.thread || !event.as<StateChange>().halted) return;
    std::vector<ObjectId> kept;
    for (const ObjectId id : state_.held_locks())
      if (state_.find<LockState>(id)->holder == event.thread) kept.push_back(id);
    std::ranges::sort(kept);
    for (const ObjectId id : kept)
      report(held_at_exit, event, state_.find<LockState>(id)->taken_by,
             fmt::format("{} ends while it holds {}", state_.name(event.thread), state_.name(id)),
             {id});
  }
};

}  // namespace

RuleSet lock_rules() { return {{&deadlock, &not_held, &held_at_exit}, make_judge<LockRules>}; }

}  // namespace fabscope
