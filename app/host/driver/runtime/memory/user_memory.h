#pragma once

#include "app/host/driver/runtime/driver_tracer.h"

namespace fabscope::driver {

/// The buffers that a module can reach by a user's addresses.
class UserMemory : Immovable {
 public:
  UserMemory(DriverTracer& driver_tracer, KernelMemory& memory, std::string_view name);

  /// Gives the bytes an address, if they have none yet.
  std::uint64_t expose(const BlockPtr& block);
  void conceal(std::uint64_t address) { blocks_.erase(address); }
  /// Addresses that nothing else of a user's has.
  std::uint64_t take_addresses(std::uint64_t size);

  struct Buffer {
    std::uint64_t address = 0;
    BlockPtr block;  ///< Null for none.
  };
  /// The one that starts at or before the address, whose pages hold that.
  [[nodiscard]] Buffer buffer_at(std::uint64_t address) const;

  /// Does what the fiber's request says. Gives 0 or -EFAULT.
  std::int64_t copy(const Fiber& fiber);

 private:
  bool is_struck(const Fiber& fiber, bool to_user, std::uint64_t size);

  DriverTracer& driver_tracer_;
  KernelMemory& memory_;
  FaultSite site_;
  std::map<std::uint64_t, BlockPtr> blocks_;
  std::uint64_t next_address_ = 0x1000'0000;
};

}  // namespace fabscope::driver
