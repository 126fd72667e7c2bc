#pragma once

// What /proc says of the programs.

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace fabscope::host {

/// All processes below that one.
[[nodiscard]] std::vector<pid_t> descendants_of(pid_t root);
/// 0 if the process has gone.
[[nodiscard]] pid_t parent_of(pid_t process);
/// Its command line, with a zero after each argument.
[[nodiscard]] std::string arguments_of(pid_t process);

inline constexpr std::string_view awaits_descriptors = "one of its descriptors to become ready";

struct ThreadSample {
  enum class State : std::uint8_t {
    running,   ///< Or it may be: it is stopped, or cannot be looked at.
    sleeping,  ///< It will go on by itself, or when the user types.
    polling,   ///< It waits on descriptors, for a limited time.
    reading,   ///< It waits on descriptors for ever, and something outside may write to them.
    joining,   ///< It waits for ever for a thread, a lock or a signal.
    parenting  ///< It waits for a child.
  };

  pid_t process = 0;
  pid_t thread = 0;
  std::string name;
  State state = State::running;
  std::string awaited;  ///< "input on descriptor 3"
  std::uint64_t sleep_count = 0;
  std::chrono::nanoseconds processor_time{};
};

/// The living threads of a process.
[[nodiscard]] std::vector<ThreadSample> sample_threads(pid_t process);

[[nodiscard]] std::vector<pid_t> threads_of(pid_t process);
/// Whether it runs, or could. That is much quicker to learn than a sample.
[[nodiscard]] bool is_runnable(pid_t process, pid_t thread);
/// Of all its threads, to the nanosecond.
[[nodiscard]] std::chrono::nanoseconds processor_time_of(pid_t process);
/// It changes whenever a process or a thread is started.
[[nodiscard]] std::string newest_process();

/// False unless all the bytes were there.
bool read_memory(pid_t process, std::uint64_t address, void* into, std::size_t size);
/// The last word lands last.
bool write_memory(pid_t process, std::uint64_t address, const void* from, std::size_t size);

}  // namespace fabscope::host
