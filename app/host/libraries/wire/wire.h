#pragma once

// The messages between a program's library and `fabscope host`, on a SOCK_SEQPACKET socket.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/hosting/call_values.h"

namespace fabscope::wire {

inline constexpr const char* socket_variable = "FABSCOPE_SOCKET";
inline constexpr const char* command_variable = "FABSCOPE_COMMAND";

// Besides the transports' calls:
/// Opens a connection that lasts as long as the process. It has an Introduction, and gives
/// the program's id and the file of the CallRing. A search gives none, since it orders all calls.
inline constexpr const char* hello = "hello";
/// On that connection: the process is in `exit`, with that ExitStatus. It has no answer.
inline constexpr const char* exiting = "exiting";
/// libfabric has loaded our provider into a program; the program has chosen it. Each is all that
/// its connection carries, has an Introduction, and is answered by closing.
inline constexpr const char* provider_loaded = "provider-loaded";
inline constexpr const char* provider_chosen = "provider-chosen";
/// Opens the connection of a thread, with its Sender. It has no answer.
inline constexpr const char* attach = "attach";
/// A signal has reached the thread during its call. It has no answer of its own.
inline constexpr const char* interrupt = "interrupt";
/// There is a call in the ring. It has no answer.
inline constexpr const char* wake = "wake";
/// Passes the file behind the program's windows, in which each address is its own offset.
inline constexpr const char* share = "share";
/// Passes a descriptor that is about to be closed, and gives its number for the call that closes
/// it.
inline constexpr const char* closing = "closing";

/// The bytes are the program's name.
struct Introduction : TypedValues {
  field::Number<"command"> command;
};

struct Sender : TypedValues {
  field::Number<"program"> program;
  field::Number<"thread", int> thread;
};

/// The answer to an empty poll.
struct EmptyAnswer : TypedValues {
  /// The machine has written to the program's memory since the thread's last call.
  field::Flag<"stirred"> is_stirred;
};

struct ExitStatus : TypedValues {
  field::Number<"status", int> status;
};

inline constexpr std::size_t max_values = 8192;

/// Owns a file descriptor.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(other.release()) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_ = -1;
};

/// Where in its program a call comes from.
struct Origin {
  std::uint64_t stack = 0;  ///< Tells the stacks of a process apart.
  /// When a stack first occurs: "OFFSET FILE\n" for each frame, innermost first, in hexadecimal.
  std::string frames;
  /// After a call that got nowhere: a hash of the caller's local variables.
  std::uint64_t state = 0;
};

struct Span {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

struct Message {
  std::string name;
  CallValues values;
  std::string bytes;
  std::int64_t result = 0;
  File file;  ///< One that has come with it.
  Origin origin;
  bool is_fruitless = false;  ///< The caller has got nowhere.
  /// Memory that the program must not use now, since transfers have yet to write it.
  std::vector<Span> watched;
};

/// Sends the bytes, and with them a copy of `file` unless that is negative. Gives 0 or an errno.
int send_bytes(int socket, const void* bytes, std::size_t size, int file);
int send(int socket, const Message& message, int file = -1);

/// Reads messages, into a buffer that it keeps.
class Receiver {
 public:
  Receiver();
  /// Gives 0 or an errno: EPIPE at the end, and EPROTO for what is no message.
  int receive(int socket, Message& message);

 private:
  std::vector<std::uint64_t> words_;
};

/// Gives an empty file, and sets errno, if it fails.
[[nodiscard]] File connect_to(const std::string& path);
[[nodiscard]] File listen_at(const std::string& path);

}  // namespace fabscope::wire
