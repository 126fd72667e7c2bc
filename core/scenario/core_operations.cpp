#include "core/scenario/core_operations.h"

#include <cerrno>

#include "core/rules/general/program_events.h"
#include "core/rules/general/rules.h"
#include "core/scenario/lock_handle.h"
#include "core/scenario/switch_handle.h"

namespace fabscope {
namespace {

struct NodeHandle final : Resource {
  explicit NodeHandle(Node& target) : node(target) { subject = node.subject; }
  Node* as_node() override { return &node; }
  Node& node;
};

constexpr std::uint64_t max_buffer_size = 1U << 30U;
constexpr std::uint64_t max_duration_ns = 86'400'000'000'000;

constexpr Argument time_argument{.name = "time", .max = max_duration_ns, .usual_max = 200'000};

struct DeclareNode : Arguments {
  [[nodiscard]] ResourcePtr run() const {
    return std::make_shared<NodeHandle>(machine().add_node(name()));
  }
};

struct DeclareProcess : Arguments {
  Node* node = take({.name = "on", .summary = "its node"});

  [[nodiscard]] ResourcePtr run() const {
    auto process = std::make_shared<Process>();
    process->node = node;
    process->subject = machine().tracer.create(node->subject, ObjectType::process, name());
    return process;
  }
};

struct DeclareSwitch : Arguments {
  std::uint32_t first_host = take({.name = "first",
                                   .summary = "the host number of its first device",
                                   .fallback = 1,
                                   .min = 1,
                                   .max = Switch::max_hosts});

  [[nodiscard]] ResourcePtr run() const {
    return std::make_shared<SwitchHandle>(machine(), name(), first_host);
  }
};

struct DeclareLock : Arguments {
  [[nodiscard]] ResourcePtr run() const { return std::make_shared<LockHandle>(machine(), name()); }
};

struct DeclareSpinlock : Arguments {
  [[nodiscard]] ResourcePtr run() const {
    auto lock = std::make_shared<LockHandle>(machine(), name());
    machine().tracer.set_state(lock->subject, spinlock_state);
    return lock;
  }
};

struct TakeLock : Arguments {
  LockHandle* lock = take({.name = "lock"});

  Task<> run() const { return lock->acquire(); }
};

struct ReleaseLock : Arguments {
  LockHandle* lock = take({.name = "lock"});

  void run() const { lock->release(); }
};

struct Sleep : Arguments {
  Time time = take(time_argument);

  Task<> run() const { return sleep(machine().scheduler, time); }
};

struct WaitIdle : Arguments {
  std::uint8_t what = take({.name = "for", .words = "idle"});

  Task<> run() const {
    Scheduler& scheduler = machine().scheduler;
    return machine().idle_waiters.wait(scheduler, Thread::current(scheduler).subject(), "idle");
  }
};

struct Join : Arguments {
  ThreadHandle* other = take({.name = "thread"});

  Task<> run() const {
    if (!other->ended) co_await other->joiners.wait(machine().scheduler, other->subject, "join");
  }
};

struct Signal : Arguments {
  ThreadHandle* target = take({.name = "thread"});
  std::uint64_t times = take({.name = "times", .fallback = 1, .min = 1});

  void run() const {
    machine().tracer.inject(target->subject, "signal", times);
    target->thread.signal(times);
  }
};

struct Exit : Arguments {
  [[nodiscard]] std::int64_t run() const {
    if (caller().process == nullptr) return -ESRCH;
    caller().process->end(machine().tracer, "exiting");
    return 0;
  }
};

struct AllocateBuffer : Arguments {
  std::size_t size = take({.name = "bytes", .min = 1, .max = max_buffer_size, .usual_max = 2048});

  [[nodiscard]] std::int64_t run() const {
    Node& node = *caller().node;
    BlockPtr block = node.memory.allocate(node.subject, name(), size);
    if (!block) return -ENOMEM;
    give(std::make_shared<BufferHandle>(node, std::move(block)));
    return 0;
  }
};

struct FreeBuffer : Arguments {
  BufferHandle* buffer = take({.name = "buffer"});

  void run() const { buffer->node.memory.free(*buffer->block); }
};

struct BufferAccess : Arguments {
  BufferHandle* buffer = take({.name = "buffer"});
  std::size_t offset =
      take({.name = "offset", .fallback = 0, .max = max_buffer_size, .stress = 4096});
  std::size_t bytes = take({.name = "bytes",
                            .summary = "0 for the rest, up to 1 GiB",
                            .fallback = 0,
                            .max = max_buffer_size,
                            .stress = 4096});

  [[nodiscard]] std::size_t size() const {
    const std::size_t whole = buffer->block->size();
    return bytes != 0 ? bytes : std::min(whole - std::min(whole, offset), max_buffer_size);
  }
};

struct WriteBuffer : BufferAccess {
  [[nodiscard]] std::int64_t run() const {
    const Bytes data = pattern_bytes(size(), machine().next_serial());
    return buffer->node.memory.write(*buffer->block, offset, data) ? 0 : -EFAULT;
  }
};

struct ReadBuffer : BufferAccess {
  [[nodiscard]] std::int64_t run() const {
    Bytes data(size());
    return buffer->node.memory.read(*buffer->block, offset, data) ? 0 : -EFAULT;
  }
};

struct StallNode : Arguments {
  Node* node = take({.name = "node"});
  Time time = take(time_argument);

  void run() const {
    machine().tracer.inject(node->subject, "stall", static_cast<std::uint64_t>(time.count()));
    node->power.stalled_until = std::max(node->power.stalled_until, machine().tracer.now + time);
    machine().scheduler.note_progress(node->power.stalled_until);
  }
};

struct KillNode : Arguments {
  Node* node = take({.name = "node"});

  void run() const {
    machine().tracer.inject(node->subject, "kill");
    machine().tracer.halt(node->subject, "dead");
    node->power.dead = true;
    if (node->on_killed) node->on_killed();
  }
};

struct Heal : Arguments {
  void run() const { machine().heal(); }
};

std::vector<Operation> core_operations() {
  return {
      operation<DeclareNode>({.name = "node",
                              .summary = "A computer with its own memory and bus",
                              .makes = handle_type::node,
                              .conduct = Conduct::manual}),
      operation<DeclareProcess>(
          {.name = "process",
           .summary = "A group of threads whose handles are released when it ends",
           .makes = handle_type::process,
           .conduct = Conduct::manual}),
      operation<DeclareSwitch>(
          {.name = "switch",
           .summary =
               "An Ethernet segment, 192.0.2.0/24, whose devices get the host numbers from 1",
           .makes = SwitchHandle::type_name}),
      operation<DeclareLock>({.name = "lock",
                              .summary = "A mutex for threads and callbacks",
                              .makes = handle_type::lock,
                              .conduct = Conduct::manual}),
      operation<DeclareSpinlock>(
          {.name = "spinlock",
           .summary = "A lock under which calls that may sleep are forbidden",
           .makes = handle_type::lock,
           .conduct = Conduct::manual}),
      operation<TakeLock>({.name = "lock", .summary = "Take a lock", .conduct = Conduct::misuse}),
      operation<ReleaseLock>(
          {.name = "unlock", .summary = "Release a lock", .conduct = Conduct::misuse}),
      operation<Sleep>(
          {.name = "sleep", .summary = "Let virtual time pass", .conduct = Conduct::reentrant}),
      operation<WaitIdle>({.name = "wait", .summary = "Wait until nothing else is left to run"}),
      operation<Join>(
          {.name = "join", .summary = "Wait until a thread has ended", .conduct = Conduct::manual}),
      operation<Signal>(
          {.name = "signal", .summary = "Interrupt a thread's next interruptible waits"}),
      operation<Exit>(
          {.name = "exit",
           .summary = "End this thread's process: its threads stop at their next statement",
           .conduct = Conduct::manual}),
      operation<AllocateBuffer>({.name = "alloc",
                                 .summary = "Allocate a buffer on this thread's node",
                                 .makes = handle_type::buffer,
                                 .conduct = Conduct::misuse}),
      operation<FreeBuffer>({.name = "free",
                             .summary = "Free a buffer",
                             .consumes = true,
                             .conduct = Conduct::misuse}),
      operation<WriteBuffer>(
          {.name = "write", .summary = "Fill a buffer with test data", .conduct = Conduct::misuse}),
      operation<ReadBuffer>(
          {.name = "read", .summary = "Read a buffer", .conduct = Conduct::misuse}),
      operation<StallNode>({.name = "stall",
                            .summary = "Freeze everything on a node for a time",
                            .conduct = Conduct::fault}),
      operation<KillNode>({.name = "kill",
                           .summary = "Stop everything on a node for good",
                           .conduct = Conduct::manual}),
      operation<Heal>({.name = "heal",
                       .summary = "End all faults, and undo what disturbs a device",
                       .conduct = Conduct::manual}),
  };
}

}  // namespace

void Process::end(Tracer& tracer, std::string_view state) {
  exiting = true;
  tracer.set_state(subject, state);
  for (Thread* thread : threads) thread->signal(UINT64_MAX);
}

Transport core_as_transport() {
  std::vector<Shape> shapes(vocabulary_shapes.begin(), vocabulary_shapes.end());
  shapes.emplace_back(shape_of<program_trace::UseInFlight>);
  return {
      .name = core_transport,
      .summary = "The simulated machine and the general rules",
      .revision = 2,
      .operations = core_operations(),
      .layouts = {program_trace::layout()},
      .shapes = std::move(shapes),
      .rule_sets = {object_rules(), ring_rules(), memory_rules(), mapping_rules(), callback_rules(),
                    lock_rules(), stall_rules(), trace_rules(), program_rules()},
      .event_names =
          "copy revoked-copy dead disturbed ended exited finished firmware healed idle "
          "injected.# kill killed lie "
          "machine network out-of-steps qp-# signal sleep spinlock stall stalled succeeded"};
}

}  // namespace fabscope
