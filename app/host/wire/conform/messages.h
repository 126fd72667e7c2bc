#pragma once

#include "app/host/wire/conform/peer.h"

namespace fabscope::conform {

/// A piece of work, laid out on a connection. No two share memory, apart from the atomics.
struct Message {
  /// Bytes on each side of a message's, which nothing may change.
  static constexpr std::uint32_t margin = 16;
  /// The word that all atomics are for.
  static constexpr std::uint32_t word_offset = 8;

  Work work;
  std::uint32_t first = 0;  ///< Its first PSN, counted from the connection's.
  std::uint32_t end = 0;
  std::uint32_t offset = 0;  ///< Of its bytes in the stack's memory.
  roce::WorkRequest request;
  Bytes data;  ///< What it carries, or for a READ from us what that gives.

  /// The request that has that PSN, as it should be. A READ asks for all from there on.
  [[nodiscard]] roce::Outgoing packet_at(std::uint32_t at, const Connection& connection,
                                         std::uint32_t mtu) const;
  /// What the stack's memory has around it at first, margins included.
  [[nodiscard]] Bytes initial_surroundings() const;
};

/// `target` is the responder's memory. Throws NotSupported if the stack's is too small.
[[nodiscard]] std::vector<Message> lay_out(const Trial& trial, const roce::Target& target,
                                           std::uint32_t memory_size, std::uint32_t mtu);

/// The one that has that PSN.
[[nodiscard]] const Message& message_at(std::span<const Message> messages, std::uint32_t at);

/// Of the response that has `at`, to a READ that asked for `first` up to `end`.
[[nodiscard]] std::uint8_t response_opcode(std::uint32_t at, std::uint32_t first,
                                           std::uint32_t end);

/// What an atomic leaves of the word.
[[nodiscard]] std::uint64_t after_atomic(const roce::WorkRequest& request, std::uint64_t word);

}  // namespace fabscope::conform
