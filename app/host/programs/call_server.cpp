#include "app/host/programs/call_server.h"

#include <sched.h>

#include <algorithm>
#include <csignal>

#include "app/host/programs/processes/supervisor.h"

namespace fabscope::host {
namespace {

using namespace std::chrono_literals;

/// An empty poll is answered when something arrives, or after this time, which doubles with each.
constexpr Clock::duration first_hold = 125us;
constexpr std::uint64_t max_hold_doublings = 3;
/// For so long after a call, the next is expected at any moment.
constexpr Clock::duration expectant_time = 100us;
constexpr Clock::duration longest_spin = 100us;

Clock::duration hold_for(const Caller& caller) {
  // A loop that counts its polls must get to its end, in about the time that it would really take.
  constexpr std::uint64_t long_streak = 500;
  if (caller.streak > long_streak && caller.counts_tries()) return {};
  return first_hold * (1U << std::min(caller.streak, max_hold_doublings));
}

Descriptors::Id descriptor_of(const ProgramCall& call) {
  return call.values.as<DescriptorCall>().descriptor;
}

}  // namespace

CallServer::CallServer(Run& run, const Registry& registry, const std::string& socket_path,
                       std::size_t first_command, std::size_t command_count, bool is_directed)
    : run_(run),
      registry_(registry),
      programs_(run.programs()),
      listener_(wire::listen_at(socket_path)),
      first_command_(first_command),
      command_count_(command_count),
      is_directed_(is_directed) {
  if (!listener_) fail_to("listen at " + socket_path);
  calls_ahead_file_ = calls_ahead_.create();
  if (!calls_ahead_file_) fail_to("make memory to share with the programs");
  programs_.attach(*this);
  while (!programs_.settled() && run_.step()) {
  }
}

/// While calls are coming it only gives way to other processes, since to sleep and be woken takes
/// longer than a call does. That ends early, so that what comes without a note is seen too.
void CallServer::serve_ring(Clock::time_point deadline) {
  deadline = std::min(deadline, Clock::now() + longest_spin);
  while (Clock::now() < std::min(deadline, last_call_ + expectant_time) && !run_.ended() &&
         !calls_ahead_.take_message_note()) {
    if (calls_ahead_.empty()) sched_yield();
    take_calls_ahead();
  }
}

bool CallServer::wait_for(std::vector<pollfd>& waits, Clock::time_point deadline) {
  const Clock::time_point now = Clock::now();
  if (!is_directed_ && now < last_call_ + expectant_time)
    return poll(waits.data(), waits.size(), 0) >= 0;
  calls_ahead_.set_sleeping(true);
  const std::chrono::nanoseconds left = calls_ahead_.empty() ? std::max(deadline, now) - now : 0ns;
  const timespec timeout{left.count() / std::nano::den, left.count() % std::nano::den};
  const bool is_woken = ppoll(waits.data(), waits.size(), &timeout, nullptr) >= 0;
  calls_ahead_.set_sleeping(false);
  return is_woken;
}

std::vector<pollfd> CallServer::waits_with(int other) const {
  std::vector<pollfd> waits{{other, POLLIN}, {listener_.get(), POLLIN}};
  for (const Connection& connection : connections_)
    waits.push_back({connection.socket.get(), POLLIN});
  descriptors_.add_waits(waits);
  return waits;
}

bool CallServer::has_input(int other) const {
  std::vector<pollfd> waits = waits_with(other);
  return poll(waits.data(), waits.size(), 0) > 0;
}

bool CallServer::serve(Clock::time_point deadline, int other) {
  const std::uint64_t progress_before = progress_;
  if (!is_directed_) serve_ring(deadline);
  // Those calls may have set a timer, for which the caller has to allow.
  if (progress_ != progress_before) deadline = {};
  for (const Connection& connection : connections_)
    if (connection.empty && !connection.empty->timeout)
      deadline = std::min(deadline, connection.held_until);
  const std::vector<Descriptors::Id> ids = descriptors_.ids();
  std::vector<pollfd> waits = waits_with(other);
  if (!wait_for(waits, deadline)) return false;
  if (before_closings &&
      std::ranges::any_of(waits, [](const pollfd& it) { return (it.revents & ~POLLIN) != 0; })) {
    before_closings();
    if (poll(waits.data(), waits.size(), 0) < 0) return false;
  }

  take_calls_ahead();
  auto wait = waits.begin() + 2;
  for (Connection& connection : connections_) {
    const short events = wait++->revents;
    if (events != 0) receive(connection);
    // Its last words must not put its end after those of its descriptors.
    while (is_directed_ && (events & POLLHUP) != 0 && connection.socket) receive(connection);
  }
  for (const Descriptors::Id id : ids)
    if (wait++->revents != 0) release_descriptor(id);
  if (waits[1].revents != 0) admit();
  const Clock::time_point now = Clock::now();
  for (Connection& connection : connections_)
    if (connection.empty && !connection.empty->timeout && connection.held_until <= now)
      answer_empty(connection);
  connections_.remove_if([](const Connection& it) {
    return !it.socket && !it.caller.in_call && it.unawaited_count == 0;
  });
  return waits[0].revents != 0;
}

void CallServer::interrupt(Connection& connection) {
  const Caller& caller = connection.caller;
  if (caller.turn != Caller::Turn::none)
    connection.is_interrupted = caller.turn == Caller::Turn::to_call;
  else if (caller.in_call)
    submit(ProgramCall::of(program_event::Signal{}, caller.program, caller.number));
  else if (connection.empty && !connection.empty->timeout)
    answer_empty(connection);
  else if (caller.held)
    reply(connection, {-EINTR});
}

std::vector<const Caller*> CallServer::callers_in_line() const {
  std::vector<const Caller*> callers;
  for (const Connection& connection : connections_)
    if (connection.caller.turn != Caller::Turn::none && !is_early(connection.caller.call))
      callers.push_back(&connection.caller);
  return callers;
}

bool CallServer::is_early(const ProgramCall& call) const {
  return !may_connect_ && programs_.trait_of(call) == CallTrait::needs_server;
}

bool CallServer::is_idle(const Caller& caller) const {
  constexpr std::uint64_t few = 6;
  return caller.quiet_streak >= few &&
         caller.writes_seen == peers_.at(caller.program).write_count &&
         (caller.call.name == caller.refused_call || programs_.empty_poll(caller.call));
}

void CallServer::give_turn(const Caller& caller, bool keeps_answer) {
  Connection& connection =
      *std::ranges::find(connections_, &caller, [](const Connection& it) { return &it.caller; });
  connection.caller.held = false;
  if (std::exchange(connection.caller.turn, Caller::Turn::none) == Caller::Turn::to_return) {
    reply(connection, std::move(connection.kept_answer));
    return;
  }
  connection.keeps_answer = keeps_answer;
  take_call(connection);
  if (std::exchange(connection.is_interrupted, false)) interrupt(connection);
}

void CallServer::take_call(Connection& connection) {
  const ProgramId program = connection.caller.program;
  ProgramCall& call = connection.caller.call;
  const bool about_descriptor = connection.descriptor && call.name != wire::share;
  if (about_descriptor)
    call.values.overwrite(
        DescriptorCall{.descriptor = descriptors_.identify(connection.descriptor, program)});
  Peer& peer = peers_.at(program);
  if (about_descriptor && descriptor_of(call) == 0) {
    reply(connection, {-EBADF});
  } else if (call.name == wire::share) {
    peer.window_file = std::exchange(connection.descriptor, {});
    reply(connection, {});
  } else if (call.name == wire::closing) {
    begin_close(connection);
  } else if (programs_.trait_of(call) == CallTrait::closes_descriptor) {
    finish_close(connection);
  } else if (call.name == program_event::Touch::name) {
    carry_out(connection);
  } else if (const Transport::Hosting* hosting = hosting_of(call.name);
             hosting == nullptr || !peer.alive) {
    reply(connection, {-ENOSYS});
  } else if (call.name == hosting->listing_call && programs_.service(call) == nullptr) {
    reply(connection, {-ENODEV});
  } else {
    calling_commands_.insert(peer.command);
    note_use(call);
    if (programs_.service(call) == nullptr)
      unserved_calls_.insert(fmt::format("command {} called {}, but its node has no {}",
                                         peer.command, call.name, hosting->device));
    dispatch(connection);
  }
}

void CallServer::begin_close(Connection& connection) {
  const Descriptors::Id id = descriptor_of(connection.caller.call);
  descriptors_.set_closer(id, connection.caller.program);
  // The calls that are blocked on it must not keep it open.
  for (Connection& other : connections_)
    if (descriptor_of(other.caller.call) == id) other.descriptor = {};
  reply(connection, {static_cast<std::int64_t>(id)});
}

void CallServer::finish_close(Connection& connection) {
  const Descriptors::Id id = descriptor_of(connection.caller.call);
  descriptors_.set_closer(id, no_program);
  if (descriptors_.take_if_closed(id))
    carry_out(connection);
  else
    reply(connection, {});
}

void CallServer::release_descriptor(Descriptors::Id id) {
  if (const std::optional<ProgramCall> close = descriptors_.take_if_closed(id)) {
    ++progress_;
    submit(*close);
  }
}

void CallServer::dispatch(Connection& connection) {
  connection.empty = programs_.empty_poll(connection.caller.call);
  const CallTrait trait = programs_.trait_of(connection.caller.call);
  connection.caller.held = connection.empty || is_early(connection.caller.call);
  if (!connection.caller.held) {
    carry_out(connection);
    return;
  }
  if (!connection.empty) return;
  std::optional<Time>& timeout = connection.empty->timeout;
  if (timeout == Time()) timeout.reset();
  connection.held_until = Clock::now() + timeout.value_or(hold_for(connection.caller));
  const bool is_its_turn = is_directed_ && !timeout && !is_idle(connection.caller);
  if (trait == CallTrait::polls_descriptor || is_its_turn || is_stirred(connection))
    answer_empty(connection);
}

void CallServer::carry_out(Connection& connection) {
  connection.empty.reset();
  connection.caller.held = false;
  connection.caller.in_call = true;
  submit(connection.caller.call);
}

void CallServer::submit(ProgramCall call) {
  if (run_.ended()) return;
  run_.inject(std::move(call));
  while (!programs_.settled() && run_.step()) {
  }
  catch_up();
}

void CallServer::catch_up() {
  if (descriptors_.update()) ++progress_;
  // Whoever has waited comes first, since the caller is seldom in a hurry for its own answer.
  for (Connection& connection : connections_)
    if (connection.empty && !programs_.empty_poll(connection.caller.call)) carry_out(connection);
  for (Connection& connection : connections_)
    if (is_stirred(connection)) answer_empty(connection);
  last_call_ = Clock::now();
  for (auto& [connection, answer] : std::exchange(answers_, {}))
    reply(*connection, std::move(answer));
}

/// What has been written may be what the thread looks for in another place than this poll.
bool CallServer::is_stirred(const Connection& connection) const {
  return connection.empty && !connection.empty->timeout &&
         connection.caller.writes_seen != peers_.at(connection.caller.program).write_count;
}

void CallServer::let_connect() {
  may_connect_ = true;
  for (Connection& connection : connections_)
    if (connection.caller.held && !connection.empty && connection.caller.turn == Caller::Turn::none)
      carry_out(connection);
}

void CallServer::expire_timeouts() {
  for (Connection& connection : connections_)
    if (connection.empty && connection.held_until <= Clock::now()) answer_empty(connection);
}

void CallServer::answer(const ProgramCall& call, ProgramReply reply) {
  Connection* waiting = nullptr;
  for (Connection& it : connections_) {
    if (it.caller.number == 0 || it.caller.program != call.program ||
        it.caller.number != call.thread)
      continue;
    if (it.unawaited_count != 0) {
      --it.unawaited_count;
      return;
    }
    if (it.caller.in_call) waiting = &it;
  }
  if (waiting != nullptr) answers_.emplace_back(waiting, std::move(reply));
}

void CallServer::answer_empty(Connection& connection) {
  constexpr std::size_t max_remembered = 8;
  const EmptyPoll empty = connection.empty.value_or(EmptyPoll());
  if (connection.caller.polled.size() < max_remembered)
    connection.caller.polled[empty.subject.id] = empty.awaited;
  const wire::EmptyAnswer answer{.is_stirred = is_stirred(connection)};
  reply(connection, {.result = empty.result,
                     .values = answer.is_stirred ? answer : CallValues(),
                     .fruitless = true});
}

void CallServer::note_progress(Caller& caller) {
  ++progress_;
  caller.streak = caller.quiet_streak = 0;
  caller.refused_call.clear();
  caller.longest_gap = {};
  caller.polled.clear();
  caller.states.clear();
  caller.is_in_circle = false;
}

void CallServer::reply(Connection& connection, ProgramReply answer) {
  Caller& caller = connection.caller;
  if (answer.fruitless && !connection.empty) caller.refused_call = caller.call.name;
  caller.in_call = caller.held = false;
  connection.empty.reset();
  if (std::exchange(connection.keeps_answer, false) && connection.socket) {
    connection.kept_answer = std::move(answer);
    caller.turn = Caller::Turn::to_return;
    caller.held = true;
    return;
  }
  Peer& peer = peers_.at(caller.program);
  if (std::exchange(caller.writes_seen, peer.write_count) != peer.write_count)
    caller.quiet_streak = 0;
  if (answer.fruitless) {
    const Clock::time_point now = Clock::now();
    ++caller.poll_count;
    ++caller.quiet_streak;
    if (caller.streak++ != 0)
      caller.longest_gap = std::max(caller.longest_gap, now - caller.last_poll);
    caller.last_poll = now;
  } else {
    note_progress(caller);
  }
  if (connection.descriptor)
    descriptors_.lower(descriptor_of(connection.caller.call),
                       std::exchange(connection.descriptor, {}));
  wire::File opened;
  if (answer.descriptor) {
    opened = descriptors_.open(*answer.descriptor, caller.program,
                               *programs_.service(connection.caller.call));
    descriptors_.update();
  }
  const wire::File& passed =
      answer.maps == no_program ? opened : peers_.at(answer.maps).window_file;
  wire::Message message{{}, std::move(answer.values), std::move(answer.bytes), answer.result};
  message.is_fruitless = answer.fruitless;
  message.watched = peer.watch(programs_.holds().watched_in(caller.program));
  wire::send(connection.socket.get(), message, passed.get());
}

void CallServer::wind_up() {
  for (Connection& connection : connections_)
    if (connection.socket) disconnect(connection);
  for (const Descriptors::Id id : descriptors_.ids()) release_descriptor(id);
}

void CallServer::record_stuck(pid_t process, std::size_t command, const std::string& name,
                              const std::string& awaited) {
  const auto known = std::ranges::find_if(
      peers_, [&](const auto& it) { return it.second.alive && it.second.process == process; });
  const ProgramId program = known == peers_.end() ? enrol(process, command, name) : known->first;
  Caller& caller = connections_.emplace_back().caller;
  caller = {.program = program, .number = free_thread_number(program), .in_call = true};
  submit(ProgramCall::of(program_event::Stuck{}, program, caller.number, awaited));
}

const Caller* CallServer::caller(pid_t thread) const {
  const Caller* latest = nullptr;
  // It has several if it uses both libraries, or has made a call in a signal handler.
  for (const Connection& connection : connections_) {
    const Caller& it = connection.caller;
    if (it.thread != thread) continue;
    if (it.in_call || it.held) return &it;
    if (latest == nullptr || it.last_poll > latest->last_poll) latest = &it;
  }
  return latest;
}

std::uint64_t CallServer::write_count() const {
  std::uint64_t count = 0;
  for (const auto& [id, peer] : peers_) count += peer.write_count;
  return count;
}

std::optional<std::size_t> CallServer::command_of(pid_t process) const {
  for (const auto& [id, peer] : peers_)
    if (peer.alive && peer.process == process) return peer.command;
  return std::nullopt;
}

std::vector<std::string> CallServer::users_of_other_providers(std::size_t command) const {
  std::vector<std::string> names;
  for (const auto& [program, has_chosen] : has_chosen_provider_)
    if (program.first == command && !has_chosen) names.push_back(program.second);
  return names;
}

Reach CallServer::read(ProgramAddress place, MutableBytes into) {
  return peers_.at(place.program).read(place, into);
}

Reach CallServer::write(ProgramAddress place, ByteView from) {
  return peers_.at(place.program).write(place, from);
}

void CallServer::kill(ProgramId program) {
  if (const Peer& peer = peers_.at(program); peer.alive) ::kill(peer.process, SIGKILL);
}

}  // namespace fabscope::host
