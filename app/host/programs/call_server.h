#pragma once

#include <list>
#include <set>

#include "app/host/libraries/wire/call_ring.h"
#include "app/host/programs/caller.h"
#include "app/host/programs/processes/descriptors.h"
#include "app/host/programs/processes/peer.h"
#include "app/host/programs/processes/symbolizer.h"
#include "app/host/programs/program_fates.h"
#include "core/hosting/programs.h"
#include "core/run/run.h"

namespace fabscope::host {

/// Takes the programs' calls from their sockets to the machine, and the answers back.
/// call_intake.cpp has the connections.
class CallServer final : public LiveProcesses {
 public:
  /// The commands' processes are the scenario's declarations from `first_command` on. If it
  /// `is_directed`, each call waits for `give_turn`. Throws InputError.
  CallServer(Run& run, const Registry& registry, const std::string& socket_path,
             std::size_t first_command, std::size_t command_count, bool is_directed);

  ProgramFates fates;
  /// If set, it is called before anything that has been closed is looked at. A process that ends
  /// closes its files one by one.
  std::function<void()> before_closings;

  /// Serves what arrives first, or by the deadline. Gives whether `other` is readable.
  bool serve(Clock::time_point deadline, int other);
  /// Injects it, runs the machine until it has settled, and sends what that answers.
  void submit(ProgramCall call);

  /// Whether `serve` has anything to do at once.
  [[nodiscard]] bool has_input(int other) const;
  /// Those that wait for their turn. They last until the next `serve`.
  [[nodiscard]] std::vector<const Caller*> callers_in_line() const;
  /// Whether its call is only one more try, with nothing new to find.
  [[nodiscard]] bool is_idle(const Caller& caller) const;
  /// If it `keeps_answer`, the call then needs another turn to return.
  void give_turn(const Caller& caller, bool keeps_answer = false);
  [[nodiscard]] const Peer& peer(ProgramId program) const { return peers_.at(program); }
  void kill(ProgramId program) override;

  /// Until then a call that needs a server waits, since that may not have been started.
  void let_connect();
  /// Ends the calls whose timeouts have passed.
  void expire_timeouts();
  /// After the last process has gone.
  void wind_up();
  /// Records that a thread which has made no call waits for ever.
  void record_stuck(pid_t process, std::size_t command, const std::string& name,
                    const std::string& awaited);

  /// Rises whenever a program gets somewhere.
  [[nodiscard]] std::uint64_t progress() const { return progress_; }
  /// To the memory of all programs.
  [[nodiscard]] std::uint64_t write_count() const;
  /// Null if the thread has made no call.
  [[nodiscard]] const Caller* caller(pid_t thread) const;
  /// Nothing if the process has made none.
  [[nodiscard]] std::optional<std::size_t> command_of(pid_t process) const;
  [[nodiscard]] const std::set<std::string>& unserved_calls() const { return unserved_calls_; }
  [[nodiscard]] std::span<const SourceStamp> sources() const { return symbolizer_.sources(); }
  /// Those that have made a call.
  [[nodiscard]] const std::set<std::size_t>& calling_commands() const { return calling_commands_; }
  /// The names of the command's programs that have used libfabric, but neither our provider nor
  /// another on top of our devices.
  [[nodiscard]] std::vector<std::string> users_of_other_providers(std::size_t command) const;

 private:
  /// A process's own, or one of its threads'.
  struct Connection {
    wire::File socket;
    pid_t process = 0;
    ProgramId life_of = no_program;
    Caller caller;
    wire::File descriptor;  ///< The one that the call is about.
    std::optional<EmptyPoll> empty;
    Clock::time_point held_until;
    std::size_t unawaited_count = 0;  ///< Of calls in the machine whose answers are known.
    bool is_interrupted = false;      ///< While it waited for its turn.
    bool keeps_answer = false;
    ProgramReply kept_answer;
  };

  Reach read(ProgramAddress place, MutableBytes into) override;
  Reach write(ProgramAddress place, ByteView from) override;
  void answer(const ProgramCall& call, ProgramReply reply) override;

  /// Null unless it is a transport's call. The rest are ours to make.
  [[nodiscard]] const Transport::Hosting* hosting_of(std::string_view call) const;
  void serve_ring(Clock::time_point deadline);
  [[nodiscard]] std::vector<pollfd> waits_with(int other) const;
  /// False if a signal has come.
  bool wait_for(std::vector<pollfd>& waits, Clock::time_point deadline);
  void admit();
  void take_calls_ahead();
  void note_use(const ProgramCall& call);
  void receive(Connection& connection);
  void greet(Connection& connection, std::size_t command, const std::string& name);
  [[nodiscard]] std::uint32_t number_for(ProgramId program, pid_t thread) const;
  ProgramId enrol(pid_t process, std::size_t command, const std::string& name);
  [[nodiscard]] std::uint32_t free_thread_number(ProgramId program) const;
  void disconnect(Connection& connection);
  void note_call(Connection& connection, wire::Message message);
  std::uint32_t stack_number(ProgramId program, const wire::Origin& origin);
  [[nodiscard]] bool is_early(const ProgramCall& call) const;
  void take_call(Connection& connection);
  void begin_close(Connection& connection);
  void finish_close(Connection& connection);
  void release_descriptor(Descriptors::Id id);
  void interrupt(Connection& connection);
  void dispatch(Connection& connection);
  void carry_out(Connection& connection);
  void answer_empty(Connection& connection);
  void note_progress(Caller& caller);
  void reply(Connection& connection, ProgramReply answer);
  void catch_up();
  [[nodiscard]] bool is_stirred(const Connection& connection) const;

  Run& run_;
  const Registry& registry_;
  Programs& programs_;
  wire::File listener_;
  wire::CallRing calls_ahead_;
  wire::File calls_ahead_file_;
  wire::Receiver receiver_;
  std::size_t first_command_;
  std::size_t command_count_;
  bool is_directed_;
  Symbolizer symbolizer_;
  std::map<std::string, std::uint32_t> stack_numbers_;
  std::list<Connection> connections_;
  std::map<ProgramId, Peer> peers_;
  Descriptors descriptors_;
  std::vector<std::pair<Connection*, ProgramReply>> answers_;
  std::set<std::string> unserved_calls_;
  std::set<std::size_t> calling_commands_;
  /// By command and program's name, since a child may choose what its parent has loaded.
  std::map<std::pair<std::size_t, std::string>, bool> has_chosen_provider_;
  std::uint64_t progress_ = 0;
  Clock::time_point last_call_;
  bool may_connect_ = false;
};

}  // namespace fabscope::host
