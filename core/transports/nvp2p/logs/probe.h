#pragma once

// A line of ftrace's output for a probe on the nvidia_p2p interface:
//
//   app-4711 (4711) [003] ..... 8123.000101: put: (nvidia_p2p_put_pages+0x0/0x90 [nvidia])
//   token=0x0 vas=0x0 va=0x7f0000000000 pt=0xffff9a3dd0d05610 app-4711 (4711) [003] .....
//   8123.000164: put_ret: (gdr_free_mr_unlocked+0x6c/0x140 [gdrdrv] <- nvidia_p2p_put_pages) ret=0
//
// The process id and the flags are optional, and a symbol may be a bare address.

#include "core/transports/nvp2p/logs/formats.h"

namespace fabscope::nvp2p {

struct Probe {
  enum class Call : std::uint8_t {
    get,
    put,
    get_persistent,
    put_persistent,
    map,
    unmap,
    free_table,
    free_mapping,
    callback,
    gap
  };
  /// Where the trace has no such thing.
  static constexpr std::uint32_t nowhere = UINT32_MAX;

  [[nodiscard]] bool is_get() const { return call == Call::get || call == Call::get_persistent; }
  [[nodiscard]] bool is_put() const { return call == Call::put || call == Call::put_persistent; }
  /// A call whose result the trace lacks is taken to succeed.
  [[nodiscard]] bool succeeds() const { return result.value_or(0) == 0; }

  Call call = Call::gap;
  bool is_return = false;
  bool in_interrupt = false;
  bool has_callback = true;
  std::string task;
  std::uint64_t tid = 0;
  std::uint64_t tgid = 0;  ///< Like the arguments, 0 if it is not given.
  Time time{};
  std::uint64_t token = 0;
  std::uint64_t va_space = 0;
  std::uint64_t address = 0;
  std::uint64_t length = 0;  ///< For a gap, the number of events.
  std::uint64_t flags = 0;
  std::uint64_t table = 0;
  std::uint64_t data = 0;
  std::uint64_t peer = 0;
  std::uint64_t mapping = 0;
  std::optional<std::int32_t> result;  ///< Once they are linked, an entry has it too.

  // Set by `link_probes`, as positions among the probes.
  std::uint32_t partner = nowhere;  ///< The return of an entry, or the entry of a return.
  std::uint32_t get = nowhere;      ///< The entry of the get whose table this is given.
};

/// Reads the probe that the line starts with. Sets `damaged` if it is one, but lacks a part.
std::optional<Probe> take_probe(Scanner& scanner, bool& damaged);

/// Pairs entries with returns, and finds each get's table. The probes often do not show that until
/// it is first used, and its address serves again once it is freed.
void link_probes(std::span<Probe> probes);

}  // namespace fabscope::nvp2p
