#pragma once

// What a whole command costs, run as a user would run it.

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

namespace fabscope {

struct Cost {
  double seconds = 0;
  double cpu_seconds = 0;
  double mebibytes = 0;  ///< At the peak.
};

inline double cpu_seconds_in(const rusage& usage) {
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/// Of all that have ended so far.
inline double cpu_seconds_of_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return cpu_seconds_in(usage);
}

/// Throws if the program is missing, or exits with another status.
inline Cost cost_of(std::vector<std::string> words, const std::string& output = "/dev/null",
                    int expected_status = 0) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0666);
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  rusage usage{};
  if (error != 0 || wait4(child, &status, 0, &usage) != child ||
      status != W_EXITCODE(expected_status, 0))
    throw std::runtime_error(fmt::format("{} is missing, or failed", fmt::join(words, " ")));
  return Cost{std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
              cpu_seconds_in(usage), static_cast<double>(usage.ru_maxrss) / 1024};
}

/// Keeps the cheapest run of a command, by processor time.
inline void keep_cheapest(Cost& best, const Cost& cost) {
  if (best.cpu_seconds == 0 || cost.cpu_seconds < best.cpu_seconds) best = cost;
}

}  // namespace fabscope
