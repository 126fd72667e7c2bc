#pragma once

// What passes between a user's program and the simulated machine.

#include <string>

#include "core/hosting/calls.h"
#include "core/trace/tracer.h"

namespace fabscope {

/// Numbers the processes of a hosted run from 1, in the order of their first calls.
enum class ProgramId : std::uint32_t {};
inline constexpr ProgramId no_program{};

/// A call that a program has made, or something that has happened to it. A capture stores it as
/// an injected operation: "@PROGRAM THREAD[:STACK] NAME VALUE...", a line break, and the bytes.
struct ProgramCall {
  ProgramId program = no_program;
  std::uint32_t thread = 0;  ///< From 1; 0 is the kernel, acting for the program.
  std::string name;
  CallValues values;
  std::string bytes;
  std::uint32_t stack = 0;  ///< The number of a program_event::Stack, if it has one.
  // From the program_event::Perturb before it.
  Perturbation perturbation = Perturbation::none;
  std::uint64_t perturbation_number = 0;

  template <class Call>
  [[nodiscard]] static ProgramCall of(const Call& call, ProgramId program = no_program,
                                      std::uint32_t thread = 0, std::string bytes = {}) {
    return {program, thread, std::string(Call::name), call, std::move(bytes)};
  }

  [[nodiscard]] static bool is_one(std::string_view injection) {
    return injection.starts_with('@');
  }
  [[nodiscard]] static bool is_memory(std::string_view injection);
  /// Throws InputError.
  [[nodiscard]] static ProgramCall parse(std::string_view injection);
  [[nodiscard]] std::string text() const;
};

struct ProgramReply {
  std::int64_t result = 0;
  CallValues values;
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
  virtual Reach read(ProgramAddress place, MutableBytes into) = 0;
  /// Its last word lands last, for a program that watches that.
  virtual Reach write(ProgramAddress place, ByteView from) = 0;
  virtual void answer(const ProgramCall& call, ProgramReply reply) = 0;
  virtual void kill(ProgramId program) = 0;
};

}  // namespace fabscope
