#pragma once

#include "app/host/driver/runtime/memory/kernel_memory.h"

namespace fabscope::driver {

/// One call into the module, on a stack of its own. Only the module's C runs there, so a fiber can
/// be dropped wherever it stands, and the sanitizers of this program need not know of it.
class Fiber : Immovable {
 public:
  using Arguments = std::array<std::uint64_t, 4>;
  enum class Stop : std::uint8_t { asked, returned, signalled };

  Fiber(KernelMemory& memory, fabscope_entry entry, const Arguments& arguments);
  ~Fiber() override { memory_.give_back(stack_); }

  /// Runs it to its next stop. `answer` is the result of what it last asked.
  Stop resume(std::int64_t answer);

  // Each holds after one kind of stop.
  [[nodiscard]] const fabscope_request& request() const { return request_; }
  [[nodiscard]] std::int64_t result() const { return value_; }
  /// What the processor refused to do.
  [[nodiscard]] std::string signal_text() const;

  /// Where the driver's code stands, as a Note has it.
  [[nodiscard]] std::string_view stack_text() const;

 private:
  friend struct FiberSide;

  KernelMemory& memory_;
  Extent stack_;
  fabscope_entry entry_;
  Arguments arguments_;
  void* context_;
  void* resumer_ = nullptr;
  Stop stop_ = Stop::asked;
  std::int64_t value_ = 0;
  fabscope_request request_{};
  int signal_ = 0;
  std::uint64_t fault_address_ = 0;
  std::array<std::uint64_t, 2>
      fault_places_{};  ///< The instruction, and its caller if that is wild.
};

}  // namespace fabscope::driver
