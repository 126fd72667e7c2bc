#pragma once

// How the libraries in a program reach `fabscope host`. Each thread has a connection of its own,
// so that one blocked call holds up no other.

#include <span>

#include "app/host/libraries/wire/wire.h"

namespace fabscope::client {

/// Makes the call, with a copy of `file` unless that is negative, and waits for the answer.
/// Outside a hosted run, the result is -ENODEV.
[[nodiscard]] wire::Message exchange(wire::Message message, int file = -1);

template <class Call>
struct Answer : wire::Message {
  [[nodiscard]] auto reply() const { return values.as<typename Call::Reply>(); }
  [[nodiscard]] auto entries() const { return values.list<typename Call::Reply>(); }
};

template <class Call>
[[nodiscard]] wire::Message message_for(const Call& values,
                                        std::span<const typename Call::Tail> tail) {
  wire::Message message{std::string(Call::name), values};
  for (const auto& entry : tail) message.values.append(entry);
  return message;
}

template <class Call>
[[nodiscard]] Answer<Call> call(const Call& values, std::string bytes = {}, int file = -1) {
  return {exchange({std::string(Call::name), values, std::move(bytes)}, file)};
}
template <class Call>
[[nodiscard]] Answer<Call> call(const Call& values, std::span<const typename Call::Tail> tail) {
  return {exchange(message_for(values, tail))};
}

/// Makes a call whose result is known, without waiting. It is taken before any that follows it.
/// False if it has to be made with `call` after all.
[[nodiscard]] bool call_ahead(const wire::Message& message);

/// Whether the host orders all calls, once there has been one. It then has to see each empty poll.
[[nodiscard]] bool is_searched();

/// Tells the host that about this program, which is no call and leaves no event.
void notify(const char* news);

/// Whether the descriptor is a socket that `fabscope host` has handed out.
[[nodiscard]] bool is_from_host(int descriptor);

/// Says on standard error, once, that the program has to run under `fabscope host`, if it does not.
void explain_absence();

/// A value for a call.
[[nodiscard]] inline std::uint64_t number(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}
template <class T>
  requires(!std::is_pointer_v<T>)
[[nodiscard]] std::uint64_t number(T value) {
  return static_cast<std::uint64_t>(value);
}
[[nodiscard]] inline void* pointer(std::uint64_t value) {
  return reinterpret_cast<void*>(value);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace fabscope::client
