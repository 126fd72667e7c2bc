#pragma once

#include <set>

#include "app/host/driver/runtime/memory/heap.h"
#include "app/host/driver/runtime/threads.h"

namespace fabscope::driver {

/// Turns what the stand-in's checks object to into events. Each place is reported once, or a loop
/// would bury all else.
class Complaints : Immovable {
 public:
  Complaints(DriverTracer& driver_tracer, KernelMemory& memory, const Heap& heap,
             const Threads& threads)
      : driver_tracer_(driver_tracer), memory_(memory), heap_(heap), threads_(threads) {}

  // Each does what the fiber's request says.
  void complain(const Fiber& fiber);
  void report_race(const Fiber& fiber);

 private:
  /// A line of a remark, after its newline.
  [[nodiscard]] std::string describe_sighting(std::uint64_t address) const;

  DriverTracer& driver_tracer_;
  KernelMemory& memory_;
  const Heap& heap_;
  const Threads& threads_;
  std::set<std::pair<std::string_view, std::string_view>> reported_;  ///< States and stacks.
  std::set<std::pair<std::string_view, std::uint64_t>> raced_;        ///< Functions, and where.
};

}  // namespace fabscope::driver
