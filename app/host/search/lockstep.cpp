#include "app/host/search/lockstep.h"

#include <thread>

#include "app/host/programs/hosting.h"
#include "core/base/lookup.h"
#include "core/rules/general/program_events.h"
#include "replay/run/source_stacks.h"

namespace fabscope::host {
namespace {

using namespace std::chrono_literals;

// No hold outlasts these, however busy other threads are. Real devices make progress too.
constexpr Clock::duration longest_hold = 500ms;
constexpr std::uint64_t most_turns_held = 2000;
/// A hold waits so long for a thread that sleeps, since that may only be looking again.
constexpr Clock::duration short_sleep = 3ms;
/// Enough for every retry of a request that a slow receiver is not ready for.
constexpr unsigned max_advances = 20;

}  // namespace

void Lockstep::begin(const Stage& stage) {
  stage_ = stage;
  rest_ = std::make_unique<RestDetector>(stage.supervisor->id(), *stage.call_server);
  last_pause_ = last_deed_ = Clock::now();
  stage.call_server->before_closings = [this] {
    const Clock::time_point deadline = Clock::now() + longest_hold;
    while (!rest_->all_rest() && Clock::now() < deadline) std::this_thread::sleep_for(50us);
  };
}

bool Lockstep::has(Perturbation kind) const {
  return std::ranges::any_of(perturbed_, [&](const auto& it) { return it.decision.kind == kind; });
}

bool Lockstep::is_slow(const Held& held) const {
  return is_slowness(perturbed_[held.number].decision.kind);
}

bool Lockstep::is_held(const Caller& caller) const {
  return killed_.contains(caller.program) || std::ranges::any_of(held_, [&](const Held& it) {
           return is_slow(it) && it.thread == ThreadId(caller.program, caller.number);
         });
}

const Caller* Lockstep::next_in_line() const {
  std::vector<const Caller*> callers = stage_.call_server->callers_in_line();
  std::erase_if(callers, [this](const Caller* it) { return is_held(*it); });
  const auto first = std::ranges::min_element(callers, {}, [this](const Caller* it) {
    const ThreadId thread{it->program, it->number};
    return std::tuple(is_idle(*it), entry_or(last_turns_, thread), thread);
  });
  return first == callers.end() ? nullptr : *first;
}

bool Lockstep::holds_anything(std::optional<std::size_t> command) const {
  const Caller* next = next_in_line();
  return (next != nullptr && !is_idle(*next)) || std::ranges::any_of(held_, [&](const Held& it) {
           return !command || perturbed_[it.number].decision.call.command == command;
         });
}

bool Lockstep::is_overdue(const Held& held) const {
  return Clock::now() > held.since + longest_hold ||
         turn_count_ > held.first_turn + most_turns_held;
}

bool Lockstep::act(std::optional<std::size_t> starting) {
  note_new_holds();
  const Clock::time_point now = Clock::now();
  const Caller* next = next_in_line();
  if (next == nullptr && held_.empty() && !programs().time_to_next_step()) {
    last_pause_ = now;
    return false;
  }
  if (!held_.empty() && is_overdue(held_.front())) {
    release(0);
    return true;
  }
  // Programs that never stop calling must not stop the machine's timers.
  if (now > last_pause_ + longest_hold && held_.empty()) {
    last_pause_ = now;
    return false;
  }
  const bool is_quiet =
      rest_->all_rest() && !stage_.call_server->has_input(stage_.supervisor->socket());
  if (!is_quiet && now < last_deed_ + longest_hold) return true;
  if (next != nullptr && (!is_idle(*next) || held_.empty())) {
    // One that only tries again leaves time to pass.
    const bool was_idle = is_idle(*next);
    take_turn(*next);
    return !was_idle || next_in_line() != nullptr;
  }
  // What waits for all commands to have started must get its chance to overtake.
  if (starting && !held_.empty() && !holds_anything(starting)) return true;
  if (go_on_without_calls()) return true;
  last_deed_ = last_pause_ = now;
  return false;
}

Time Lockstep::reach_of_time() const {
  // A thread may be slow for any time, but a device is not, so that no timeout is its fault.
  if (programs().awaits_program()) return {};
  if (!held_.empty() && held_.back().advance_count == max_advances) return {};
  if (!held_.empty()) {
    return std::ranges::all_of(held_, [this](const Held& it) { return is_slow(it); }) ? 600ms : 1ms;
  }
  const bool awaits_resend = has(Perturbation::lost_request) || has(Perturbation::lost_answer) ||
                             has(Perturbation::link_down);
  return awaits_resend && !rest_->any_sleeps() ? 10s : 0s;
}

bool Lockstep::go_on_without_calls() {
  if (programs().time_to_next_step().value_or(max_time) <= reach_of_time()) {
    if (!held_.empty()) ++held_.back().advance_count;
    stage_.call_server->submit(ProgramCall::of(program_event::Advance{}));
    return true;
  }
  if (held_.empty()) return false;
  // A thread that spins may have been told something outside the machine.
  if (std::exchange(stirred_at_, last_deed_) != last_deed_) {
    rest_->stir();
    if (!rest_->all_rest()) return true;
  }
  if (Clock::now() > last_deed_ + short_sleep || !rest_->any_sleeps()) release(held_.size() - 1);
  return true;
}

void Lockstep::take_turn(const Caller& caller) {
  last_turns_[{caller.program, caller.number}] = ++turn_count_;
  last_deed_ = Clock::now();
  if (!is_idle(caller)) rest_->note_turn(caller.thread);
  const ProgramCall& call = caller.call;
  // How often a thread polls in vain is a matter of timing, so those calls are not counted.
  if (caller.turn == Caller::Turn::to_return || programs().service(call) == nullptr ||
      programs().trait_of(call) == CallTrait::polls_descriptor ||
      programs().trait_of(call) == CallTrait::closes_descriptor || programs().empty_poll(call)) {
    stage_.call_server->give_turn(caller);
    return;
  }
  const Peer& peer = stage_.call_server->peer(caller.program);
  CallId id{peer.command, peer.place, call.name};
  id.ordinal = ++ordinals_[id];
  ++call_count_;
  const bool is_contended =
      std::ranges::any_of(stage_.call_server->callers_in_line(),
                          [&](const Caller* it) { return it != &caller && !is_idle(*it); });
  if (is_contended && contended_places_.emplace(caller.program, call.name, call.stack).second)
    contended_.push_back(id);
  const std::string_view stack = programs().stack_of(call);
  CallSite site{caller.program, nodes_[peer.command], call.name, program_trace::place_in(stack, 3),
                programs().leeway(call)};
  const Perturbation kind = chooser_.choose(id, stack, site.leeway);
  std::erase_if(released_, [&](std::size_t it) { return !perturbed_[it].note_follower(site); });
  if (kind != Perturbation::slow_call)
    for (const Held& held : held_) perturbed_[held.number].note_overtaker(site);
  if (kind == Perturbation::none)
    stage_.call_server->give_turn(caller);
  else
    perturb(caller, {std::move(id), kind}, std::move(site));
}

void Lockstep::perturb(const Caller& caller, Decision decision, CallSite site) {
  CallServer& call_server = *stage_.call_server;
  const Perturbation kind = decision.kind;
  const Held held{perturbed_.size(), {caller.program, caller.number}, Clock::now(), turn_count_};
  call_server.submit(ProgramCall::of(program_event::Perturb{.number = held.number,
                                                            .kind = kind,
                                                            .command = decision.call.command,
                                                            .process = decision.call.process,
                                                            .ordinal = decision.call.ordinal},
                                     caller.program, caller.number, decision.call.name));
  perturbed_.emplace_back(std::move(decision), std::move(site));
  fatal_faults_.note(kind, stage_.run->state());
  if (kind == Perturbation::death) {
    killed_.insert(caller.program);
    call_server.kill(caller.program);
    return;
  }
  if (kind != Perturbation::slow_call)
    call_server.give_turn(caller, kind == Perturbation::slow_return);
  (is_slowness(kind) ? held_ : expected_).push_back(held);
}

void Lockstep::note_new_holds() {
  std::erase_if(expected_, [this](const Held& it) {
    const bool has_begun = programs().holds().contains(it.number);
    if (has_begun) held_.push_back(it);
    return has_begun;
  });
}

void Lockstep::release(std::size_t index) {
  const Held held = held_[index];
  held_.erase(held_.begin() + static_cast<std::ptrdiff_t>(index));
  last_deed_ = Clock::now();
  if (!is_slow(held)) {
    released_.push_back(held.number);
    stage_.call_server->submit(ProgramCall::of(program_event::Release{.number = held.number}));
    return;
  }
  for (const Caller* caller : stage_.call_server->callers_in_line())
    if (held.thread == ThreadId(caller->program, caller->number)) {
      rest_->note_turn(caller->thread);
      stage_.call_server->give_turn(*caller);
      return;
    }
}

void Lockstep::release_all() {
  note_new_holds();
  std::erase_if(held_, [this](const Held& it) { return is_slow(it); });
  while (!held_.empty()) release(0);
}

void Lockstep::conclude(Result& result, const Verdict& ends) {
  constexpr std::size_t max_told = 10;
  Verdict& verdict = result.outcome.verdict;
  fatal_faults_.judge(result, ends);
  if (!verdict.failed()) return;
  if (perturbed_.empty()) verdict.examined.emplace_back("fails with no perturbation");
  for (std::size_t index = 0; index < std::min(max_told, perturbed_.size()); ++index)
    verdict.examined.push_back(std::string(index == 0 ? first_cause_lead : further_cause_lead) +
                               perturbed_[index].text());
  if (perturbed_.size() > max_told)
    verdict.examined.push_back(fmt::format("and with {} more", perturbed_.size() - max_told));
}

}  // namespace fabscope::host
