#include "app/host/libraries/client/client.h"

#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>

#include "app/host/libraries/client/stacks.h"
#include "app/host/libraries/client/watchpoints.h"
#include "app/host/libraries/wire/call_ring.h"

namespace fabscope::client {
namespace {

struct Channel;

/// Never destroyed, since programs make calls from their exit handlers.
struct Session {
  std::mutex mutex;
  wire::File life;
  wire::CallRing calls_ahead;
  std::uint64_t program = 0;
  pid_t host = 0;
  std::set<Channel*> channels;
  pthread_key_t idle_channel{};
};

Session& session();

struct Channel {
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    const std::scoped_lock lock(session().mutex);
    session().channels.erase(this);
  }

  pid_t thread = static_cast<pid_t>(syscall(SYS_gettid));
  wire::File socket;
  wire::Receiver receiver;
  bool was_prompt = true;
  bool was_fruitless = false;
  Stacks stacks;
};

/// A child is a program of its own, and must not keep its parent's connections open.
void leave_parent() {
  Session& own = session();
  own.life = {};
  watch({});
  for (Channel* channel : own.channels) channel->socket = {};
  own.mutex.unlock();
}

/// Only a parent can have a process's status on every kernel, and a shell may drop it.
void say_exit(int status, void* /*unused*/) {
  if (const Session& own = session(); own.life)
    wire::send(own.life.get(), {wire::exiting, wire::ExitStatus{.status = status}});
}

Session& session() {
  static Session* const own = [] {
    auto* made = new Session;
    pthread_key_create(&made->idle_channel, [](void* it) { delete static_cast<Channel*>(it); });
    pthread_atfork([] { session().mutex.lock(); }, [] { session().mutex.unlock(); }, leave_parent);
    on_exit(say_exit, nullptr);
    return made;
  }();
  return *own;
}

pid_t maker_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : -1;
}

/// Opens a connection with a message that says who we are. It is empty unless there is an answer.
wire::File introduce(const char* purpose, wire::Message& answer) {
  const char* path = std::getenv(wire::socket_variable);
  const char* command = std::getenv(wire::command_variable);
  if (path == nullptr || command == nullptr) return {};
  wire::File socket = wire::connect_to(path);
  const wire::Message message{purpose,
                              wire::Introduction{.command = std::strtoull(command, nullptr, 10)},
                              program_invocation_short_name};
  if (!socket || wire::send(socket.get(), message) != 0) return {};
  int error = EINTR;
  for (wire::Receiver receiver; error == EINTR;) error = receiver.receive(socket.get(), answer);
  return error == 0 ? std::move(socket) : wire::File();
}

/// The session's mutex is held.
bool say_hello(Session& own) {
  if (own.life) return true;
  wire::Message message;
  wire::File life = introduce(wire::hello, message);
  if (!life) return false;
  own.program = number(message.result);
  own.host = maker_of(life.get());
  own.life = std::move(life);
  own.calls_ahead = wire::CallRing(message.file);
  return true;
}

/// The thread's own, or a new one if a signal handler has interrupted a call on that.
std::unique_ptr<Channel> take_channel() {
  Session& own = session();
  std::unique_ptr<Channel> channel(static_cast<Channel*>(pthread_getspecific(own.idle_channel)));
  pthread_setspecific(own.idle_channel, nullptr);
  if (channel && channel->socket) return channel;
  channel = std::make_unique<Channel>();
  const std::scoped_lock lock(own.mutex);
  own.channels.insert(channel.get());
  const char* path = std::getenv(wire::socket_variable);
  if (path != nullptr && say_hello(own)) channel->socket = wire::connect_to(path);
  if (channel->socket)
    wire::send(channel->socket.get(),
               {wire::attach, wire::Sender{.program = own.program, .thread = channel->thread}});
  return channel;
}

/// To sleep and be woken takes longer than most answers do, so a thread whose last answer was
/// prompt first only gives way. A signal in that time counts as one that came before the call.
int await_answer(Channel& channel, wire::Message& answer) {
  using Clock = std::chrono::steady_clock;
  const int socket = channel.socket.get();
  constexpr std::chrono::microseconds patience(400);
  const Clock::time_point start = Clock::now();
  while (channel.was_prompt && Clock::now() < start + patience &&
         recv(socket, nullptr, 0, MSG_PEEK | MSG_DONTWAIT) < 0)
    sched_yield();
  int error = 0;
  while (error == 0 && (error = channel.receiver.receive(socket, answer)) == EINTR)
    error = wire::send(socket, {wire::interrupt});
  // That allows for the waking, and is less than a poll of a queue that stays empty is held.
  channel.was_prompt = Clock::now() < start + 2 * patience;
  return error;
}

}  // namespace

wire::Message exchange(wire::Message message, int file) {
  const int callers_errno = errno;
  watch({});
  std::unique_ptr<Channel> channel = take_channel();
  if (!channel->socket) return {.result = -ENODEV};
  message.origin = channel->stacks.origin(channel->was_fruitless);
  int error = wire::send(channel->socket.get(), message, file);
  session().calls_ahead.note_message();
  if (error == 0) error = await_answer(*channel, message);
  channel->was_fruitless = message.is_fruitless;
  if (error == 0) watch(message.watched);
  const pthread_key_t key = session().idle_channel;
  if ((error == 0 || error == EBADF) && pthread_getspecific(key) == nullptr)
    pthread_setspecific(key, channel.release());
  errno = callers_errno;
  if (error != 0) return {.result = error == EBADF ? -EBADF : -ENODEV};
  return message;
}

bool call_ahead(const wire::Message& message) {
  using Pushed = wire::CallRing::Pushed;
  Session& own = session();
  auto* channel = static_cast<Channel*>(pthread_getspecific(own.idle_channel));
  if (channel == nullptr || !channel->socket || is_searched()) return false;
  const std::optional<std::uint64_t> stack = channel->stacks.known();
  if (!stack) return false;
  channel->was_fruitless = false;
  const Pushed pushed =
      own.calls_ahead.push({.program = own.program, .thread = channel->thread}, message, *stack);
  if (pushed == Pushed::while_host_sleeps) {
    const int callers_errno = errno;
    wire::send(channel->socket.get(), {wire::wake});
    errno = callers_errno;
  }
  return pushed != Pushed::no;
}

bool is_searched() { return !session().calls_ahead.exists(); }

void notify(const char* news) {
  const int callers_errno = errno;
  wire::Message none;
  introduce(news, none);
  errno = callers_errno;
}

bool is_from_host(int descriptor) {
  const int callers_errno = errno;
  const pid_t maker = maker_of(descriptor);
  Session& own = session();
  const std::scoped_lock lock(own.mutex);
  const bool found = maker > 0 && say_hello(own) && maker == own.host;
  errno = callers_errno;
  return found;
}

void explain_absence() {
  static std::atomic_flag said;
  if (std::getenv(wire::socket_variable) == nullptr && !said.test_and_set())
    static_cast<void>(std::fputs(
        "fabscope: this program has no simulated machine; start it with 'fabscope host'\n",
        stderr));
}

}  // namespace fabscope::client
