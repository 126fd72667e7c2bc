#pragma once

// How a transport takes the calls of users' programs.

#include "core/hosting/program_memory.h"
#include "core/sim/machine.h"

namespace fabscope {

/// A real process, as the machine knows it.
struct HostedProgram {
  ProgramId id = no_program;
  Subject subject;
  Node* node = nullptr;
  ProgramMemory* memory = nullptr;
  bool exiting = false;
};

/// A transport's interface on one node. Calls come from captures too, so it trusts no value.
class Service : public Immovable {
 public:
  [[nodiscard]] virtual bool offers(std::string_view call) const = 0;
  /// Runs on the caller's thread. Gives the result, and fills in the rest of the reply.
  virtual Task<std::int64_t> perform(HostedProgram& program, const ProgramCall& call,
                                     ProgramReply& reply) = 0;
  /// Says if the call would only find that there is nothing to do. It changes nothing, and is no
  /// event, since it is not recorded.
  [[nodiscard]] virtual std::optional<EmptyPoll> empty_poll(const ProgramCall& call) const = 0;
  /// Takes back what a program that has ended still holds.
  virtual Task<> release(HostedProgram& program) = 0;
  /// Whether a timeout is running that only another program's call can end in time.
  [[nodiscard]] virtual bool awaits_program() const { return false; }
};

/// A declared device that programs can use.
class ServiceProvider {
 public:
  virtual ~ServiceProvider() = default;
  /// Null if it has nothing for that node.
  virtual std::unique_ptr<Service> serve(Node& node) = 0;
};

}  // namespace fabscope
