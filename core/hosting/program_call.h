#pragma once

// What passes between a user's program and the simulated machine.

#include <string>
#include <vector>

#include "core/trace/tracer.h"

namespace fabscope {

/// Numbers the processes of a hosted run from 1, in the order of their first calls.
enum class ProgramId : std::uint32_t {};
inline constexpr ProgramId no_program{};

/// A call that a program has made, or something that has happened to it. A capture stores it as
/// an injected operation: "@PROGRAM THREAD NAME VALUE...", a line break, and the bytes.
struct ProgramCall {
  ProgramId program = no_program;
  std::uint32_t thread = 0;  ///< From 1; 0 is the kernel, acting for the program.
  std::string name;
  std::vector<std::uint64_t> values;
  std::string bytes;

  /// Missing values are 0.
  [[nodiscard]] std::uint64_t at(std::size_t index) const {
    return index < values.size() ? values[index] : 0;
  }
  [[nodiscard]] std::uint32_t number(std::size_t index) const {
    return static_cast<std::uint32_t>(at(index));
  }
  [[nodiscard]] std::span<const std::uint64_t> from(std::size_t index) const {
    return std::span(values).subspan(std::min(index, values.size()));
  }

  [[nodiscard]] static bool is_one(std::string_view injection) {
    return injection.starts_with('@');
  }
  [[nodiscard]] static bool is_memory(std::string_view injection);
  /// Throws InputError.
  [[nodiscard]] static ProgramCall parse(std::string_view injection);
  [[nodiscard]] std::string text() const;
};

/// The calls that belong to no transport.
namespace program_event {
/// A new process, named by the bytes, in the `process` that is declared at that index.
inline constexpr std::string_view start = "start";
inline constexpr std::string_view exit = "exit";
/// The command of the `process` at that index has ended, with that status.
inline constexpr std::string_view ended = "ended";
inline constexpr std::string_view signal = "signal";
/// The machine takes its next step, however far ahead that is.
inline constexpr std::string_view advance = "advance";
/// The thread waits for ever, for what the bytes say of that object.
inline constexpr std::string_view stuck = "stuck";
/// The Nth read since the previous call found these new bytes at that address.
inline constexpr std::string_view memory = "memory";
}  // namespace program_event

struct ProgramReply {
  std::int64_t result = 0;
  std::vector<std::uint64_t> values;
  std::string bytes;
  bool fruitless = false;  ///< The caller has got nowhere, and is likely to try again.
  std::optional<std::uint64_t> descriptor;  ///< It has opened this one.
  ProgramId maps = no_program;              ///< It is to map that program's memory.
};

/// The answer to a call that would change nothing, and so need not be made.
struct EmptyPoll {
  std::int64_t result = 0;
  Subject subject;
  std::string_view awaited;     ///< "a completion"
  std::optional<Time> timeout;  ///< How long the call waits before it gives that answer.
};

/// A place in a program's memory.
struct ProgramAddress {
  ProgramId program = no_program;
  std::uint64_t address = 0;
  /// In the pages of a window, which stay the same whatever the program maps there later.
  bool shared = false;

  [[nodiscard]] ProgramAddress operator+(std::uint64_t offset) const {
    return {program, address + offset, shared};
  }
  bool operator==(const ProgramAddress&) const = default;
};

/// The real processes, while a run is live. A replay has none.
class LiveProcesses : public Immovable {
 public:
  virtual bool read(ProgramAddress place, MutableBytes into) = 0;
  virtual void write(ProgramAddress place, ByteView from) = 0;
  virtual void answer(const ProgramCall& call, ProgramReply reply) = 0;
  virtual void kill(ProgramId program) = 0;
};

}  // namespace fabscope
