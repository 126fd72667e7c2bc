#pragma once

#include "core/scenario/core_operations.h"

namespace fabscope {

/// A lock that a scenario declares.
class LockHandle final : public Resource {
 public:
  LockHandle(Machine& machine, std::string_view name)
      : tracer_(machine.tracer), lock_(machine.scheduler, machine.subject, name) {
    subject = lock_.subject();
  }

  Task<> acquire() {
    co_await lock_.acquire();
    holder_ = tracer_.context.thread;
  }

  void release() {
    if (held_here()) holder_ = ObjectId::none;
    lock_.release();
  }

  [[nodiscard]] bool held_here() const { return holder_ == tracer_.context.thread; }

 private:
  const Tracer& tracer_;
  Lock lock_;
  ObjectId holder_ = ObjectId::none;
};

}  // namespace fabscope
