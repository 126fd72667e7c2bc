#include "app/host/driver/runtime/fiber.h"

#include <fmt/core.h>
#include <ucontext.h>

#include <boost/context/detail/fcontext.hpp>
#include <csignal>

namespace fabscope::driver {
namespace {

namespace contexts = boost::context::detail;

// A signal handler can reach nothing but globals.
thread_local Fiber* running_fiber = nullptr;
constexpr std::array fault_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
std::array<struct sigaction, NSIG> earlier_handlers;

struct Registers {
  std::uint64_t instruction;
  std::uint64_t frame;
  std::uint64_t stack;
};

Registers registers_in(const ucontext_t& context) {
  const mcontext_t& machine = context.uc_mcontext;
#ifdef __x86_64__
  const auto value = [&](int index) { return static_cast<std::uint64_t>(machine.gregs[index]); };
  return {value(REG_RIP), value(REG_RBP), value(REG_RSP)};
#else
  return {machine.pc, machine.regs[29], machine.sp};
#endif
}

}  // namespace

/// What runs on a fiber's stack, or leaves it from a signal handler.
struct FiberSide {
  [[gnu::no_sanitize_address]] static void stop(Fiber& fiber, Fiber::Stop why) {
    fiber.stop_ = why;
    fiber.resumer_ = contexts::jump_fcontext(fiber.resumer_, nullptr).fctx;
  }

  [[gnu::no_sanitize_address]] static long serve(const fabscope_request* request) {
    Fiber& fiber = *running_fiber;
    fiber.request_ = *request;
    stop(fiber, Fiber::Stop::asked);
    return fiber.value_;
  }

  // The module's functions carry no types for UBSan to compare.
  __attribute__((no_sanitize("address", "undefined"))) static void start(
      contexts::transfer_t from) {
    Fiber& fiber = *running_fiber;
    fiber.resumer_ = from.fctx;
    const auto [a, b, c, d] = fiber.arguments_;
    fiber.value_ = fiber.memory_.image.exports().enter(fiber.entry_, a, b, c, d);
    stop(fiber, Fiber::Stop::returned);
  }

  [[gnu::no_sanitize_address]] static void on_signal(int signal, siginfo_t* info, void* context) {
    if (running_fiber == nullptr) {
      // It is ours, and comes again for whoever had it before.
      sigaction(signal, &earlier_handlers[static_cast<std::size_t>(signal)], nullptr);
      if (info->si_code <= 0 || signal == SIGTRAP) static_cast<void>(raise(signal));
      return;
    }
    Fiber& fiber = *running_fiber;
    const Registers registers = registers_in(*static_cast<const ucontext_t*>(context));
    fiber.signal_ = signal;
    fiber.fault_address_ = reinterpret_cast<std::uint64_t>(info->si_addr);
    fiber.request_.frame = registers.frame;
    fiber.fault_places_ = {registers.instruction, registers.stack};
    stop(fiber, Fiber::Stop::signalled);
  }

  /// At the first call and not before, so that libFuzzer has installed its own.
  static void catch_signals() {
    static const bool caught = [] {
      struct sigaction action{};
      action.sa_sigaction = on_signal;
      action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
      for (const int signal : fault_signals)
        sigaction(signal, &action, &earlier_handlers[static_cast<std::size_t>(signal)]);
      return true;
    }();
    // A stack that has overflowed has no room for the handler.
    thread_local const bool has_spare_stack = [] {
      static std::array<std::uint8_t, 64U << 10U> room;
      stack_t spare{};
      if (sigaltstack(nullptr, &spare) == 0 && (spare.ss_flags & SS_DISABLE) == 0) return true;
      spare = {.ss_sp = room.data(), .ss_size = room.size()};
      return sigaltstack(&spare, nullptr) == 0;
    }();
    static_cast<void>(caught && has_spare_stack);
  }
};

Fiber::Fiber(KernelMemory& memory, fabscope_entry entry, const Arguments& arguments)
    : memory_(memory),
      stack_(memory.take_stack()),
      entry_(entry),
      arguments_(arguments),
      context_(contexts::make_fcontext(stack_.bytes().data() + stack_.size, stack_.size,
                                       FiberSide::start)) {
  FiberSide::catch_signals();
  memory_.exports().serve = FiberSide::serve;
}

Fiber::Stop Fiber::resume(std::int64_t answer) {
  static_cast<void>(memory_.exports());
  value_ = answer;
  running_fiber = this;
  context_ = contexts::jump_fcontext(context_, nullptr).fctx;
  running_fiber = nullptr;
  return stop_;
}

std::string Fiber::signal_text() const {
  if (signal_ == SIGFPE) return "a division overflows";
  if (signal_ == SIGILL || signal_ == SIGTRAP)
    return "it comes to a trap or an illegal instruction";
  if (stack_.start - fault_address_ <= Image::stack_guard_size) return "its stack overflows";
  if (fault_address_ == fault_places_[0])
    return fmt::format("it calls {:#x}, which is no function", fault_address_);
  if (memory_.image.is_constant(fault_address_, 1)) return "it writes to a constant";
  return "the processor refuses an instruction or an address";
}

std::string_view Fiber::stack_text() const {
  constexpr std::size_t max_depth = 24;
  std::array<std::uint64_t, max_depth> places{};
  std::size_t depth = 0;
  const auto word_at = [&](std::uint64_t address) {
    return stack_.holds(address, 8) ? read_little_endian(memory_.at({address, 8})) : 0;
  };
  // A return address is just past its call.
  if (stop_ == Stop::signalled)
    places[depth++] = memory_.image.is_constant(fault_places_[0], 1)
                          ? fault_places_[0]
                          : word_at(fault_places_[1]) - 1;
  for (std::uint64_t frame = request_.frame; depth < max_depth; frame = word_at(frame)) {
    const std::uint64_t place = word_at(frame + 8) - 1;
    if (place < FABSCOPE_IMAGE_START || place >= FABSCOPE_STACKS_START) break;
    places[depth++] = place;
  }
  return memory_.image.stack_text(std::span(places).first(depth));
}

}  // namespace fabscope::driver
