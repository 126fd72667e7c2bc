#pragma once

#include <functional>
#include <memory>

#include "core/trace/event.h"

namespace fabscope {

/// Does jobs beside its caller, in order. Its thread starts with the first job, so that the short
/// runs of a fuzzer never have one. Once a job has thrown, no other runs and every call throws
/// that.
class SideThread : Immovable {
 public:
  /// A `backlog` of several unfinished jobs rides out the moments when one thread is held up.
  explicit SideThread(std::size_t backlog = 1);
  /// It lets the jobs finish.
  ~SideThread() override;

  /// Waits for room in the backlog. Where no thread can be had, the caller does the job.
  void start(std::function<void()> job);
  /// Until all are done.
  void wait() { wait_for_fewer(1); }
  /// Until fewer than that many are left.
  void wait_for_fewer(std::size_t count);
  [[nodiscard]] bool is_idle() const;

 private:
  struct Shared;

  std::size_t backlog_;
  std::unique_ptr<Shared> shared_;
};

}  // namespace fabscope
