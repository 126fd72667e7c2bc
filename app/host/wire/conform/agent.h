#pragma once

#include <map>

#include "app/host/libraries/wire/wire.h"
#include "app/host/wire/conform/link.h"
#include "replay/io/child.h"

namespace fabscope::conform {

/// What an agent's memory holds at that offset after `connect`.
[[nodiscard]] constexpr std::uint8_t initial_byte(std::uint64_t offset) { return offset % 251; }

/// The user's command that drives their end. It answers each line on its standard input with one on
/// its standard output. Throws InputError if it does not.
class Agent : Immovable {
 public:
  class Answer {
   public:
    explicit Answer(std::string line) : line_(std::move(line)) {}

    [[nodiscard]] std::optional<std::uint64_t> find(std::string_view name) const;
    [[nodiscard]] std::uint64_t operator[](std::string_view name) const;
    [[nodiscard]] bool is_none() const { return line_.starts_with("none"); }

   private:
    std::string line_;
  };

  Agent(const std::string& command, Link& link);
  ~Agent() override;

  /// Throws NotSupported if that is its answer.
  Answer ask(const std::string& request);
  /// Throws Breach unless its memory has those bytes.
  void require_memory(std::uint64_t offset, ByteView expected, std::string_view when);

 private:
  /// Nothing at the end of its output.
  std::optional<std::string> read_line(std::chrono::steady_clock::time_point deadline);

  Link& link_;
  wire::File socket_;
  std::optional<Child> child_;
  std::string unread_;
};

}  // namespace fabscope::conform
