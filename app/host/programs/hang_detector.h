#pragma once

#include "app/host/programs/call_server.h"
#include "app/host/programs/processes/process_tree.h"

namespace fabscope::host {

/// Finds out, from one look at the programs after another, for how long none has been computing.
class HangDetector {
 public:
  struct Verdict {
    Clock::duration duration{};  ///< 0 if a thread is computing.
    bool sleeping = false;       ///< A thread will go on by itself.
    bool certain = true;         ///< Only the machine can wake any thread.
    bool persistent = true;      ///< Each thread that polls has done so many times.
    bool counting = false;       ///< One of those seems to count its tries, and so may give up.
  };

  /// Whether a thread that sleeps for a time counts as still.
  explicit HangDetector(bool allows_sleep) : allows_sleep_(allows_sleep) {}

  Verdict look(std::span<const ThreadSample> threads, const CallServer& call_server);
  void reset() { first_.clear(); }

 private:
  struct Counts {
    std::uint64_t sleeps = 0;
    std::uint64_t polls = 0;
    std::chrono::nanoseconds processor_time{};
  };

  /// False if the thread has done something since the first look.
  bool is_still(const ThreadSample& thread, const Caller& caller, Verdict& verdict) const;

  bool allows_sleep_;
  std::map<pid_t, Counts> first_;
  Clock::time_point since_;
};

/// Whether the thread's latest calls were empty polls, and the next is not overdue.
[[nodiscard]] bool keeps_polling(const Caller& caller);

}  // namespace fabscope::host
