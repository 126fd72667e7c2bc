#include "app/host/programs/processes/supervisor.h"

#include <poll.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "app/host/programs/processes/process_tree.h"
#include "core/base/input_error.h"

namespace fabscope::host {
namespace {

constexpr int cannot_run = 127;

/// The values of an order to the supervisor, and of its news.
struct CommandProcess : TypedValues {
  field::Number<"command"> command;
  field::Number<"process", pid_t> process;
};

/// What the commands get from Fabscope, and the supervisor does not keep.
struct InheritedState {
  sigset_t signal_mask{};
  pid_t group = getpgrp();  ///< 0 if it is in another namespace, and so cannot be joined again.
};

/// Gives 0 if the command could not be started.
pid_t launch(const std::string& command, std::size_t index, const InheritedState& inherited) {
  const pid_t child = fork();
  if (child != 0) return std::max(child, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (inherited.group != 0) setpgid(0, inherited.group);
  sigprocmask(SIG_SETMASK, &inherited.signal_mask, nullptr);
  // Addresses get into events and packets, and so into the digest.
  constexpr unsigned long query = 0xffff'ffff;
  personality(static_cast<unsigned long>(personality(query)) | ADDR_NO_RANDOMIZE);
  setenv(wire::command_variable, std::to_string(index).c_str(), 1);
  execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  _exit(cannot_run);
}

/// They get a moment to clean up. Orphans come to the supervisor, so none escapes.
void end_descendants() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  for (const pid_t process : descendants_of(getpid())) kill(process, SIGTERM);
  for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped != 0) continue;
    if (std::chrono::steady_clock::now() > deadline)
      for (const pid_t process : descendants_of(getpid())) kill(process, SIGKILL);
    std::this_thread::sleep_for(2ms);
  }
}

void keep_watch(int socket, const std::vector<std::string>& commands,
                const InheritedState& inherited) {
  sigset_t child_ends;
  sigemptyset(&child_ends);
  sigaddset(&child_ends, SIGCHLD);
  const wire::File ends(signalfd(-1, &child_ends, SFD_CLOEXEC | SFD_NONBLOCK));
  std::map<pid_t, std::uint64_t> running;
  wire::Receiver receiver;
  const auto tell = [&](std::uint64_t index, pid_t process, const char* news, int status) {
    wire::send(socket, {news, CommandProcess{.command = index, .process = process}, {}, status});
  };
  while (true) {
    std::array<pollfd, 2> waits{{{socket, POLLIN}, {ends.get(), POLLIN}}};
    poll(waits.data(), waits.size(), -1);
    if (wire::Message order; waits[0].revents != 0) {
      if (receiver.receive(socket, order) != 0) return;
      const std::uint64_t index = order.values.as<CommandProcess>().command;
      const pid_t process = launch(commands.at(index), index, inherited);
      running[process] = index;
      tell(index, process, process == 0 ? "ended" : "started", W_EXITCODE(cannot_run, 0));
    }
    for (signalfd_siginfo taken{}; read(ends.get(), &taken, sizeof taken) > 0;) {
    }
    int status = 0;
    for (pid_t process = 0; (process = waitpid(-1, &status, WNOHANG)) > 0;)
      if (const auto entry = running.extract(process))
        tell(entry.mapped(), process, "ended", status);
  }
}

}  // namespace

void fail_to(std::string_view deed, int error) {
  throw InputError("cannot {}: {}", deed, std::generic_category().message(error));
}

std::array<wire::File, 2> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to("make a socket");
  return {wire::File(ends[0]), wire::File(ends[1])};
}

Supervisor::Supervisor(const std::vector<std::string>& commands, const Environment& environment,
                       std::filesystem::path folder)
    : folder_(std::move(folder)) {
  auto [own_end, its_end] = make_socket_pair(SOCK_SEQPACKET);
  socket_ = std::move(own_end);
  sigset_t all;
  InheritedState inherited;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &inherited.signal_mask);
  id_ = fork();
  if (id_ != 0) {
    sigprocmask(SIG_SETMASK, &inherited.signal_mask, nullptr);
    if (id_ < 0) fail_to("start a process");
    return;
  }
  socket_ = {};
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Under another name and in another group, it is spared by whoever kills the whole job.
  if (inherited.group != 0) setpgid(0, 0);
  prctl(PR_SET_NAME, "host-warden");
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  keep_watch(its_end.get(), commands, inherited);
  end_descendants();
  remove_folder();
  _exit(0);
}

void Supervisor::start(std::size_t command) const {
  wire::send(socket_.get(), {"start", CommandProcess{.command = command}});
}

Supervisor::News Supervisor::receive() {
  wire::Message message;
  if (receiver_.receive(socket_.get(), message) != 0)
    throw InputError("the process that runs the commands has been killed");
  const auto about = message.values.as<CommandProcess>();
  return {about.command, about.process,
          message.name == "ended" ? std::optional(static_cast<int>(message.result)) : std::nullopt};
}

void Supervisor::dismiss() {
  if (!socket_) return;
  socket_ = {};
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
  // In case the supervisor was killed.
  remove_folder();
}

void Supervisor::remove_folder() const {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace fabscope::host
