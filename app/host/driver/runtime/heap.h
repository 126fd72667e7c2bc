#pragma once

#include "app/host/driver/runtime/driver_tracer.h"

namespace fabscope::driver {

/// The blocks that a module can reach. A bad access is the ordinary event about its block, for the
/// general rules to judge; a good one is no event.
class Heap : Immovable {
 public:
  struct Request {
    std::uint64_t size = 0;
    bool zeroed = false;
    bool may_fail = true;
    std::string name;  ///< Empty for the driver's own, which is named after its function.
  };

  Heap(DriverTracer& driver_tracer, KernelMemory& memory, std::string_view name);

  /// 0 if it fails.
  std::uint64_t allocate(const Fiber& fiber, const Request& request);
  /// Gives the block's extent; an empty one if there is none to free, which is a finding.
  Extent free(const Fiber& fiber, std::uint64_t address);
  [[nodiscard]] std::uint64_t size_of(std::uint64_t address) const;

  /// Zeroed room for a copy of another model's block, which the driver may not free.
  Extent mirror(const Block& block);

  /// If the access is not allowed, reports it and stops the node.
  bool check(const Fiber* fiber, Extent extent, bool writes);
  void report_access(const Fiber* fiber, Extent extent, bool writes);

 private:
  struct Entry {
    Subject subject;
    std::uint64_t size = 0;
    bool is_mirror = false;
    bool freed = false;
  };

  DriverTracer& driver_tracer_;
  KernelMemory& memory_;
  FaultSite site_;
  std::map<std::uint64_t, Entry> blocks_;
};

}  // namespace fabscope::driver
