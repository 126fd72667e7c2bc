#pragma once

#include "app/host/driver/runtime/complaints.h"
#include "app/host/driver/runtime/locks.h"
#include "app/host/driver/runtime/memory/mappings.h"
#include "app/host/driver/runtime/memory/user_memory.h"
#include "app/host/driver/runtime/threads.h"

namespace fabscope::driver {

/// The simulator's half of the stand-in kernel, for one run: it calls into the module, and serves
/// what that asks for. The other half is in kernel/, and is compiled into the module.
class Kernel : Immovable {
 public:
  /// Where a module is loaded.
  struct Home {
    Machine& machine;
    Node& node;
    nvp2p::Provider* gpu;  ///< Null for none.
  };

  struct Timing {
    std::uint64_t spin_limit = 0;  ///< How many switches a call may take without getting further.
    bool may_hurry = false;        ///< The module's clock may leap to a timer that is not yet due.
  };

  Kernel(Image& image, const Home& home, Subject module, std::string_view name, Timing timing);

  DriverTracer driver_tracer;
  KernelMemory memory;
  Threads threads;
  UserMemory user_memory;
  /// Once this is set, a call into the module is a crash.
  bool is_unloaded = false;

  /// On the running thread. It never ends if the node panics.
  Task<std::int64_t> call(fabscope_entry entry, Fiber::Arguments arguments = {});

  /// A C string that lasts.
  std::uint64_t place_text(std::string_view text);
  /// Whether nothing but the module's own work and timers can still enter it.
  [[nodiscard]] bool is_left_alone() const {
    return awaited_call_count_ == 0 && (!pins_ || !pins_->has_live());
  }

 private:
  /// How long one call has been going on.
  struct Effort {
    Threads::Identity identity;
    std::uint64_t switches = 0;
    std::uint64_t switches_at_news = 0;  ///< When it last got further.
    std::uint64_t sleeps = 0;
    std::uint64_t long_call = 0;  ///< As in fabscope_module.
    Time owed{};                  ///< For the pauses that it has been spared.
  };

  Task<> invoke(fabscope_entry entry, std::uint64_t function, std::uint64_t argument);
  Fiber::Stop resume(Fiber& fiber, std::int64_t answer, long fuel, Effort& effort);
  /// True if the call is endless or too long, and has stopped the node.
  bool stop_if_overdue(const Fiber& fiber, const Effort& effort);
  /// True if the request is for a switch or a delay that a long call makes up for later.
  bool put_off_pause(const fabscope_request& request, Effort& effort) const;
  [[nodiscard]] Thread::Suspension let_others_run(Effort& effort);
  Task<std::int64_t> hurry(Time due);
  Task<std::int64_t> wait(const Fiber& fiber, Effort& effort);
  std::int64_t serve_at_once(const Fiber& fiber);
  Task<std::int64_t> serve_pins(const Fiber& fiber, std::size_t process);
  std::int64_t give_block(std::uint64_t out, Extent extent, std::uint64_t kind);
  void exchange_user_page(std::uint64_t address, Extent kernel, bool to_user);
  std::int64_t serve_dma(const Fiber& fiber);

  Heap heap_;
  Locks locks_;
  Complaints complaints_;
  std::unique_ptr<Pins> pins_;  ///< Null without a GPU.
  Mappings mappings_;
  Timing timing_;
  Time clock_lead_;  ///< Of the module's clock over the simulator's.
  unsigned hurry_count_ = 0;
  std::uint64_t long_call_count_ = 0;
  std::size_t awaited_call_count_ = 0;  ///< Calls under way that are not in the background.
};

}  // namespace fabscope::driver
