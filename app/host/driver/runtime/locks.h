#pragma once

#include "app/host/driver/runtime/driver_tracer.h"

namespace fabscope::driver {

/// A module's mutexes, spinlocks and reader-writer locks, by their addresses.
class Locks : Immovable {
 public:
  Locks(DriverTracer& driver_tracer, KernelMemory& memory)
      : driver_tracer_(driver_tracer), memory_(memory) {}

  /// Each does what the fiber's request says.
  Task<std::int64_t> acquire(const Fiber& fiber);
  void release(const Fiber& fiber);

  [[nodiscard]] bool is_locked(std::uint64_t address) const;
  /// The memory is freed or initialised anew. Whoever waits for a lock in it is woken.
  void forget(Extent extent);

 private:
  /// The vocabulary's locks have one holder, so each further reader holds a lock of its own.
  struct Hold {
    ObjectId thread;
    Subject subject;
    bool shared;
  };
  struct Entry {
    std::string name;
    Subject subject;
    std::vector<Hold> holds;
    std::size_t waiting_writer_count = 0;
    std::uint64_t release_count = 0;
    WaitQueue waiters;
    bool forgotten = false;

    [[nodiscard]] bool keeps_out(bool shared) const;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  EntryPtr entry_for(const fabscope_request& request);
  Subject create(std::string_view name, const fabscope_request& request);
  /// For whoever holds it at each moment. Gives 0 or -EINTR.
  Task<int> wait_for_holders(EntryPtr lock, fabscope_request request);
  void end_hold(Entry& lock, const Hold& hold, const Fiber* fiber);

  DriverTracer& driver_tracer_;
  KernelMemory& memory_;
  std::map<std::uint64_t, EntryPtr> locks_;
};

}  // namespace fabscope::driver
