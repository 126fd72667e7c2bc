#include "app/host/programs/processes/descriptors.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/host/programs/processes/supervisor.h"

namespace fabscope::host {
namespace {

/// More than a quarter of the smallest send buffer, which is when a socket stops being writable.
using Ballast = std::array<char, 2048>;

void drain(const wire::File& socket) {
  for (Ballast bytes; recv(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT) > 0;) {
  }
}

void fill(const wire::File& socket) {
  const Ballast bytes{};
  for (pollfd entry{socket.get(), POLLOUT}; poll(&entry, 1, 0) == 1;)
    if (wire::send_bytes(socket.get(), bytes.data(), bytes.size(), -1) != 0) return;
}

ino_t inode_of(const wire::File& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

bool Descriptors::shows(Entry& entry, std::uint32_t asked, std::int64_t event) {
  auto poll = entry.poll.values.as<DescriptorPoll>();
  poll.events = asked;
  entry.poll.values.overwrite(poll);
  const auto answer = entry.service->empty_poll(entry.poll);
  return answer && (answer->result & event) != 0;
}

wire::File Descriptors::open(Id id, ProgramId owner, const Service& service) {
  auto [ours, theirs] = make_socket_pair(SOCK_STREAM);
  const int smallest = 0;
  setsockopt(theirs.get(), SOL_SOCKET, SO_SNDBUF, &smallest, sizeof smallest);
  fill(theirs);
  const ino_t inode = inode_of(theirs);
  entries_[id] = {.ours = std::move(ours),
                  .inode = inode,
                  .service = &service,
                  .poll = {owner, 0, std::string(service.call_that(CallTrait::polls_descriptor)),
                           DescriptorPoll{.descriptor = id}}};
  by_inode_[inode] = id;
  return std::move(theirs);
}

Descriptors::Id Descriptors::identify(const wire::File& file, ProgramId user) {
  const auto found = by_inode_.find(inode_of(file));
  if (found == by_inode_.end()) return 0;
  entries_.at(found->second).poll.program = user;
  return found->second;
}

bool Descriptors::update() {
  bool raised = false;
  for (auto& [id, entry] : entries_) {
    const std::optional<std::uint64_t> count = entry.service->readiness_count();
    if (entry.hung_up || (count && std::exchange(entry.readiness_seen, count) == count)) continue;
    const bool hangs_up = shows(entry, POLLIN, POLLHUP);
    const bool has_input = !entry.readable && shows(entry, POLLIN, POLLIN);
    const bool has_space = !entry.writable && shows(entry, POLLOUT, POLLOUT);
    if (has_input) wire::send_bytes(entry.ours.get(), "", 1, -1);
    if (has_space) drain(entry.ours);
    if (hangs_up) hang_up(entry);
    entry.readable |= has_input;
    entry.writable |= has_space;
    raised |= has_input || has_space || hangs_up;
  }
  return raised;
}

void Descriptors::lower(Id id, const wire::File& file) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.hung_up) return;
  Entry& entry = found->second;
  if (entry.readable && !shows(entry, POLLIN, POLLIN)) {
    drain(file);
    entry.readable = false;
  }
  if (entry.writable && !shows(entry, POLLOUT, POLLOUT)) {
    fill(file);
    entry.writable = false;
  }
}

/// Only closing our end shows POLLHUP. To still see the other end go, we leave a pipe's end in its
/// queue, which the kernel closes with it.
void Descriptors::hang_up(Entry& entry) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
  const wire::File lifeline(ends[1]);
  wire::send_bytes(entry.ours.get(), "", 1, lifeline.get());
  drain(entry.ours);
  entry.ours = wire::File(ends[0]);
  entry.hung_up = true;
}

void Descriptors::set_closer(Id id, ProgramId closer) {
  if (const auto found = entries_.find(id); found != entries_.end()) found->second.closer = closer;
}

void Descriptors::forget_closer(ProgramId closer) {
  for (auto& [id, entry] : entries_)
    if (entry.closer == closer) entry.closer = no_program;
}

void Descriptors::add_waits(std::vector<pollfd>& waits) const {
  for (const auto& [id, entry] : entries_)
    waits.push_back({entry.closer == no_program ? entry.ours.get() : -1, 0});
}

std::optional<ProgramCall> Descriptors::take_if_closed(Id id) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return std::nullopt;
  if (pollfd wait{found->second.ours.get(), 0}; poll(&wait, 1, 0) != 1) return std::nullopt;
  by_inode_.erase(found->second.inode);
  const Entry entry = std::move(entries_.extract(found).mapped());
  return ProgramCall{entry.poll.program, 0,
                     std::string(entry.service->call_that(CallTrait::closes_descriptor)),
                     DescriptorCall{.descriptor = id}};
}

std::vector<Descriptors::Id> Descriptors::ids() const {
  std::vector<Id> all;
  all.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) all.push_back(id);
  return all;
}

}  // namespace fabscope::host
