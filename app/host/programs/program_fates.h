#pragma once

#include <sys/types.h>

#include <list>

#include "app/host/libraries/wire/wire.h"
#include "core/rules/verdict.h"

namespace fabscope::host {

/// As a shell gives it.
[[nodiscard]] int exit_status(int wait_status);
/// "exited with status 3", "was killed by signal 9 (Killed)".
[[nodiscard]] std::string describe_end(int wait_status);

/// How the programs that made calls have ended. A command's status need not show that, since a
/// shell drops the status of a background job, and of all but the last part of a pipeline.
class ProgramFates {
 public:
  /// The process has to be alive.
  void watch(pid_t process, std::size_t command, const std::string& name);
  /// It, or its parent, has told its status.
  void note_exit(pid_t process, int status);
  /// What still runs now is ended with the run, which is no fault of its own.
  void forget_the_living();

  /// Once all processes are gone: on those of a command that has succeeded with that `line`. If
  /// it is trusted, the statuses with which they exit are its own to judge.
  [[nodiscard]] Verdict verdict(std::size_t command, std::string_view node, std::string_view line,
                                bool trusts_command);
  /// Likewise: whether one of them has crashed, or a command that ended so.
  [[nodiscard]] bool has_crash(std::span<const std::optional<int>> commands);

 private:
  struct Watched {
    pid_t process = 0;
    std::size_t command = 0;
    std::string name;
    std::string parents_arguments;  ///< As /proc has them.
    bool is_fork = false;           ///< Its parent is the same program, and may kill it.
    wire::File pidfd;
    std::optional<int> wait_status;
  };

  void collect();

  std::list<Watched> pending_;
  std::list<Watched> ended_;  ///< Those that did not succeed.
};

}  // namespace fabscope::host
