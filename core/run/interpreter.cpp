#include "core/run/interpreter.h"

#include <algorithm>

#include "core/base/forget_ended.h"
#include "core/base/input_error.h"
#include "core/scenario/errno_names.h"
#include "core/scenario/lock_handle.h"
#include "core/trace/vocabulary.h"

namespace fabscope {
namespace {

/// The variable that the statement names at that place among its arguments and then its members.
std::optional<std::size_t> variable_at(const Statement& statement, std::size_t index) {
  const std::vector<Argument>& arguments = statement.operation->arguments;
  if (index >= arguments.size()) return statement.members[index - arguments.size()].variable;
  if (arguments[index].type != Argument::Type::handle || statement.values[index] < reference::first)
    return std::nullopt;
  return statement.values[index] - reference::first;
}

bool lacks_a_handle(const Operation& operation, const Call& call) {
  for (std::size_t index = 0; const Argument& argument : operation.arguments) {
    if (argument.type == Argument::Type::handle && !call.handles[index] &&
        call.values[index] != reference::absent)
      return true;
    ++index;
  }
  for (std::size_t index = 0; index < call.members.size(); ++index)
    if (call.members[index].variable && !call.member_handles[index]) return true;
  return false;
}

/// The variables that the block's `unlock` statements name.
std::vector<std::size_t> locks_released_in(const Statements& block) {
  std::vector<std::size_t> locks;
  for (const Statement& statement : block) {
    std::ranges::copy(locks_released_in(statement.body), std::back_inserter(locks));
    if (statement.operation != nullptr && statement.operation->name == "unlock")
      if (const auto lock = variable_at(statement, 0)) locks.push_back(*lock);
  }
  return locks;
}

}  // namespace

Interpreter::Interpreter(const Scenario& scenario, const Registry& registry, Machine& machine)
    : scenario_(scenario),
      registry_(registry),
      machine_(machine),
      variables_(scenario.variables.size()),
      watches_(scenario.watches.size()),
      watch_index_(scenario.watches),
      callback_runs_(scenario.callbacks.size()) {
  for (const Scenario::UnknownName& name : scenario.unknown_names) unseen_names_.push_back(&name);
}

Interpreter::~Interpreter() {
  // A blocked task can hold a handle to its own thread.
  for (const auto& handle : threads_) handle->thread.discard();
  for (const ResourcePtr& device : devices_) device->discard_tasks();
  variables_.clear();
  while (!devices_.empty()) devices_.pop_back();
}

void Interpreter::start() {
  for (const Statement& declaration : scenario_.declarations) {
    Call call = prepare(declaration, {});
    call.scenario = &scenario_;
    call.made = devices_.emplace_back(declaration.operation->declare(call));
    conclude(declaration, call, 0);
  }
  for (const Scenario::ThreadPlan& plan : scenario_.threads)
    if (variables_[plan.home].assigned) start_thread(plan);
  if (first_node_ == nullptr && !scenario_.threads.empty())
    throw InputError("each thread is in a process that another makes");
}

void Interpreter::start_thread(const Scenario::ThreadPlan& plan) {
  Resource& home = *variables_[plan.home].resource;
  auto* process = dynamic_cast<Process*>(&home);
  Node& node = process == nullptr ? *home.as_node() : *process->node;
  if (first_node_ == nullptr) first_node_ = &node;
  if (process != nullptr) ++process->running_thread_count;
  ThreadHandle& handle = *threads_.emplace_back(std::make_shared<ThreadHandle>(
      machine_, node, home.subject, scenario_.variables[plan.variable].name));
  if (process != nullptr) process->threads.push_back(&handle.thread);
  assign(plan.variable, threads_.back());
  ++running_thread_count_;
  handle.thread.start(run_thread(handle, plan.body, {&node, process, handle.subject}));
}

void Interpreter::assign(std::size_t variable, ResourcePtr resource) {
  Variable& target = variables_[variable];
  target.resource = std::move(resource);
  target.assigned = true;
  target.waiters.wake_all();
  // The threads of a declared process start once the whole machine is there.
  if (first_node_ == nullptr || scenario_.variables[variable].type != handle_type::process) return;
  made_processes_.push_back(target.resource);
  for (const Scenario::ThreadPlan& plan : scenario_.threads) {
    if (plan.home != variable) continue;
    if (target.resource) {
      start_thread(plan);
    } else if (!variables_[plan.variable].assigned) {
      assign(plan.variable, nullptr);
      give_up_handles(plan.body);
    }
  }
}

void Interpreter::start_extra(Statement statement) {
  if (first_node_ == nullptr) throw InputError("the scenario has no thread to run it beside");
  variables_.resize(scenario_.variables.size());
  extra_bodies_.emplace_back().push_back(std::move(statement));
  ThreadHandle& handle = *threads_.emplace_back(
      std::make_shared<ThreadHandle>(machine_, *first_node_, first_node_->subject,
                                     fmt::format("injected.{}", extra_bodies_.size())));
  ++running_thread_count_;
  handle.thread.start(
      run_thread(handle, extra_bodies_.back(), {first_node_, nullptr, handle.subject}));
}

void Interpreter::observe(const Event& event, const State& state) {
  for (const std::size_t index : watch_index_.candidates(event, state)) {
    if (!scenario_.watches[index].matches(event, state, registry_.layouts())) continue;
    if (watches_[index].match_count++ == 0) watches_[index].first_match = event.seq;
    watches_[index].waiters.wake_all();
  }
  std::erase_if(unseen_names_, [&](const auto* unknown) {
    return unknown->is_part ? event.name.contains(unknown->name) : unknown->name == event.name;
  });
}

std::vector<std::size_t> Interpreter::skipped_lines() const {
  std::vector<std::size_t> lines;
  for (std::size_t line = 1; line < line_uses_.size(); ++line)
    if (line_uses_[line] == LineUse::skipped) lines.push_back(line);
  return lines;
}

Task<> Interpreter::run_thread(ThreadHandle& handle, const Statements& body, Caller caller) {
  const Frame frame{caller, nullptr};
  co_await run_block(body, frame);
  if (exiting(frame)) {
    give_up_handles(body);
    // It is not to blame for a lock that it was stopped from releasing.
    for (const std::size_t variable : locks_released_in(body))
      if (auto* lock = dynamic_cast<LockHandle*>(variables_[variable].resource.get());
          lock != nullptr && lock->held_here())
        lock->release();
  }
  if (caller.process != nullptr && --caller.process->running_thread_count == 0)
    co_await release_holdings(caller);
  machine_.tracer.halt(handle.subject, "ended");
  handle.ended = true;
  handle.joiners.wake_all();
  if (--running_thread_count_ == 0)
    for (const ResourcePtr& device : devices_) device->on_threads_ended();
}

void Interpreter::give_up_handles(const Statements& block) {
  for (const Statement& statement : block) {
    give_up_handles(statement.body);
    if (statement.variable && !variables_[*statement.variable].assigned)
      assign(*statement.variable, nullptr);
  }
}

Task<> Interpreter::release_holdings(Caller caller) {
  std::vector<Process::Holding>& holdings = caller.process->holdings;
  // Within each of the two groups, the newest goes first.
  std::array<std::vector<Process::Holding>, 2> groups;
  for (Process::Holding& holding : holdings)
    groups[holding.consumer->first_at_exit ? 1 : 0].push_back(std::move(holding));
  holdings = std::move(groups[0]);
  std::ranges::move(groups[1], std::back_inserter(holdings));
  while (!holdings.empty()) {
    const Process::Holding holding = std::move(holdings.back());
    holdings.pop_back();
    if (holding.resource->released) continue;
    const Statement release{holding.consumer, {reference::self}};
    const Frame frame{caller, holding.resource};
    co_await run_operation(release, frame);
  }
  machine_.tracer.halt(caller.process->subject, "exited");
}

Task<> Interpreter::run_callback(std::size_t index, Caller caller, ResourcePtr self) {
  // Callbacks that cause each other without end would otherwise exhaust the real stack.
  constexpr std::size_t max_callback_depth = 64;
  const Scenario::Callback& callback = scenario_.callbacks[index];
  if (callback.times != 0 && callback_runs_[index] >= callback.times) co_return;
  if (callback_depth_ == max_callback_depth) {
    has_cut_a_callback_ = true;
    co_return;
  }
  ++callback_runs_[index];
  const ActingAs owner(machine_.tracer, caller.thread.id);
  const Frame frame{caller, std::move(self)};
  ++callback_depth_;
  co_await run_block(callback.body, frame);
  --callback_depth_;
}

bool Interpreter::exiting(const Frame& frame) {
  return !frame.self && frame.caller.process != nullptr && frame.caller.process->exiting;
}

Task<> Interpreter::run_block(const Statements& block, const Frame& frame) {
  for (const Statement& statement : block) {
    if (!statement.body.empty()) {
      for (std::uint64_t round = 0; round < statement.count && !exiting(frame); ++round)
        co_await run_block(statement.body, frame);
      continue;
    }
    co_await yield(machine_.scheduler);
    if (exiting(frame)) break;
    if (statement.operation == nullptr) {
      co_await wait_until(statement);
      continue;
    }
    bool goes_on = true;
    if (awaited_variable(statement)) goes_on = co_await wait_for_handles(statement, frame);
    if (goes_on) co_await run_operation(statement, frame);
  }
}

Task<> Interpreter::wait_until(const Statement& statement) {
  Watch& watch = watches_[statement.watch];
  if (watch.match_count >= statement.count) co_return;
  const Subject thread = Thread::current(machine_.scheduler).subject();
  const std::string_view what = scenario_.watches[statement.watch].text();
  machine_.tracer.emit(thread, {.action = Action::waiting, .name = what});
  while (watch.match_count < statement.count) co_await watch.waiters.park(machine_.scheduler);
  machine_.tracer.emit(thread, {.action = Action::resumed, .name = what});
}

std::optional<std::size_t> Interpreter::awaited_variable(const Statement& statement) const {
  const std::size_t count = statement.operation->arguments.size() + statement.members.size();
  for (std::size_t index = 0; index < count; ++index)
    if (const auto named = variable_at(statement, index); named && !variables_[*named].assigned)
      return named;
  return std::nullopt;
}

Task<bool> Interpreter::wait_for_handles(const Statement& statement, const Frame& frame) {
  while (!exiting(frame)) {
    const std::optional<std::size_t> awaited = awaited_variable(statement);
    if (!awaited) co_return true;
    const std::string what = fmt::format("{} to be made{}", scenario_.variables[*awaited].name,
                                         frame.self ? " (a callback's own handle is 'this')" : "");
    co_await variables_[*awaited].waiters.wait(machine_.scheduler,
                                               Thread::current(machine_.scheduler).subject(), what);
  }
  co_return false;
}

Call Interpreter::prepare(const Statement& statement, const Frame& frame) {
  const Operation& operation = *statement.operation;
  Call call{.machine = &machine_, .caller = frame.caller, .values = statement.values};
  call.handles.resize(operation.arguments.size());
  call.name = statement.variable ? std::string_view(scenario_.variables[*statement.variable].name)
                                 : operation.makes;
  for (std::size_t index = 0; index < operation.arguments.size(); ++index) {
    const std::uint64_t value = statement.values[index];
    if (operation.arguments[index].type == Argument::Type::handle && value != reference::absent)
      call.handles[index] =
          value == reference::self ? frame.self : variables_[value - reference::first].resource;
  }
  call.members = statement.members;
  for (const Member& member : statement.members)
    call.member_handles.push_back(member.variable ? variables_[*member.variable].resource
                                                  : nullptr);
  call.find_body = [this, caller = &frame.caller](std::uint64_t value) -> CallbackBody {
    if (value < reference::first) return {};
    return [this, value, owner = *caller](ResourcePtr self) {
      return run_callback(value - reference::first, owner, std::move(self));
    };
  };
  return call;
}

Task<> Interpreter::run_operation(const Statement& statement, const Frame& frame) {
  const Operation& operation = *statement.operation;
  Call call = prepare(statement, frame);
  // A careful caller does nothing with the result of an operation that failed.
  const bool is_skipped = lacks_a_handle(operation, call);
  if (statement.line >= line_uses_.size()) line_uses_.resize(statement.line + 1);
  LineUse& use = line_uses_[statement.line];
  use = std::max(use, is_skipped && !statement.expected ? LineUse::skipped : LineUse::called);
  if (is_skipped) {
    conclude(statement, call, -EBADF);
    co_return;
  }
  const bool usable = std::ranges::none_of(call.handles, [&](const ResourcePtr& handle) {
    return handle && (handle->destroyed || (handle->released && operation.consumes));
  });
  machine_.scheduler.note_progress();
  Resource* const first = call.handles.empty() ? nullptr : call.handles[0].get();
  if (operation.consumes) first->released = true;

  // The core's operations are their own events, and safe on a dead handle.
  const bool traced = operation.transport != core_transport;
  const Subject subject =
      (first != nullptr ? first->subject : call.caller.thread).in(operation.transport);
  if (traced) emit_call(operation, call, subject);
  std::int64_t result = -EBADF;
  if (usable || !traced) {
    const bool delegated = first != nullptr && first->implementer != ObjectId::none;
    const ActingAs implementer(machine_.tracer,
                               delegated ? first->implementer : machine_.tracer.context.actor);
    if (operation.run != nullptr)
      result = co_await operation.run(call);
    else
      result = operation.run_at_once(call);
    if (operation.consumes) first->released = first->destroyed = !refuses_release(result);
  }
  // Nobody has to release a process.
  const bool gives_handle = call.made && operation.makes != handle_type::process;
  if (traced)
    machine_.tracer.leave_call(subject, operation.name, result,
                               gives_handle ? call.made->subject.id : ObjectId::none);
  conclude(statement, call, result);
}

void Interpreter::emit_call(const Operation& operation, const Call& call, Subject subject) {
  Event event{.action = operation.consumes ? Action::closing : Action::called,
              .name = operation.name,
              .shape = operation.shape,
              .values = call.values};
  for (std::size_t index = 0; index < operation.arguments.size(); ++index) {
    std::uint64_t& value = event.values[index];
    if (call.handles[index]) value = raw(call.handles[index]->subject.id);
    if (operation.arguments[index].type == Argument::Type::callback)
      value = std::min(value, reference::first);
  }
  machine_.tracer.emit(subject, std::move(event));
}

void Interpreter::conclude(const Statement& statement, const Call& call, std::int64_t result) {
  const Operation& operation = *statement.operation;
  if (statement.variable) assign(*statement.variable, call.made);
  if (call.made && call.caller.process != nullptr) {
    forget_ended(call.caller.process->holdings,
                 [](const auto& it) { return it.resource->released; });
    if (const Operation* consumer = registry_.find_consumer(operation.makes))
      call.caller.process->holdings.push_back({call.made, consumer});
  }
  if (!statement.expected || *statement.expected == result) return;
  if (std::ranges::find(wrong_results_, statement.line, &Unmet::line) == wrong_results_.end())
    wrong_results_.push_back(
        {statement.line,
         fmt::format("{} gave {}, not {}, at event {}", operation.name, result_text(result),
                     result_text(*statement.expected), raw(machine_.tracer.context.cause)),
         false, machine_.tracer.context.cause});
}

}  // namespace fabscope
