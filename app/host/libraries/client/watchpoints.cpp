#include "app/host/libraries/client/watchpoints.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

#include "app/host/libraries/client/client.h"
#include "core/hosting/calls.h"

namespace fabscope::client {
namespace {

/// Each use of another byte on a watched page takes two signals.
constexpr unsigned max_steps = 2000;

/// Signal handlers use it, so it is not on the heap, whose pages may be watched.
struct Watchpoints {
  std::array<wire::Span, 32> spans{};
  /// It stays after the watch, for a thread whose fault has yet to be handled.
  std::atomic<std::size_t> count = 0;
  std::atomic<bool> is_on = false;
  std::atomic<unsigned> step_count = 0;
  struct sigaction outer_fault{};
  struct sigaction outer_trap{};

  [[nodiscard]] std::span<const wire::Span> all() const { return {spans.data(), count}; }
};
Watchpoints watchpoints;

wire::Span pages_of(const wire::Span& span) {
  const std::uint64_t page = number(getpagesize());
  const std::uint64_t start = span.address & -page;
  return {start, (span.address + span.size - start + page - 1) & -page};
}

bool holds(const wire::Span& span, std::uint64_t address) {
  return address - span.address < span.size;
}

bool protect(const wire::Span& span, int protection) {
  const wire::Span pages = pages_of(span);
  return mprotect(pointer(pages.address), pages.size, protection) == 0;
}

void protect_all(int protection) {
  for (const wire::Span& span : watchpoints.all()) protect(span, protection);
}

/// Has the thread stop after each instruction, or no longer. False if this processor cannot.
bool set_stepping([[maybe_unused]] void* context, [[maybe_unused]] bool is_on) {
#ifdef __x86_64__
  constexpr greg_t trap_flag = 0x100;
  greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
  return std::exchange(flags, is_on ? flags | trap_flag : flags & ~trap_flag) != flags;
#else
  return false;
#endif
}

void on_trap(int signal, siginfo_t* /*info*/, void* context) {
  if (!set_stepping(context, false)) {
    sigaction(signal, &watchpoints.outer_trap, nullptr);
    static_cast<void>(raise(signal));
  } else if (watchpoints.is_on) {
    protect_all(PROT_NONE);
  }
}

void on_fault(int signal, siginfo_t* info, void* context) {
  const int callers_errno = errno;
  const std::uint64_t address = number(info->si_addr);
  const auto spans = watchpoints.all();
  const auto near =
      std::ranges::find_if(spans, [&](const auto& it) { return holds(pages_of(it), address); });
  if (near == spans.end() || info->si_code != SEGV_ACCERR ||
      !protect(*near, PROT_READ | PROT_WRITE))
    // It is the program's own fault, and comes again at once.
    sigaction(signal, &watchpoints.outer_fault, nullptr);
  else if (std::ranges::any_of(spans, [&](const auto& it) { return holds(it, address); }))
    static_cast<void>(exchange(
        {std::string(program_event::Touch::name), program_event::Touch{.address = address}}));
  else if (watchpoints.step_count++ < max_steps)
    set_stepping(context, true);
  errno = callers_errno;
}

void take_signal(int signal, void (*handler)(int, siginfo_t*, void*), struct sigaction& outer) {
  struct sigaction own{};
  own.sa_sigaction = handler;
  own.sa_flags = SA_SIGINFO | SA_NODEFER;
  struct sigaction before{};
  sigaction(signal, &own, &before);
  if (before.sa_sigaction != handler) outer = before;
}

/// A signal could not be delivered on a protected stack.
bool is_on_stack(const wire::Span& span) {
  constexpr std::uint64_t usual_stack_size = 8 << 20;
  const std::uint64_t here = number(__builtin_frame_address(0));
  const auto* self = pointer(pthread_self());
  // A further thread's stack ends at its descriptor.
  return span.address - here < std::min(usual_stack_size, number(self) - here);
}

}  // namespace

bool is_watched(const wire::Span& span) {
  return watchpoints.is_on && std::ranges::any_of(watchpoints.all(), [&](const wire::Span& it) {
           return holds(pages_of(it), span.address) || holds(span, pages_of(it).address);
         });
}

void watch(std::span<const wire::Span> spans) {
  if (watchpoints.is_on && watchpoints.is_on.exchange(false)) protect_all(PROT_READ | PROT_WRITE);
  if (spans.empty()) return;
  std::size_t count = 0;
  for (const wire::Span& span : spans)
    if (count < watchpoints.spans.size() && !is_on_stack(span)) watchpoints.spans[count++] = span;
  watchpoints.count = count;
  watchpoints.step_count = 0;
  take_signal(SIGSEGV, on_fault, watchpoints.outer_fault);
  take_signal(SIGTRAP, on_trap, watchpoints.outer_trap);
  watchpoints.is_on = true;
  protect_all(PROT_NONE);
}

}  // namespace fabscope::client
