#include "app/host/programs/processes/peer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "app/host/programs/processes/process_tree.h"
#include "app/host/programs/processes/supervisor.h"

namespace fabscope::host {
namespace {

/// A program may have unmapped its memory, but a system that forbids the access ends the run.
Reach reach_of(bool done) {
  if (done) return Reach::done;
  const int error = std::exchange(errno, 0);
  if (error == EPERM) fail_to("reach a program's memory", EPERM);
  return error == ESRCH ? Reach::process_gone : Reach::unmapped;
}

}  // namespace

Reach Peer::read(ProgramAddress from, MutableBytes into) const {
  const auto read_file = [&](const wire::File& file) {
    return file && std::cmp_equal(pread(file.get(), into.data(), into.size(),
                                        static_cast<off_t>(from.address)),
                                  into.size());
  };
  if (from.shared) return reach_of(read_file(window_file));
  if (!alive) return Reach::process_gone;
  return reach_of(read_file(memory_file) ||
                  read_memory(process, from.address, into.data(), into.size()));
}

Reach Peer::write(ProgramAddress to, ByteView from) {
  const auto write_file = [&](const wire::File& file) {
    return file && std::cmp_equal(
                       pwrite(file.get(), from.data(), from.size(), static_cast<off_t>(to.address)),
                       from.size());
  };
  ++write_count;
  if (to.shared) return reach_of(write_file(window_file));
  if (!alive) return Reach::process_gone;
  return reach_of(write_memory(process, to.address, from.data(), from.size()) ||
                  write_file(memory_file));
}

std::vector<wire::Span> Peer::watch(std::span<const Holds::Destination> destinations) {
  constexpr std::size_t most = 32;
  std::vector<wire::Span> spans;
  for (const Holds::Destination& it : destinations.first(std::min(most, destinations.size())))
    spans.push_back({it.start.address, it.size});
  if (!spans.empty() && !memory_file)
    memory_file =
        wire::File(open(fmt::format("/proc/{}/mem", process).c_str(), O_RDWR | O_CLOEXEC));
  return spans;
}

}  // namespace fabscope::host
