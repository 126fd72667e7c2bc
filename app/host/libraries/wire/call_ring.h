#pragma once

#include <optional>

#include "app/host/libraries/wire/wire.h"

namespace fabscope::wire {

/// Shared memory for the calls that need no answer. All programs write to the one ring, so its
/// calls are in the order in which they were made, whatever the programs tell each other between.
class CallRing {
 public:
  CallRing() = default;
  /// Maps the host's file. It stays empty if that fails.
  explicit CallRing(const File& file);
  /// The host's side. Gives the file for the programs, or an empty one with errno set.
  File create();
  CallRing(const CallRing&) = delete;
  CallRing& operator=(CallRing&& other) noexcept {
    std::swap(shared_, other.shared_);
    return *this;
  }
  ~CallRing();

  enum class Pushed : std::uint8_t { no, yes, while_host_sleeps };
  /// It never waits. The first writer that finds the host asleep has to wake it.
  Pushed push(const Sender& sender, const Message& message, std::uint64_t stack);
  [[nodiscard]] bool exists() const { return shared_ != nullptr; }
  /// A program has sent the host something on a socket. That saves the host from asking the kernel.
  void note_message();

  /// Whether one has been noted since this was last asked.
  bool take_message_note();
  /// Where the calls that have been made so far end.
  [[nodiscard]] std::uint64_t end() const;
  [[nodiscard]] bool empty() const { return end() == read_position_; }
  /// Takes the oldest before `written`. A program may have put anything there.
  std::optional<Sender> pop(Message& message, std::uint64_t written);
  /// Says that the host is about to sleep, or has woken.
  void set_sleeping(bool is_sleeping);

 private:
  struct Shared;

  void copy_in(std::uint64_t& position, const void* from, std::size_t size);
  void copy_out(void* into, std::size_t size);

  Shared* shared_ = nullptr;
  std::uint64_t read_position_ = 0;
};

}  // namespace fabscope::wire
