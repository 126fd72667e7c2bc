#pragma once

#include "core/sim/scheduler.h"
#include "core/sim/task.h"

namespace fabscope {

/// Runs one task at a time, which may block. It can be started again when the task has ended.
class Thread final : public Activity {
 public:
  /// A user's thread acts for itself; a model's thread names the `actor` that it works for.
  Thread(Scheduler& scheduler, const Power& power, Subject parent, std::string_view name,
         ObjectId actor = ObjectId::none);

  /// The thread whose step is running. Only a task may ask.
  static Thread& current(const Scheduler& scheduler);

  void start(Task<> task);
  /// Drops the task wherever it stands, without an event.
  void discard() { task_ = {}; }
  [[nodiscard]] bool running() const { return !task_.done(); }
  [[nodiscard]] Subject subject() const { return subject_; }

  /// Awaited by the running task to stop until the thread is woken.
  struct Suspension : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) const noexcept { thread->resume_ = handle; }
    Thread* thread;
  };
  [[nodiscard]] Suspension suspend() { return {{}, this}; }

 private:
  void run() override;

  Subject subject_;
  Task<> task_;
  std::coroutine_handle<> resume_;
};

/// A point at which other threads and devices may run first.
[[nodiscard]] Thread::Suspension yield(Scheduler& scheduler);

Task<> sleep(Scheduler& scheduler, Time duration);

class WaitQueue {
 public:
  /// Blocks until `wake_all`. The wait is an event about `subject`, named `what`.
  Task<> wait(Scheduler& scheduler, Subject subject, std::string_view what);
  /// Blocks without an event.
  [[nodiscard]] Thread::Suspension park(Scheduler& scheduler);
  void wake_all();
  [[nodiscard]] bool empty() const { return waiters_.empty(); }

 private:
  std::vector<Thread*> waiters_;
};

/// A mutex. Asking for it twice blocks for ever, and releasing another thread's does nothing;
/// the rules report both.
class Lock {
 public:
  Lock(Scheduler& scheduler, Subject parent, std::string_view name);

  Task<> acquire();
  void release();
  [[nodiscard]] Subject subject() const { return subject_; }

 private:
  Scheduler* scheduler_;
  std::string name_;
  Subject subject_;
  ObjectId holder_ = ObjectId::none;
  WaitQueue waiters_;
};

}  // namespace fabscope
