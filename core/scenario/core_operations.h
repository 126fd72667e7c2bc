#pragma once

// The operations and handle types that belong to no protocol.

#include "core/scenario/registry.h"

namespace fabscope {

namespace handle_type {
inline constexpr std::string_view node = "node";
inline constexpr std::string_view process = "process";
inline constexpr std::string_view thread = "thread";
inline constexpr std::string_view lock = "lock";
inline constexpr std::string_view buffer = "buffer";
}  // namespace handle_type

struct BufferHandle final : Resource {
  BufferHandle(Node& home, BlockPtr memory) : node(home), block(std::move(memory)) {
    subject = block->subject();
  }
  Node& node;
  BlockPtr block;
};

/// When its last thread ends, the handles that its threads made are released, as a kernel would.
struct Process final : Resource {
  struct Holding {
    ResourcePtr resource;
    const Operation* consumer;
  };

  Node* node = nullptr;
  std::vector<Thread*> threads;
  std::size_t running_thread_count = 0;
  bool exiting = false;
  std::vector<Holding> holdings;
};

struct ThreadHandle final : Resource {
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
