// A SCIF descriptor is a socket that the host makes readable, writable and hung up, so any way of
// waiting works on it. A socket cannot show every state of an endpoint, though, so `poll` is
// replaced by one that asks the machine.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <span>

#include "app/host/libraries/client/client.h"
#include "app/host/libraries/libscif/scif.h"
#include "core/transports/scif/hosted/calls.h"

namespace fabscope::client {
namespace {

/// Corrects `revents` where the descriptor is an endpoint, and counts those that are ready.
int ask_machine(std::span<pollfd> entries) {
  int count = 0;
  for (pollfd& entry : entries) {
    if (entry.fd >= 0 && is_from_host(entry.fd)) {
      const auto events = static_cast<unsigned>(entry.events & (POLLIN | POLLOUT));
      const auto answer = call(scif::calls::Poll{.events = events}, {}, entry.fd);
      if (answer.result >= 0) entry.revents = static_cast<short>(answer.result);
    }
    if (entry.revents != 0) ++count;
  }
  return count;
}

int poll_exactly(pollfd* entries, nfds_t count, long timeout_ms) {
  using Clock = std::chrono::steady_clock;
  constexpr long longest_ms = 1L << 40U;
  const auto end = Clock::now() + std::chrono::milliseconds(std::min(timeout_ms, longest_ms));
  timespec left{};
  for (const timespec* limit = &left;; limit = timeout_ms < 0 ? nullptr : &left) {
    if (ppoll(entries, count, limit, nullptr) < 0) return -1;
    const int ready = ask_machine({entries, count});
    const std::chrono::nanoseconds rest = end - Clock::now();
    if (ready != 0 || (timeout_ms >= 0 && rest.count() <= 0)) return ready;
    left = {rest.count() / std::nano::den, rest.count() % std::nano::den};
  }
}

}  // namespace
}  // namespace fabscope::client

int scif_poll(scif_pollepd* epds, unsigned int nepds, long timeout) {
  static_assert(sizeof(scif_pollepd) == sizeof(pollfd));
  return fabscope::client::poll_exactly(reinterpret_cast<pollfd*>(epds), nepds, timeout);
}

// NOLINTBEGIN(*-reserved-identifier, readability-*): the names are the C library's.
int poll(pollfd* entries, nfds_t count, int timeout) {
  return fabscope::client::poll_exactly(entries, count, timeout);
}

extern "C" int __poll_chk(pollfd* entries, nfds_t count, int timeout, size_t size) {
  if (size / sizeof *entries < count) std::abort();
  return poll(entries, count, timeout);
}
// NOLINTEND(*-reserved-identifier, readability-*)
