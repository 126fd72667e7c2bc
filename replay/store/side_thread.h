#pragma once

#include <functional>
#include <memory>

#include "core/trace/event.h"

namespace fabscope {

/// Does one job at a time beside its caller. Its thread starts with the first job, so that the
/// short runs of a fuzzer never have one.
class SideThread : Pinned {
 public:
  SideThread();
  /// It lets the job finish.
  ~SideThread() override;

  /// Waits for the job before. Where no thread can be had, the caller does this one.
  void start(std::function<void()> job);
  /// Throws what the job threw.
  void wait();

 private:
  struct Shared;

  std::unique_ptr<Shared> shared_;
};

}  // namespace fabscope
