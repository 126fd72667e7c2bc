#pragma once

#include <sys/types.h>

#include <unordered_map>

#include "app/host/libraries/wire/wire.h"
#include "core/hosting/holds.h"

namespace fabscope::host {

/// A process that has called the machine, and the way to its memory.
struct Peer {
  pid_t process = 0;
  std::size_t command = 0;
  std::size_t place = 0;  ///< Among the programs of its command, from 0.
  std::string name;
  bool alive = true;
  bool has_transferred = false;
  wire::File window_file;
  wire::File memory_file;         ///< Reaches its protected pages, once it has any.
  std::uint64_t write_count = 0;  ///< To its memory.
  /// The machine's numbers for the stacks that it has told.
  std::unordered_map<std::uint64_t, std::uint32_t> stacks;

  /// Both throw InputError if the system forbids it.
  [[nodiscard]] Reach read(ProgramAddress from, MutableBytes into) const;
  Reach write(ProgramAddress to, ByteView from);
  /// Gives what its library is to protect.
  std::vector<wire::Span> watch(std::span<const Holds::Destination> destinations);
};

}  // namespace fabscope::host
