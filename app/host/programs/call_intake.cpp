// The call server's connections: who is at their other ends, and what they bring.

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "app/host/programs/call_server.h"
#include "app/host/programs/processes/supervisor.h"
#include "core/base/text.h"

namespace fabscope::host {
namespace {

std::string program_name(const std::string& given) {
  constexpr std::size_t longest_name = 64;
  return printable(given.substr(0, longest_name));
}

}  // namespace

const Transport::Hosting* CallServer::hosting_of(std::string_view call) const {
  if (call.contains(' ') || call.contains('\n')) return nullptr;
  for (const Transport& it : registry_.transports())
    for (const std::string_view prefix : it.hosting.call_prefixes)
      if (call.starts_with(prefix)) return &it.hosting;
  return nullptr;
}

void CallServer::admit() {
  wire::File socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket && (errno == EMFILE || errno == ENFILE)) fail_to("take a program's connection");
  ucred peer{};
  socklen_t size = sizeof peer;
  // The folder keeps other users out, and this keeps out their administrator too.
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
    connections_.push_back({std::move(socket), peer.pid});
}

void CallServer::take_calls_ahead() {
  // Programs that never pause must not keep us from all else.
  const std::uint64_t end = calls_ahead_.end();
  for (wire::Message message; const auto sender = calls_ahead_.pop(message, end);) {
    const auto connection = std::ranges::find_if(connections_, [&](const Connection& it) {
      return it.caller.number != 0 && !it.caller.in_call &&
             raw(it.caller.program) == sender->program && it.caller.thread == sender->thread;
    });
    if (connection == connections_.end() || hosting_of(message.name) == nullptr) continue;
    ++connection->unawaited_count;
    note_progress(connection->caller);
    ProgramCall call{
        connection->caller.program, connection->caller.number,
        std::move(message.name),    std::move(message.values),
        std::move(message.bytes),   stack_number(connection->caller.program, message.origin)};
    note_use(call);
    submit(std::move(call));
  }
}

void CallServer::note_use(const ProgramCall& call) {
  Peer& peer = peers_.at(call.program);
  if (peer.has_transferred || programs_.trait_of(call) != CallTrait::transfers) return;
  peer.has_transferred = true;
  has_chosen_provider_[{peer.command, peer.name}] = true;
}

void CallServer::receive(Connection& connection) {
  wire::Message message;
  const int error = receiver_.receive(connection.socket.get(), message);
  if (error == EINTR) return;
  // Any that was made before this message has arrived by now.
  take_calls_ahead();
  if (error == 0 && message.name == wire::wake) return;
  Caller& caller = connection.caller;
  const bool fresh = caller.number == 0 && connection.life_of == no_program;
  const std::size_t command = message.values.as<wire::Introduction>().command;
  const auto sender = message.values.as<wire::Sender>();
  const auto program = static_cast<ProgramId>(*sender.program);
  if (error == 0 && fresh && message.name == wire::hello && command < command_count_) {
    greet(connection, command, message.bytes);
  } else if (error == 0 && connection.life_of != no_program && message.name == wire::exiting) {
    fates.note_exit(connection.process, message.values.as<wire::ExitStatus>().status);
  } else if (error == 0 && fresh &&
             (message.name == wire::provider_loaded || message.name == wire::provider_chosen)) {
    has_chosen_provider_[{command, program_name(message.bytes)}] |=
        message.name == wire::provider_chosen;
    connection.socket = {};
  } else if (error == 0 && fresh && message.name == wire::attach && peers_.contains(program)) {
    caller = {program, number_for(program, sender.thread), sender.thread};
  } else if (error == 0 && caller.number != 0 && message.name == wire::interrupt) {
    interrupt(connection);
  } else if (error == 0 && caller.number != 0 && !caller.in_call && !caller.held) {
    note_call(connection, std::move(message));
  } else {
    disconnect(connection);
  }
}

void CallServer::greet(Connection& connection, std::size_t command, const std::string& name) {
  fates.watch(connection.process, command, program_name(name));
  // It comes again with another of our libraries. After `exec`, its old connections have closed.
  const auto known = std::ranges::find_if(connections_, [&](const Connection& it) {
    pollfd entry{it.socket.get(), 0};
    return it.process == connection.process && it.life_of != no_program && it.socket &&
           poll(&entry, 1, 0) == 0;
  });
  connection.life_of =
      known == connections_.end() ? enrol(connection.process, command, name) : known->life_of;
  wire::send(connection.socket.get(), {.result = static_cast<std::int64_t>(connection.life_of)},
             is_directed_ ? -1 : calls_ahead_file_.get());
}

std::uint32_t CallServer::number_for(ProgramId program, pid_t thread) const {
  // Its connections through several libraries take turns, unlike that of a signal handler.
  const Caller* same = caller(thread);
  const bool is_free = same != nullptr && same->program == program && !same->in_call && !same->held;
  return is_free ? same->number : free_thread_number(program);
}

ProgramId CallServer::enrol(pid_t process, std::size_t command, const std::string& name) {
  const auto program = static_cast<ProgramId>(peers_.size() + 1);
  const auto place = static_cast<std::size_t>(
      std::ranges::count(peers_, command, [](const auto& it) { return it.second.command; }));
  peers_[program] = {process, command, place, program_name(name)};
  ++progress_;
  submit(ProgramCall::of(program_event::Start{.declaration = first_command_ + command}, program, 0,
                         program_name(name)));
  return program;
}

std::uint32_t CallServer::free_thread_number(ProgramId program) const {
  std::set<std::uint32_t> used;
  for (const Connection& connection : connections_)
    if (connection.caller.program == program) used.insert(connection.caller.number);
  std::uint32_t number = 1;
  while (used.contains(number)) ++number;
  return number;
}

void CallServer::disconnect(Connection& connection) {
  connection.socket = {};
  connection.descriptor = {};
  connection.caller.turn = Caller::Turn::none;
  interrupt(connection);
  if (connection.life_of == no_program ||
      !std::exchange(peers_.at(connection.life_of).alive, false))
    return;
  ++progress_;
  descriptors_.forget_closer(connection.life_of);
  submit(ProgramCall::of(program_event::Exit{}, connection.life_of));
}

void CallServer::note_call(Connection& connection, wire::Message message) {
  constexpr std::size_t max_states = 100'000;
  Caller& caller = connection.caller;
  caller.call = {caller.program,           caller.number,
                 std::move(message.name),  std::move(message.values),
                 std::move(message.bytes), stack_number(caller.program, message.origin)};
  connection.descriptor = std::move(message.file);
  if (caller.streak != 0 && !caller.is_in_circle) {
    if (caller.states.size() == max_states) caller.states.clear();
    caller.is_in_circle = !caller.states.insert(message.origin.state).second;
  }
  if (is_directed_) {
    caller.turn = Caller::Turn::to_call;
    caller.held = true;
  } else {
    take_call(connection);
  }
}

std::uint32_t CallServer::stack_number(ProgramId program, const wire::Origin& origin) {
  std::uint32_t& number = peers_.at(program).stacks[origin.stack];
  if (number != 0 || origin.frames.empty() || run_.ended()) return number;
  std::string text = symbolizer_.describe(origin.frames);
  const auto [known, is_new] = stack_numbers_.try_emplace(text, programs_.stack_count() + 1);
  if (is_new) run_.inject(ProgramCall::of(program_event::Stack{}, program, 0, std::move(text)));
  return number = known->second;
}

}  // namespace fabscope::host
