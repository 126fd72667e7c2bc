#pragma once

#include <set>

#include "app/host/programs/call_server.h"

namespace fabscope::host {

/// Tells when every thread below a process has gone as far as it can without the machine.
class RestDetector {
 public:
  RestDetector(pid_t root, const CallServer& call_server)
      : root_(root), call_server_(call_server) {}

  /// A thread that has computed for long counts as resting, since it may spin on memory.
  [[nodiscard]] bool all_rest();
  /// Whether a thread waits only for a time, and so may go on by itself.
  [[nodiscard]] bool any_sleeps() const;
  /// The threads that spin get a moment again. They do anyway when any memory has been written.
  void stir() { busy_since_.clear(); }
  void note_turn(pid_t thread) { busy_since_.erase(thread); }

 private:
  [[nodiscard]] bool waits_in_machine(pid_t thread) const;
  [[nodiscard]] bool spins(pid_t process, pid_t thread);

  pid_t root_;
  const CallServer& call_server_;
  std::map<pid_t, std::vector<pid_t>> threads_;  ///< By process.
  std::string newest_process_;
  Clock::time_point listed_;
  std::uint64_t writes_seen_ = 0;
  std::map<pid_t, std::chrono::nanoseconds> busy_since_;  ///< Its process's processor time.
  /// The threads that have spun before, with the stack of the call before that.
  std::set<std::pair<pid_t, std::uint32_t>> spinners_;
};

}  // namespace fabscope::host
