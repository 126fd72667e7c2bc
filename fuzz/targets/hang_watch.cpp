#include "fuzz/targets/hang_watch.h"

#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace fabscope {
namespace {

constexpr std::chrono::microseconds watch_tick{250'000};

// A signal's handler has no context. Negative while nothing is expected.
std::atomic<std::int64_t> ticks_left{-1};

void on_watch_tick(int /*signal*/) {
  if (ticks_left < 0 || ticks_left.fetch_sub(1) != 0) return;
  for (const std::string_view text : {hang_mark, std::string_view("\n")})
    static_cast<void>(write(STDERR_FILENO, text.data(), text.size()));
  std::abort();
}

}  // namespace

void watch_for_hangs() {
  struct sigaction action{};
  action.sa_handler = on_watch_tick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  const timeval interval{.tv_usec = watch_tick.count()};
  const itimerval timer{interval, interval};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void expect_progress_within(std::chrono::seconds limit) {
  ticks_left.store(limit / watch_tick, std::memory_order_relaxed);
}

void expect_no_progress() { ticks_left.store(-1, std::memory_order_relaxed); }

}  // namespace fabscope
