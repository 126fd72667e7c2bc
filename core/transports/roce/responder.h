#pragma once

#include "core/transports/roce/work_queues.h"

namespace fabscope::roce {

/// The receiving half of a reliable connection: it executes each SEND once, in order, and answers.
class Responder : Pinned {
 public:
  Responder(Channel& channel, Psn first) : channel_(channel), expected_(first) {}

  void on_request(const Packet& packet);

 private:
  struct Message {
    std::size_t capacity = 0;
    std::size_t size = 0;
    std::uint32_t checksum = 0;
  };

  [[nodiscard]] bool is_valid_next(const Packet& packet) const;
  bool begin_message();
  void execute(const Packet& packet, Message& message);
  void respond(Psn psn, std::uint32_t syndrome);
  /// Sends a fatal NAK, ends the receive that was in use, if `status` is given, and fails.
  void refuse(std::uint8_t syndrome, std::optional<Status> status = std::nullopt);

  Channel& channel_;
  Psn expected_;
  std::uint64_t message_count_ = 0;
  bool nak_sent_ = false;
  std::optional<Message> message_;  ///< The one in progress.
};

}  // namespace fabscope::roce
