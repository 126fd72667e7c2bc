#include "app/host/programs/program_fates.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "app/host/libraries/wire/linux_numbers.h"
#include "app/host/programs/processes/process_tree.h"
#include "core/base/text.h"

namespace fabscope::host {
namespace {

/// The first version of the kernel's `pidfd_info`, which older headers lack.
struct PidfdInfo {
  static constexpr std::uint64_t has_exit_code = 1U << 3U;

  std::uint64_t mask = has_exit_code;
  std::array<std::uint32_t, 13> identities{};
  std::int32_t exit_code = 0;
};
static_assert(sizeof(PidfdInfo) == 64);

/// From Linux 6.15 on, anyone with a pidfd can have the status of a process that was reaped.
std::optional<int> reaped_status(const wire::File& pidfd) {
  PidfdInfo info;
  if (ioctl(pidfd.get(), _IOWR(0xff, 11, PidfdInfo), &info) != 0 ||
      (info.mask & PidfdInfo::has_exit_code) == 0)
    return std::nullopt;
  return info.exit_code;
}

bool is_crash(int wait_status) {
  constexpr std::array signals{SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};
  return WIFSIGNALED(wait_status) && std::ranges::count(signals, WTERMSIG(wait_status)) != 0;
}

/// Whether the shell line may mean a program to fail, as `until ./client; do ...` does. This
/// only keeps such a line from being called a failure, and never makes it pass.
bool tests_statuses(std::string_view line) {
  constexpr auto keywords = std::to_array<std::string_view>({"!", "if", "until", "while"});
  std::string words(line);
  std::ranges::replace_if(
      words, [](char it) { return std::string_view("\t\n;&|()").contains(it); }, ' ');
  return line.contains("||") || line.contains("$?") ||
         std::ranges::any_of(split(words, ' '), [&](std::string_view word) {
           return std::ranges::count(keywords, word) != 0;
         });
}

}  // namespace

int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::string describe_end(int wait_status) {
  const int status = exit_status(wait_status);
  // A shell whose program is killed adds the signal to this.
  const int signal = status - 128;
  if (WIFSIGNALED(wait_status))
    return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
  if (signal < 1 || signal > SIGSYS) return fmt::format("exited with status {}", status);
  return fmt::format("exited with status {}, as after signal {} ({})", status, signal,
                     strsignal(signal));
}

void ProgramFates::watch(pid_t process, std::size_t command, const std::string& name) {
  collect();
  // It comes again with its other library, or after `exec`.
  if (std::ranges::count(pending_, process, &Watched::process) != 0) return;
  std::string parents_arguments = arguments_of(parent_of(process));
  const bool is_fork = parents_arguments == arguments_of(process);
  pending_.push_back({process, command, name, std::move(parents_arguments), is_fork,
                      wire::File(static_cast<int>(syscall(SYS_pidfd_open, process, 0)))});
}

void ProgramFates::note_exit(pid_t process, int status) {
  const auto found = std::ranges::find(pending_, process, &Watched::process);
  if (found != pending_.end()) found->wait_status = W_EXITCODE(status & 0xff, 0);
}

void ProgramFates::collect() {
  pending_.remove_if([this](Watched& it) {
    // One that is gone has been reaped, but we may have yet to read that it called `exit`.
    if (kill(it.process, 0) == 0) return false;
    if (const std::optional<int> status = reaped_status(it.pidfd)) it.wait_status = status;
    it.pidfd = {};
    if (!it.wait_status) return false;
    if (it.wait_status != 0) ended_.push_back(std::move(it));
    return true;
  });
}

void ProgramFates::forget_the_living() {
  pending_.remove_if([](const Watched& it) { return !sample_threads(it.process).empty(); });
}

bool ProgramFates::has_crash(std::span<const std::optional<int>> commands) {
  collect();
  // A shell gives the signal as its status.
  const auto crashed = [](std::optional<int> status) {
    return status && exit_status(*status) > 128 &&
           is_crash(W_EXITCODE(0, exit_status(*status) - 128));
  };
  return std::ranges::any_of(commands, crashed) ||
         std::ranges::any_of(ended_, crashed, &Watched::wait_status);
}

Verdict ProgramFates::verdict(std::size_t command, std::string_view node, std::string_view line,
                              bool trusts_command) {
  using namespace std::string_literals;
  collect();
  ended_.splice(ended_.end(), pending_);
  const std::string shells_arguments = ("sh\0-c\0"s).append(line) + '\0';
  Verdict verdict;
  for (const Watched& program : ended_) {
    const std::optional<int> status = program.wait_status;
    if (program.command != command) continue;
    const bool has_crashed = status && is_crash(*status);
    const bool has_exited = status && WIFEXITED(*status);
    if (has_exited ? trusts_command : program.is_fork && !has_crashed) continue;
    const bool is_in_line = program.parents_arguments == shells_arguments;
    // A line with one program has that one's status.
    if (is_in_line && line.find_first_of("!;&|`(\n") == std::string_view::npos) continue;
    std::string text =
        fmt::format("{}: {} {}, which the status of '{}' does not show", node, program.name,
                    status ? describe_end(*status) : "crashed, was killed or called _exit", line);
    if (has_exited) text += "; if it is meant to, pass --trust-commands";
    // Otherwise the command may have killed it on purpose, or expected its error.
    if (has_crashed || (has_exited && is_in_line && !program.is_fork && !tests_statuses(line)))
      verdict.unmet.push_back({.message = text});
    else
      verdict.unexamined.push_back(text);
  }
  return verdict;
}

}  // namespace fabscope::host
