#include "core/sim/thread.h"

#include <algorithm>
#include <cassert>

namespace fabscope {

Thread::Thread(Scheduler& scheduler, const Power& power, Subject parent, std::string_view name,
               ObjectId actor)
    : Activity(scheduler, std::string(name), {.power = &power}),
      subject_(scheduler.tracer().emit_new(parent, {.action = Action::created, .name = name},
                                           ThreadCreation{.user = actor == ObjectId::none})) {
  placement_.thread = subject_.id;
  placement_.actor = actor == ObjectId::none ? subject_.id : actor;
}

Thread& Thread::current(const Scheduler& scheduler) {
  assert(dynamic_cast<Thread*>(scheduler.current()) != nullptr);
  return *static_cast<Thread*>(scheduler.current());
}

void Thread::start(Task<> task) {
  assert(!running());
  task_ = std::move(task);
  resume_ = task_.handle();
  wake();
}

void Thread::signal(std::uint64_t count) {
  signal_count_ = std::max(signal_count_, signal_count_ + count);
  if (interruptible_) wake();
}

bool Thread::take_signal() {
  if (signal_count_ == 0) return false;
  --signal_count_;
  return true;
}

void Thread::run() {
  resume_.resume();
  // The task may have stopped inside an ActingAs.
  placement_.actor = scheduler_.tracer().context.actor;
}

Thread::Suspension yield(Scheduler& scheduler) {
  Thread& thread = Thread::current(scheduler);
  thread.wake();
  return thread.suspend();
}

Task<> sleep(Scheduler& scheduler, Time duration) {
  Thread& thread = Thread::current(scheduler);
  Tracer& tracer = scheduler.tracer();
  tracer.emit(thread.subject(), {.action = Action::waiting, .name = "sleep"});
  scheduler.note_progress(tracer.now + duration);
  thread.wake_at(tracer.now + duration);
  co_await thread.suspend();
  tracer.emit(thread.subject(), {.action = Action::resumed, .name = "sleep"});
}

Task<> WaitQueue::wait(Scheduler& scheduler, Subject subject, std::string_view what) {
  scheduler.tracer().emit(subject, {.action = Action::waiting, .name = what});
  co_await park(scheduler);
  scheduler.tracer().emit(subject, {.action = Action::resumed, .name = what});
}

Task<Wake> WaitQueue::wait_for(Scheduler& scheduler, Subject subject, std::string_view what,
                               std::function<bool()> ready, WaitLimit limit) {
  if (ready()) co_return Wake::woken;
  Thread& thread = Thread::current(scheduler);
  Tracer& tracer = scheduler.tracer();
  tracer.emit(subject, {.action = Action::waiting, .name = what});
  Wake outcome = Wake::woken;
  while (outcome == Wake::woken && !ready()) {
    if (limit.interruptible && thread.take_signal()) {
      outcome = Wake::interrupted;
    } else if (limit.deadline && tracer.now >= *limit.deadline) {
      outcome = Wake::timed_out;
    } else {
      if (limit.deadline) thread.wake_at(*limit.deadline, limit.urgency);
      thread.interruptible_ = limit.interruptible;
      co_await park(scheduler);
      thread.interruptible_ = false;
      std::erase(waiters_, &thread);
    }
  }
  tracer.emit(subject, {.action = Action::resumed, .name = what});
  co_return outcome;
}

Thread::Suspension WaitQueue::park(Scheduler& scheduler) {
  waiters_.push_back(&Thread::current(scheduler));
  return waiters_.back()->suspend();
}

void WaitQueue::wake_all() {
  for (Thread* thread : waiters_) thread->wake();
  waiters_.clear();
}

Lock::Lock(Scheduler& scheduler, Subject parent, std::string_view name)
    : scheduler_(&scheduler),
      name_(name),
      subject_(scheduler.tracer().create(parent, ObjectType::lock, name)) {}

Task<> Lock::acquire() {
  Tracer& tracer = scheduler_->tracer();
  if (holder_ != ObjectId::none)
    tracer.emit(subject_, {.action = Action::requested, .name = name_});
  while (holder_ != ObjectId::none) co_await waiters_.park(*scheduler_);
  holder_ = tracer.context.thread;
  tracer.emit(subject_, {.action = Action::taken, .name = name_});
}

void Lock::release() {
  Tracer& tracer = scheduler_->tracer();
  tracer.emit(subject_, {.action = Action::unlocked, .name = name_});
  if (!held_here()) return;
  holder_ = ObjectId::none;
  waiters_.wake_all();
}

}  // namespace fabscope
