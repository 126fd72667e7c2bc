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

  /// Makes that many interruptible waits end early, now or when they begin.
  void signal(std::uint64_t count);
  /// Uses up a pending signal, if there is one.
  bool take_signal();

  /// Awaited by the running task to stop until the thread is woken.
  struct Suspension : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) const noexcept { thread->resume_ = handle; }
    Thread* thread;
  };
  [[nodiscard]] Suspension suspend() { return {{}, this}; }

 private:
  friend class WaitQueue;

  void run() override;

  std::uint64_t signal_count_ = 0;
  bool interruptible_ = false;
  Subject subject_;
  Task<> task_;
  std::coroutine_handle<> resume_;
};

/// A point at which other threads and devices may run first.
[[nodiscard]] Thread::Suspension yield(Scheduler& scheduler);

Task<> sleep(Scheduler& scheduler, Time duration);

/// What else may end a wait.
struct WaitLimit {
  std::optional<Time> deadline;
  bool interruptible = false;
  Urgency urgency = Urgency::work;  ///< Of the deadline.
};

enum class Wake : std::uint8_t { woken, timed_out, interrupted };

class WaitQueue {
 public:
  /// Blocks until `wake_all`. The wait is an event about `subject`, named `what`.
  Task<> wait(Scheduler& scheduler, Subject subject, std::string_view what);
  /// Blocks until `ready` holds, which is asked first and after each `wake_all`. A wait that blocks
  /// is one event.
  Task<Wake> wait_for(Scheduler& scheduler, Subject subject, std::string_view what,
                      std::function<bool()> ready, WaitLimit limit = {});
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
  /// By the thread that is running.
  [[nodiscard]] bool held_here() const { return holder_ == scheduler_->tracer().context.thread; }
  [[nodiscard]] Subject subject() const { return subject_; }

 private:
  Scheduler* scheduler_;
  std::string name_;
  Subject subject_;
  ObjectId holder_ = ObjectId::none;
  WaitQueue waiters_;
};

}  // namespace fabscope
