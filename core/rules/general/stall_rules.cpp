#include <algorithm>
#include <set>

#include "core/rules/general/rules.h"
#include "core/rules/general/wait_chain.h"

namespace fabscope {
namespace {

constexpr Rule owed_completion{
    "stall.owed-completion", Severity::error, "A completion never comes",
    "All faults have healed and nothing is left to run, yet an accepted request has not completed. "
    "Look for a lost interrupt, a queue that was not armed or a timer that was not started."};
constexpr Rule blocked{"stall.blocked", Severity::error,
                       "A thread waits for something that never happens",
                       "The run ended with the thread still waiting. The message says for what."};
constexpr Rule livelock{"stall.livelock", Severity::error,
                        "The machine stays busy without getting anywhere",
                        "The run went on for the scenario's stall limit with no operation, "
                        "callback or message finishing, or it reached the step limit. For a run "
                        "that is merely long, raise the limit with 'limit steps=N stall=TIME'."};

class StallRules final : public Judge {
 public:
  explicit StallRules(const Court& court) : Judge(court) {
    on(machine_becomes(machine_state::healed), [this](const Event&) { healed_ = true; });
    on(machine_becomes(machine_state::disturbed), [this](const Event&) { healed_ = false; });
    on(machine_becomes(machine_state::idle), &StallRules::check_debts);
    on(machine_becomes(machine_state::finished), &StallRules::check_threads);
    on(machine_becomes(machine_state::stalled), [this](const Event& event) {
      report(livelock, event, "the run reached its limit of time without progress");
    });
    on(machine_becomes(machine_state::out_of_steps), [this](const Event& event) {
      report(livelock, event, "the run reached its limit of steps, or 73 years of virtual time");
    });
  }

 private:
  void check_debts(const Event& event) {
    if (!healed_) return;
    // A blocked callback or lock holds up completions, and is reported as what it is. One on a
    // dead node is not reported, and so explains nothing.
    const bool held_up = std::ranges::any_of(state_.threads(), [this](const Object* object) {
      const auto* thread = object->as<ThreadState>();
      return thread != nullptr && thread->blocked_on() != nullptr &&
             !state_.is_halted(object->id) &&
             (thread->callback() != nullptr || thread->blocked_on()->action == Action::requested);
    });
    if (held_up) return;
    for (const Object* object : state_.objects()) {
      const auto* callback = object->as<CallbackState>();
      if (callback == nullptr || !callback->once || !object->alive() ||
          state_.is_halted(object->id) || !stalled_.insert(object->parent).second)
        continue;
      report(owed_completion, {event.seq, object->id}, object->creator,
             "the machine is idle, but {} registered at event {} has not run",
             state_.path(object->id), raw(object->created));
    }
  }

  /// A program's process is in that of its command.
  [[nodiscard]] bool is_hosted(const Object& thread) const {
    const Object* process = state_.find(thread.parent);
    const Object* command = process == nullptr ? nullptr : state_.find(process->parent);
    return command != nullptr && command->type == ObjectType::process;
  }

  /// What a user's thread is stuck on, unless that is only the progress of other threads.
  [[nodiscard]] const ThreadState::Frame* own_wait_of(ObjectId id) const {
    const auto* thread = state_.find<ThreadState>(id);
    const auto* wait = thread == nullptr || !thread->user ? nullptr : thread->blocked_on();
    const bool is_own = wait != nullptr && wait->action != Action::requested &&
                        state_.find<ThreadState>(wait->object) == nullptr && !state_.is_halted(id);
    return is_own ? wait : nullptr;
  }

  /// The wait of another thread that holds up a join, or a wait for a handle or an event.
  [[nodiscard]] const ThreadState::Frame* cause_of(const Object& thread,
                                                   const WaitChain& chain) const {
    if (!std::ranges::all_of(chain.links, [](const auto& it) { return it.awaited == it.blocker; }))
      return nullptr;
    const ObjectId last = chain.links.empty() ? thread.id : chain.links.back().blocker;
    const auto* state = state_.find<ThreadState>(last);
    if (state == nullptr || state->blocked_on() == nullptr) return nullptr;
    if (state->blocked_on()->object != last) return own_wait_of(last);
    for (const Object* other : state_.threads())
      if (const auto* wait = own_wait_of(other->id)) return wait;
    return nullptr;
  }

  void check_threads(const Event& /*event*/) {
    for (const Object* object : state_.threads()) {
      const auto* thread = object->as<ThreadState>();
      const auto* wait = thread == nullptr ? nullptr : thread->blocked_on();
      if (wait == nullptr || state_.is_halted(object->id)) continue;
      // A hosted program chooses what to wait for, so it answers for that.
      if (is_hosted(*object)) {
        report(blocked, {wait->seq, object->id}, object->id,
               fmt::format("{} waits for ever for {}{}", object->name, wait->name,
                           wait->object == object->id ? "" : " on " + state_.name(wait->object)),
               {wait->object});
        continue;
      }
      const WaitChain chain = WaitChain::follow(state_, object->id, wait->object);
      if (chain.cyclic) continue;
      const ThreadState::Frame* cause = cause_of(*object, chain);
      report(blocked, {wait->seq, object->id},
             cause == nullptr ? chain.culprit(state_, wait->actor) : cause->actor,
             chain.links.empty() ? fmt::format("{} waits for ever for {}", object->name, wait->name)
                                 : chain.describe(state_),
             chain.objects());
    }
  }

  bool healed_ = false;
  std::set<ObjectId> stalled_;  ///< One finding an object is enough.
};

}  // namespace

RuleSet stall_rules() { return {{&owed_completion, &blocked, &livelock}, make_judge<StallRules>}; }

}  // namespace fabscope
