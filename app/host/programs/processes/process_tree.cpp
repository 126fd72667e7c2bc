#include "app/host/programs/processes/process_tree.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "app/host/libraries/wire/wire.h"
#include "core/base/text.h"

namespace fabscope::host {
namespace {

namespace fs = std::filesystem;
using Activity = ThreadSample::State;

/// Empty if the process has gone.
std::string read_proc(const std::string& path) {
  const wire::File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 2048> part{};
  for (ssize_t size = 0; (size = read(file.get(), part.data(), part.size())) > 0;)
    text.append(part.data(), static_cast<std::size_t>(size));
  return text;
}

std::vector<pid_t> numbered_entries(const std::string& folder) {
  std::vector<pid_t> numbers;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error))
    if (const auto number = parse_number(it->path().filename().native()))
      numbers.push_back(static_cast<pid_t>(*number));
  return numbers;
}

/// The fields of a `stat` file from the state on, which follow a name that can hold anything.
std::vector<std::string_view> stat_fields(std::string_view stat) {
  const std::size_t name_end = stat.rfind(") ");
  return split(name_end == std::string_view::npos ? "" : stat.substr(name_end + 2), ' ');
}

std::vector<pid_t> children_of(pid_t parent) {
  static const bool listed = fs::exists("/proc/thread-self/children");
  std::vector<pid_t> children;
  for (const pid_t id : numbered_entries(listed ? fmt::format("/proc/{}/task", parent) : "/proc")) {
    if (listed) {
      std::ifstream list(fmt::format("/proc/{}/task/{}/children", parent, id));
      for (pid_t child = 0; list >> child;) children.push_back(child);
      continue;
    }
    if (parent_of(id) == parent) children.push_back(id);
  }
  return children;
}

/// Whether it is a terminal, or the standard input that the programs have from us.
bool is_users_input(pid_t process, std::uint64_t descriptor) {
  std::error_code error;
  const std::string target =
      fs::read_symlink(fmt::format("/proc/{}/fd/{}", process, descriptor), error);
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty") ||
         (!error && target == fs::read_symlink("/proc/self/fd/0", error));
}

using Arguments = std::array<std::uint64_t, 6>;

Activity wait_on_descriptors(bool for_ever) {
  return for_ever ? Activity::reading : Activity::polling;
}

Activity in_poll(pid_t process, const Arguments& arguments, bool for_ever) {
  constexpr std::uint64_t most_looked_at = 64;
  std::vector<pollfd> entries(std::min(arguments[1], most_looked_at));
  read_memory(process, arguments[0], entries.data(), entries.size() * sizeof(pollfd));
  const bool typed = std::ranges::any_of(entries, [&](const pollfd& entry) {
    return is_users_input(process, static_cast<std::uint64_t>(entry.fd));
  });
  return typed || (entries.empty() && !for_ever) ? Activity::sleeping
                                                 : wait_on_descriptors(for_ever);
}

Activity in_select(pid_t process, const Arguments& arguments) {
  unsigned long first_bits = 0;
  read_memory(process, arguments[1], &first_bits, sizeof first_bits);
  const bool typed = (first_bits & 1U) != 0 && is_users_input(process, 0);
  const bool for_ever = arguments[4] == 0;
  return typed || (arguments[0] == 0 && !for_ever) ? Activity::sleeping
                                                   : wait_on_descriptors(for_ever);
}

Activity in_system_call(ThreadSample& sample, long call, const Arguments& arguments) {
  const auto negative = [&](std::size_t index) { return static_cast<int>(arguments[index]) < 0; };
  sample.awaited = awaits_descriptors;
  switch (call) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
      sample.awaited = fmt::format(
          "{} on its descriptor {}, outside the machine",
          call == SYS_accept || call == SYS_accept4 ? "a connection" : "input", arguments[0]);
      return is_users_input(sample.process, arguments[0]) ? Activity::sleeping : Activity::reading;
    case SYS_ppoll: return in_poll(sample.process, arguments, arguments[2] == 0);
    case SYS_pselect6: return in_select(sample.process, arguments);
    case SYS_epoll_pwait: return wait_on_descriptors(negative(3));
#ifdef SYS_poll  // Newer architectures lack these.
    case SYS_poll: return in_poll(sample.process, arguments, negative(2));
    case SYS_select: return in_select(sample.process, arguments);
    case SYS_epoll_wait: return wait_on_descriptors(negative(3));
    case SYS_pause: sample.awaited = "a signal"; return Activity::joining;
#endif
    case SYS_rt_sigtimedwait:
      sample.awaited = "a signal";
      return arguments[2] == 0 ? Activity::joining : Activity::sleeping;
    case SYS_futex:
      sample.awaited = "another thread";
      return arguments[3] == 0 ? Activity::joining : Activity::sleeping;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_rt_sigsuspend: sample.awaited = "a child or a signal"; return Activity::parenting;
    default: return Activity::sleeping;
  }
}

}  // namespace

std::vector<pid_t> descendants_of(pid_t root) {
  std::vector<pid_t> all = children_of(root);
  for (std::size_t next = 0; next < all.size(); ++next)
    for (const pid_t child : children_of(all[next])) all.push_back(child);
  return all;
}

pid_t parent_of(pid_t process) {
  const std::string stat = read_proc(fmt::format("/proc/{}/stat", process));
  const std::vector<std::string_view> fields = stat_fields(stat);
  return fields.size() > 1 ? static_cast<pid_t>(parse_number(fields[1]).value_or(0)) : 0;
}

std::string arguments_of(pid_t process) {
  return read_proc(fmt::format("/proc/{}/cmdline", process));
}

std::vector<ThreadSample> sample_threads(pid_t process) {
  constexpr std::size_t user_time = 11;
  constexpr std::string_view sleeps_key = "\nvoluntary_ctxt_switches:";
  static const auto tick = std::chrono::nanoseconds(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  std::vector<ThreadSample> samples;
  for (const pid_t thread : threads_of(process)) {
    const std::string folder = fmt::format("/proc/{}/task/{}/", process, thread);
    const std::string stat = read_proc(folder + "stat");
    const std::vector<std::string_view> fields = stat_fields(stat);
    if (fields.size() <= user_time + 1 || fields[0] == "Z") continue;
    const std::size_t name_start = stat.find('(') + 1;
    ThreadSample& sample = samples.emplace_back(
        process, thread, stat.substr(name_start, stat.rfind(')') - name_start));
    sample.processor_time = tick * (parse_number(fields[user_time]).value_or(0) +
                                    parse_number(fields[user_time + 1]).value_or(0));
    const std::string status = read_proc(folder + "status");
    if (const std::size_t key = status.find(sleeps_key); key != std::string::npos)
      std::istringstream(status.substr(key + sleeps_key.size())) >> sample.sleep_count;
    if (fields[0] != "S") continue;
    std::istringstream call_text(read_proc(folder + "syscall"));
    long call = 0;
    Arguments arguments{};
    call_text >> call >> std::hex;
    for (std::uint64_t& argument : arguments) call_text >> argument;
    if (call_text) sample.state = in_system_call(sample, call, arguments);
  }
  return samples;
}

std::vector<pid_t> threads_of(pid_t process) {
  return numbered_entries(fmt::format("/proc/{}/task", process));
}

bool is_runnable(pid_t process, pid_t thread) {
  const std::string stat = read_proc(fmt::format("/proc/{}/task/{}/stat", process, thread));
  const std::size_t name_end = stat.rfind(") ");
  return name_end != std::string::npos && std::string_view("RD").contains(stat[name_end + 2]);
}

std::chrono::nanoseconds processor_time_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::string newest_process() {
  const std::string load = read_proc("/proc/loadavg");
  return load.substr(load.rfind(' ') + 1);
}

bool read_memory(pid_t process, std::uint64_t address, void* into, std::size_t size) {
  const iovec near{into, size};
  const iovec far{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
  errno = 0;
  return std::cmp_equal(process_vm_readv(process, &near, 1, &far, 1, 0), size);
}

bool write_memory(pid_t process, std::uint64_t address, const void* from, std::size_t size) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  const std::size_t last = std::min(size, (address + size - 1) % word + 1);
  const iovec near{const_cast<void*>(from), size};
  char* const start = reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
  const std::array<iovec, 2> far{{{start, size - last}, {start + (size - last), last}}};
  errno = 0;
  return std::cmp_equal(process_vm_writev(process, &near, 1, far.data(), far.size(), 0), size);
}

}  // namespace fabscope::host
