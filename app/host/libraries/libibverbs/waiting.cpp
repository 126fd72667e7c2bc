#include "app/host/libraries/libibverbs/waiting.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>

#include <chrono>
#include <optional>

namespace fabscope::ibverbs {
namespace {

using Clock = std::chrono::steady_clock;

thread_local std::uint64_t empty_poll_count = 0;
thread_local std::optional<Clock::time_point> first_empty_poll;
std::atomic<bool> has_new_post = false;

bool is_readable(int descriptor) {
  pollfd entry{descriptor, POLLIN};
  const timespec at_once{};
  return ppoll(&entry, 1, &at_once, nullptr) == 1;
}

/// A real adapter would have read those sends long before the process is gone.
[[gnu::destructor]] void flush_at_exit() {
  if (take_post()) static_cast<void>(client::call(calls::Flush{}));
}

}  // namespace

void note_activity() { empty_poll_count = 0; }

bool is_time_to_ask() {
  constexpr std::uint64_t few = 8;
  constexpr std::chrono::milliseconds patience(1);
  if (client::is_searched()) return true;
  if (empty_poll_count++ == 0 || !first_empty_poll) first_empty_poll = Clock::now();
  if (empty_poll_count > few && Clock::now() - *first_empty_poll > patience) return true;
  sched_yield();
  return false;
}

void note_post() { has_new_post = true; }

bool take_post() { return has_new_post && has_new_post.exchange(false); }

wire::Message get_event(std::string_view call, int descriptor) {
  const bool waits = (fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0;
  if (!waits && !is_readable(descriptor) && !is_time_to_ask()) return {.result = -EAGAIN};
  wire::Message answer =
      client::exchange({std::string(call), calls::GetCqEvent{.waits = waits}}, descriptor);
  if (answer.result != -EAGAIN || answer.values.as<wire::EmptyAnswer>().is_stirred) note_activity();
  return answer;
}

void refresh(int descriptor) {
  if (is_readable(descriptor))
    static_cast<void>(client::call(calls::PollDescriptor{.events = POLLIN}, {}, descriptor));
}

}  // namespace fabscope::ibverbs
