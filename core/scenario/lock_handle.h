#pragma once

#include "core/scenario/core_operations.h"

namespace fabscope {

/// A lock that a scenario declares.
class LockHandle final : public Resource {
 public:
  static constexpr std::string_view type_name = handle_type::lock;

  LockHandle(Machine& machine, std::string_view name)
      : lock_(machine.scheduler, machine.subject, name) {
    subject = lock_.subject();
  }

  Task<> acquire() { return lock_.acquire(); }
  void release() { lock_.release(); }
  [[nodiscard]] bool held_here() const { return lock_.held_here(); }

 private:
  Lock lock_;
};

}  // namespace fabscope
