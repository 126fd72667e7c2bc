#include "core/scenario/core_operations.h"

#include <cerrno>

#include "core/rules/general/rules.h"
#include "core/scenario/lock_handle.h"
#include "core/scenario/whole_machine.h"

namespace fabscope {
namespace {

using Type = Argument::Type;

struct NodeHandle final : Resource {
  explicit NodeHandle(Node& target) : node(target) { subject = node.subject; }
  Node* as_node() override { return &node; }
  Node& node;
};

constexpr std::uint64_t max_buffer_size = 1U << 30U;
constexpr std::uint64_t max_duration_ns = 86'400'000'000'000;

ResourcePtr declare_node(Call& call) {
  return std::make_shared<NodeHandle>(call.machine->add_node(call.name));
}

ResourcePtr declare_process(Call& call) {
  auto process = std::make_shared<Process>();
  process->node = &call.node(0);
  process->subject =
      call.machine->tracer.create(process->node->subject, ObjectType::process, call.name);
  return process;
}

ResourcePtr declare_lock(Call& call) {
  return std::make_shared<LockHandle>(*call.machine, call.name);
}

ResourcePtr declare_spinlock(Call& call) {
  ResourcePtr lock = declare_lock(call);
  call.machine->tracer.set_state(lock->subject, spinlock_state);
  return lock;
}

Task<std::int64_t> take_lock(Call& call) {
  co_await call.handle<LockHandle>(0).acquire();
  co_return 0;
}

std::int64_t release_lock(Call& call) {
  call.handle<LockHandle>(0).release();
  return 0;
}

Task<std::int64_t> sleep_for(Call& call) {
  co_await sleep(call.machine->scheduler, call.duration(0));
  co_return 0;
}

Task<std::int64_t> wait_idle(Call& call) {
  Scheduler& scheduler = call.machine->scheduler;
  co_await call.machine->idle_waiters.wait(scheduler, Thread::current(scheduler).subject(), "idle");
  co_return 0;
}

Task<std::int64_t> join_thread(Call& call) {
  auto& other = call.handle<ThreadHandle>(0);
  if (!other.ended) co_await other.joiners.wait(call.machine->scheduler, other.subject, "join");
  co_return 0;
}

std::int64_t exit_process(Call& call) {
  if (call.caller.process == nullptr) return -ESRCH;
  call.caller.process->exiting = true;
  call.machine->tracer.set_state(call.caller.process->subject, "exiting");
  for (Thread* thread : call.caller.process->threads) thread->signal(UINT64_MAX);
  return 0;
}

std::int64_t signal_thread(Call& call) {
  auto& target = call.handle<ThreadHandle>(0);
  call.machine->tracer.inject(target.subject, "signal", call.values[1]);
  target.thread.signal(call.values[1]);
  return 0;
}

std::int64_t allocate_buffer(Call& call) {
  Node& node = *call.caller.node;
  BlockPtr block = node.memory.allocate(node.subject, call.name, call.number(0));
  if (!block) return -ENOMEM;
  call.made = std::make_shared<BufferHandle>(node, std::move(block));
  return 0;
}

std::int64_t free_buffer(Call& call) {
  const auto& buffer = call.handle<BufferHandle>(0);
  buffer.node.memory.free(*buffer.block);
  return 0;
}

/// The size of an access that by default goes from its offset to the end of the buffer.
std::size_t access_size(const Call& call) {
  const std::size_t size = call.handle<BufferHandle>(0).block->size();
  return call.number(2) != 0
             ? call.number(2)
             : std::min(size - std::min<std::size_t>(size, call.number(1)), max_buffer_size);
}

std::int64_t write_buffer(Call& call) {
  const auto& buffer = call.handle<BufferHandle>(0);
  const Bytes data = pattern_bytes(access_size(call), call.machine->next_serial());
  return buffer.node.memory.write(*buffer.block, call.number(1), data) ? 0 : -EFAULT;
}

std::int64_t read_buffer(Call& call) {
  const auto& buffer = call.handle<BufferHandle>(0);
  Bytes data(access_size(call));
  return buffer.node.memory.read(*buffer.block, call.number(1), data) ? 0 : -EFAULT;
}

std::int64_t stall_node(Call& call) {
  Machine& machine = *call.machine;
  Node& node = call.node(0);
  machine.tracer.inject(node.subject, "stall", call.values[1]);
  node.power.stalled_until =
      std::max(node.power.stalled_until, machine.tracer.now + call.duration(1));
  machine.scheduler.note_progress(node.power.stalled_until);
  return 0;
}

std::int64_t kill_node(Call& call) {
  Node& node = call.node(0);
  call.machine->tracer.inject(node.subject, "kill");
  call.machine->tracer.halt(node.subject, "dead");
  node.power.dead = true;
  if (node.on_killed) node.on_killed();
  return 0;
}

std::int64_t heal_machine(Call& call) {
  call.machine->heal();
  return 0;
}

std::vector<Operation> core_operations() {
  const Argument on_node{
      .name = "on", .type = Type::handle, .summary = "its node", .words = handle_type::node};
  const Argument node{.name = "node", .type = Type::handle, .words = handle_type::node};
  const Argument lock{.name = "lock", .type = Type::handle, .words = handle_type::lock};
  const Argument buffer{.name = "buffer", .type = Type::handle, .words = handle_type::buffer};
  const Argument time{
      .name = "time", .type = Type::duration, .max = max_duration_ns, .usual_max = 200'000};
  const Argument offset{.name = "offset", .fallback = 0, .max = max_buffer_size, .stress = 4096};
  const Argument extent{.name = "bytes",
                        .summary = "0 for the rest, up to 1 GiB",
                        .fallback = 0,
                        .max = max_buffer_size,
                        .stress = 4096};
  return {
      {.name = "node",
       .summary = "A computer with its own memory and bus",
       .makes = handle_type::node,
       .conduct = Conduct::manual,
       .declare = declare_node},
      {.name = "process",
       .summary = "A group of threads whose handles are released when it ends",
       .arguments = {on_node},
       .makes = handle_type::process,
       .conduct = Conduct::manual,
       .declare = declare_process},
      {.name = "lock",
       .summary = "A mutex for threads and callbacks",
       .makes = handle_type::lock,
       .conduct = Conduct::manual,
       .declare = declare_lock},
      {.name = "spinlock",
       .summary = "A lock under which calls that may sleep are forbidden",
       .makes = handle_type::lock,
       .conduct = Conduct::manual,
       .declare = declare_spinlock},
      {.name = "lock",
       .summary = "Take a lock",
       .arguments = {lock},
       .conduct = Conduct::misuse,
       .run = take_lock},
      {.name = "unlock",
       .summary = "Release a lock",
       .arguments = {lock},
       .conduct = Conduct::misuse,
       .run_at_once = release_lock},
      {.name = "sleep",
       .summary = "Let virtual time pass",
       .arguments = {time},
       .conduct = Conduct::reentrant,
       .run = sleep_for},
      {.name = "wait",
       .summary = "Wait until nothing else is left to run",
       .arguments = {{.name = "for", .type = Type::word, .words = "idle"}},
       .run = wait_idle},
      {.name = "join",
       .summary = "Wait until a thread has ended",
       .arguments = {{.name = "thread", .type = Type::handle, .words = handle_type::thread}},
       .conduct = Conduct::manual,
       .run = join_thread},
      {.name = "signal",
       .summary = "Interrupt a thread's next interruptible waits",
       .arguments = {{.name = "thread", .type = Type::handle, .words = handle_type::thread},
                     {.name = "times", .fallback = 1, .min = 1}},
       .run_at_once = signal_thread},
      {.name = "exit",
       .summary = "End this thread's process: its threads stop at their next statement",
       .conduct = Conduct::manual,
       .run_at_once = exit_process},
      {.name = "alloc",
       .summary = "Allocate a buffer on this thread's node",
       .arguments = {{.name = "bytes", .min = 1, .max = max_buffer_size, .usual_max = 2048}},
       .makes = handle_type::buffer,
       .conduct = Conduct::misuse,
       .run_at_once = allocate_buffer},
      {.name = "free",
       .summary = "Free a buffer",
       .arguments = {buffer},
       .consumes = true,
       .conduct = Conduct::misuse,
       .run_at_once = free_buffer},
      {.name = "write",
       .summary = "Fill a buffer with test data",
       .arguments = {buffer, offset, extent},
       .conduct = Conduct::misuse,
       .run_at_once = write_buffer},
      {.name = "read",
       .summary = "Read a buffer",
       .arguments = {buffer, offset, extent},
       .conduct = Conduct::misuse,
       .run_at_once = read_buffer},
      {.name = "stall",
       .summary = "Freeze everything on a node for a time",
       .arguments = {node, time},
       .conduct = Conduct::fault,
       .run_at_once = stall_node},
      {.name = "kill",
       .summary = "Stop everything on a node for good",
       .arguments = {node},
       .conduct = Conduct::manual,
       .run_at_once = kill_node},
      {.name = "heal",
       .summary = "End all faults, and undo what disturbs a device",
       .conduct = Conduct::manual,
       .run_at_once = heal_machine},
  };
}

}  // namespace

Transport core_as_transport() {
  return {.name = core_transport,
          .summary = "The simulated machine and the general rules",
          .revision = 2,
          .operations = core_operations(),
          .shapes = {vocabulary_shapes.begin(), vocabulary_shapes.end()},
          .rule_sets = {object_rules(), ring_rules(), memory_rules(), mapping_rules(),
                        callback_rules(), lock_rules(), stall_rules()},
          .targets = {whole_machine_target()},
          .event_names =
              "copy revoked-copy dead disturbed ended exited finished firmware healed idle "
              "injected.# kill killed lie "
              "machine network out-of-steps qp-# signal sleep spinlock stall stalled succeeded"};
}

}  // namespace fabscope
