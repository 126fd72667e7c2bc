#pragma once

#include "app/host/driver/runtime/driver_tracer.h"

namespace fabscope::driver {

/// The blocks that a module can reach. A bad access is the ordinary event about its block, for the
/// general rules to judge; a good one is no event.
class Heap : Immovable {
 public:
  Heap(DriverTracer& driver_tracer, KernelMemory& memory, std::string_view name);

  struct Entry {
    Subject subject;  ///< It does not exist if there is no such block.
    Extent extent;
    std::uint64_t kind = FABSCOPE_OWN;
    std::string name;
    bool is_mirror = false;
    bool freed = false;
  };

  /// 0 if it fails.
  std::uint64_t allocate(const Fiber& fiber, const fabscope_allocation& request);
  /// Gives the block; none if there is none to free, which is a finding.
  Entry free(const Fiber& fiber, std::uint64_t address);
  /// The live one that holds the address.
  [[nodiscard]] Entry block_at(std::uint64_t address) const;

  /// Zeroed room for a copy of another model's block, which the driver may not free.
  Extent mirror(const Block& block);

  /// If the access is not allowed, reports it and stops the node.
  bool check(const Fiber* fiber, Extent extent, bool writes);
  void report_access(const Fiber* fiber, Extent extent, bool writes);

 private:
  DriverTracer& driver_tracer_;
  KernelMemory& memory_;
  FaultSite allocation_site_;
  FaultSite command_site_;
  std::map<std::uint64_t, Entry> blocks_;
};

}  // namespace fabscope::driver
