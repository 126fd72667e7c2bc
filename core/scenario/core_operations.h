#pragma once

// The operations and handle types that belong to no protocol.

#include "core/scenario/arguments.h"
#include "core/scenario/registry.h"

namespace fabscope {

struct BufferHandle final : Resource {
  static constexpr std::string_view type_name = handle_type::buffer;

  BufferHandle(Node& home, BlockPtr memory) : node(home), block(std::move(memory)) {
    subject = block->subject();
  }
  Node& node;
  BlockPtr block;
};

/// When its last thread ends, the handles that its threads made are released, as a kernel would.
struct Process final : Resource {
  static constexpr std::string_view type_name = handle_type::process;

  struct Holding {
    ResourcePtr resource;
    const Operation* consumer;
  };

  /// Its threads stop at their next statement, and their waits are interrupted.
  void end(Tracer& tracer, std::string_view state);

  Node* node = nullptr;
  std::vector<Thread*> threads;
  std::size_t running_thread_count = 0;
  bool exiting = false;
  std::vector<Holding> holdings;
};

struct ThreadHandle final : Resource {
  static constexpr std::string_view type_name = handle_type::thread;

  ThreadHandle(Machine& machine, const Node& node, Subject parent, std::string_view name)
      : thread(machine.scheduler, node.power, parent, name) {
    subject = thread.subject();
  }
  Thread thread;
  bool ended = false;
  WaitQueue joiners;
};

/// The core's operations and general rules, in the form in which a transport supplies its own.
Transport core_as_transport();

}  // namespace fabscope
