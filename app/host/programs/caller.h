#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <unordered_set>

#include "core/hosting/program_call.h"

namespace fabscope::host {

using Clock = std::chrono::steady_clock;

/// What a thread has been doing in the machine.
struct Caller {
  /// What it waits for a director to allow.
  enum class Turn : std::uint8_t { none, to_call, to_return };

  ProgramId program = no_program;
  std::uint32_t number = 0;  ///< Of its thread in the machine.
  pid_t thread = 0;
  bool in_call = false;  ///< The machine has yet to answer it.
  bool held = false;     ///< We have, since there is nothing for it yet or it is not its turn.
  Turn turn = Turn::none;
  ProgramCall call;               ///< The latest that it has waited for.
  std::uint64_t writes_seen = 0;  ///< Its process's count, at its last answer.

  std::uint64_t poll_count = 0;  ///< Of calls that got it nowhere.
  // Since its last call that did not.
  std::uint64_t streak = 0;
  std::uint64_t quiet_streak = 0;  ///< And since its process's memory was last written.
  std::string refused_call;        ///< The latest of them that was no empty poll.
  Clock::time_point last_poll;
  Clock::duration longest_gap{};
  std::map<ObjectId, std::string_view> polled;  ///< With what it looked for there.
  std::unordered_set<std::uint64_t> states;     ///< Of its local variables, at those calls.
  bool is_in_circle = false;                    ///< It has been in one of them twice.

  [[nodiscard]] bool counts_tries() const { return streak > 2 && !is_in_circle; }
};

}  // namespace fabscope::host
