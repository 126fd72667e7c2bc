#include "app/host/wire/conform/agent.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "app/host/wire/sockets.h"

namespace fabscope::conform {

std::optional<std::uint64_t> Agent::Answer::find(std::string_view name) const {
  for (const std::string_view word : split(line_, ' '))
    if (word.starts_with(name) && word.substr(name.size()).starts_with('='))
      return parse_number(word.substr(name.size() + 1));
  return std::nullopt;
}

std::uint64_t Agent::Answer::operator[](std::string_view name) const {
  if (const auto value = find(name)) return *value;
  throw InputError("the --setup command answered '{}', which lacks {}=NUMBER", line_, name);
}

Agent::Agent(const std::string& command, Link& link) : link_(link) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    outside::fail_to("make a socket for the --setup command");
  socket_ = wire::File(ends[0]);
  const wire::File theirs(ends[1]);
  child_.emplace([&] {
    // A group of its own, so that all that it starts can be ended.
    setpgid(0, 0);
    dup2(theirs.get(), STDIN_FILENO);
    dup2(theirs.get(), STDOUT_FILENO);
    return execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  });
}

Agent::~Agent() {
  using namespace std::chrono_literals;
  const auto has_ended_within = [this](std::chrono::milliseconds time) {
    for (; child_ && !child_->poll() && time > 0ms; time -= 10ms) std::this_thread::sleep_for(10ms);
    return time > 0ms;
  };
  shutdown(socket_.get(), SHUT_WR);
  for (const int signal : {SIGTERM, SIGKILL})
    if (child_ && !has_ended_within(2s)) kill(-child_->id(), signal);
}

std::optional<std::string> Agent::read_line(std::chrono::steady_clock::time_point deadline) {
  constexpr std::size_t longest_line = 65'536;
  while (!unread_.contains('\n')) {
    if (std::chrono::steady_clock::now() > deadline || unread_.size() > longest_line)
      return std::nullopt;
    // The stack may need our MAC address before it can answer. A simulator's clock stands still.
    const std::optional<int> wire = link_.wire().descriptor();
    std::array<pollfd, 2> waits{{{socket_.get(), POLLIN}, {wire.value_or(-1), POLLIN}}};
    poll(waits.data(), waits.size(), 10);
    if (wire) link_.attend(Time());
    if (!outside::wait_to_read(socket_.get(), Time())) continue;
    std::array<char, 4096> buffer{};
    const ssize_t size = read(socket_.get(), buffer.data(), buffer.size());
    if (size <= 0) return std::nullopt;
    unread_.append(buffer.data(), static_cast<std::size_t>(size));
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  std::erase(line, '\r');
  return line;
}

Agent::Answer Agent::ask(const std::string& request) {
  constexpr std::chrono::seconds patience(60);
  const std::string sent = request + '\n';
  send(socket_.get(), sent.data(), sent.size(), MSG_NOSIGNAL);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  // Any other line is a simulator's or a console's own.
  while (const std::optional<std::string> line = read_line(deadline)) {
    const std::string_view word = std::string_view(*line).substr(0, line->find(' '));
    if (word == "ok" || word == "none") return Answer(*line);
    if (word == "unsupported")
      throw NotSupported("the --setup command does not support '{}'", request);
    if (word == "error")
      throw InputError("the --setup command answered '{}' with '{}'", request, *line);
  }
  throw outside::WireClosed("the --setup command ended or fell silent, and did not answer '{}'",
                            request);
}

void Agent::require_memory(std::uint64_t offset, ByteView expected, std::string_view when) {
  if (ask(fmt::format("crc offset={} bytes={}", offset, expected.size()))["crc"] != crc32(expected))
    throw Breach("{}, the {} bytes of its memory from offset {} are not what they should be", when,
                 expected.size(), offset);
}

}  // namespace fabscope::conform
