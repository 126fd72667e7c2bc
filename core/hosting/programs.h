#pragma once

#include "core/hosting/service.h"
#include "core/scenario/core_operations.h"

namespace fabscope {

namespace program_event {

/// The clients have ended, and the servers are about to be stopped.
struct OnlyServersLeft : TypedValues {
  static constexpr std::string_view name = "only-servers-left";
};

}  // namespace program_event

/// The users' programs of a run. Each of their threads has one in the machine, which carries out
/// its calls. A call is only taken while the machine is `settled`, so their order alone decides
/// the run.
class Programs : Immovable {
 public:
  /// What is due within this time is work in progress. All timeouts are longer.
  static constexpr Time horizon = std::chrono::microseconds(500);

  Programs(Machine& machine, std::span<const ResourcePtr> devices,
           std::function<void(const ProgramCall&)> record);
  ~Programs() override;

  /// Makes the run a live one.
  void attach(LiveProcesses& outside) { memory_.outside = &outside; }
  /// Throws InputError if it does not fit the run so far.
  void take(ProgramCall call);
  void note_step() { advancing_ = false; }

  [[nodiscard]] bool settled() const;
  /// How far ahead the next step is. Nothing if the machine is idle.
  [[nodiscard]] std::optional<Time> time_to_next_step() const;
  [[nodiscard]] Time now() const { return machine_.tracer.now; }
  [[nodiscard]] bool healed() const { return machine_.healed(); }
  [[nodiscard]] bool awaits_program() const;
  /// Whether a device has been given any call.
  [[nodiscard]] bool has_served() const { return has_served_; }
  /// Null if the program's node has none that offers the call.
  [[nodiscard]] Service* service(const ProgramCall& call) const;
  [[nodiscard]] CallTrait trait_of(const ProgramCall& call) const;
  [[nodiscard]] std::optional<EmptyPoll> empty_poll(const ProgramCall& call) const;
  [[nodiscard]] Leeway leeway(const ProgramCall& call) const;
  [[nodiscard]] const Holds& holds() const { return holds_; }
  [[nodiscard]] std::size_t stack_count() const { return stacks_.size(); }
  /// Empty if the call has none.
  [[nodiscard]] std::string_view stack_of(const ProgramCall& call) const;
  /// Whether the node of the `process` that is declared at that index has been killed.
  [[nodiscard]] bool is_dead(std::size_t declaration) const;

 private:
  struct Worker {
    Worker(Machine& machine, const HostedProgram& program, std::string_view name)
        : thread(machine.scheduler, program.node->power, program.subject, name) {}

    Thread thread;
    std::deque<ProgramCall> calls;  ///< The first is in progress.
    program_event::Perturb next;    ///< For the call that is yet to come.
  };
  struct Guest {
    HostedProgram program;
    std::string name;
    std::map<std::uint32_t, Worker> workers;
    WaitQueue call_ended;
  };

  [[nodiscard]] const Process& command(std::uint64_t declaration) const;

  Guest& guest_of(const ProgramCall& call);
  Worker& worker_of(const ProgramCall& call);

  // What is done as a call is taken.
  void advance(ProgramCall& /*call*/) { advancing_ = true; }
  void end_command(ProgramCall& call);
  void leave_to_servers(ProgramCall& call);
  void start(ProgramCall& call);
  void signal(ProgramCall& call);
  void begin_exit(ProgramCall& call);
  void enqueue(ProgramCall& call);
  void keep_stack(ProgramCall& call);
  void perturb(ProgramCall& call);
  void release(ProgramCall& call);

  // What its thread does with one that was queued.
  Task<> work(Guest& guest, Worker& worker);
  Task<> wind_up(Guest& guest, Worker& worker, ProgramReply& reply);
  Task<> hang(Guest& guest, Worker& worker, ProgramReply& reply);
  Task<> touch(Guest& guest, Worker& worker, ProgramReply& reply);
  Task<> serve(Guest& guest, Worker& worker, ProgramReply& reply);

  /// By default, those of a transport's call.
  struct Handlers {
    void (Programs::*take)(ProgramCall&) = &Programs::enqueue;
    Task<> (Programs::*perform)(Guest&, Worker&, ProgramReply&) = &Programs::serve;
  };
  static Handlers handlers_for(std::string_view call);

  Machine& machine_;
  std::span<const ResourcePtr> devices_;
  ProgramMemory memory_;
  Holds holds_;
  struct KnownStack {
    std::string text;
    std::string place;
  };
  std::vector<KnownStack> stacks_;
  std::map<std::string, std::vector<std::unique_ptr<Service>>> services_;  ///< By node.
  std::map<ProgramId, Guest> guests_;
  std::map<std::string, unsigned> namesakes_;
  WaitQueue never_;
  bool advancing_ = false;
  bool has_served_ = false;
};

}  // namespace fabscope
