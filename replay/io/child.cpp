#include "replay/io/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

namespace fabscope {
namespace {

constexpr int cannot_run = 127;

int execute(std::vector<std::string> command, const std::filesystem::path& log) {
  const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (output < 0 || dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
    return cannot_run;
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());
  return cannot_run;
}

}  // namespace

Child::Child(const std::function<int()>& work) : pid_(fork()) {
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Nothing may unwind into the parent's frames, whose files and buffers this copy shares.
  try {
    _exit(work());
  } catch (const std::exception&) {
    _exit(cannot_run);
  }
}

Child::Child(const std::vector<std::string>& command, const std::filesystem::path& log,
             const std::filesystem::path& temporary)
    : Child([&] {
        if (!temporary.empty()) setenv("TMPDIR", temporary.c_str(), 1);
        return execute(command, log);
      }) {}

Child::~Child() {
  if (status_) return;
  kill(pid_, SIGKILL);
  reap(0);
}

std::optional<int> Child::reap(int options) {
  constexpr int signal_base = 128;
  int status = 0;
  pid_t ended = 0;
  while (!status_ && (ended = waitpid(pid_, &status, options)) != 0) {
    if (ended < 0 && errno == EINTR) continue;
    status_ = WIFSIGNALED(status) ? signal_base + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

std::optional<int> Child::poll() { return reap(WNOHANG); }

int Child::wait() { return reap(0).value_or(cannot_run); }

void Child::send(int signal) const {
  if (!status_) kill(pid_, signal);
}

}  // namespace fabscope
