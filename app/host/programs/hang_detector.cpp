#include "app/host/programs/hang_detector.h"

#include <algorithm>

namespace fabscope::host {
namespace {

using namespace std::chrono_literals;

/// A thread that uses more of the processor than this for each poll computes between them.
constexpr auto work_per_poll = 200us;
/// The kernel counts in ticks.
constexpr auto work_unnoticed = 30ms;
constexpr auto poll_lateness = 200ms;
constexpr std::uint64_t many_polls = 10;

}  // namespace

bool keeps_polling(const Caller& caller) {
  return caller.held || (caller.streak > 1 &&
                         Clock::now() - caller.last_poll < 2 * caller.longest_gap + poll_lateness);
}

bool HangDetector::is_still(const ThreadSample& thread, const Caller& caller,
                            Verdict& verdict) const {
  using State = ThreadSample::State;
  const auto found = first_.find(thread.thread);
  if (found == first_.end()) return false;
  const Counts& first = found->second;
  const std::uint64_t sleeps = thread.sleep_count - first.sleeps;
  std::uint64_t polls = caller.poll_count - std::min(caller.poll_count, first.polls);
  if (thread.state == State::polling) polls = std::max(polls, sleeps);
  if (thread.processor_time - first.processor_time > work_per_poll * polls + work_unnoticed)
    return false;
  if (caller.in_call) return true;
  // One that has asked the machine before it waits for ever is no poller.
  const bool blocked = thread.state == State::reading && !caller.held && sleeps == 0;
  if (!blocked && (thread.state == State::polling || keeps_polling(caller))) {
    verdict.certain = false;
    verdict.persistent &= polls >= many_polls;
    verdict.counting |= caller.counts_tries();
    return true;
  }
  if (thread.state == State::reading) verdict.certain = false;
  if (thread.state == State::sleeping) verdict.sleeping = true;
  return sleeps == 0 && thread.state != State::running &&
         (allows_sleep_ || thread.state != State::sleeping);
}

HangDetector::Verdict HangDetector::look(std::span<const ThreadSample> threads,
                                         const CallServer& call_server) {
  const Caller silent;
  const auto caller_of = [&](const ThreadSample& thread) {
    const Caller* caller = call_server.caller(thread.thread);
    return caller == nullptr ? &silent : caller;
  };
  Verdict verdict;
  if (!threads.empty() && threads.size() == first_.size() &&
      std::ranges::all_of(threads,
                          [&](const auto& it) { return is_still(it, *caller_of(it), verdict); })) {
    verdict.duration = Clock::now() - since_;
    return verdict;
  }
  first_.clear();
  for (const ThreadSample& thread : threads)
    first_[thread.thread] = {thread.sleep_count, caller_of(thread)->poll_count,
                             thread.processor_time};
  since_ = Clock::now();
  return {};
}

}  // namespace fabscope::host
