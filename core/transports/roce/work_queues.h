#pragma once

#include "core/transports/roce/port.h"

namespace fabscope::roce {

/// What a queue pair takes its work from and reports to: a NIC's rings, an FPGA's logic.
class WorkQueues : public Pinned {
 public:
  enum class Fetch : std::uint8_t { empty, ready, failed };
  struct Receive {
    Fetch outcome = Fetch::empty;
    std::size_t capacity = 0;
  };

  /// Takes the next message to send. It is asked for only when there is room to send it.
  virtual Fetch fetch_send(Bytes& payload) = 0;
  /// Once for each message fetched, in order.
  virtual void send_done(Status status) = 0;

  /// Takes the next receive buffer.
  virtual Receive fetch_receive() = 0;
  virtual void store(std::size_t offset, ByteView bytes) = 0;
  virtual void receive_done(Status status, std::size_t size) = 0;

  /// The queue pair has gone into error and will fetch nothing more.
  virtual void failed() = 0;
};

/// What the two halves of a queue pair share.
struct Channel {
  Port& port;
  WorkQueues& queues;
  Subject subject;
  Path path;
  /// Puts the whole queue pair into error.
  std::function<void()> fail;

  [[nodiscard]] Tracer& tracer() const { return port.machine.tracer; }
  [[nodiscard]] Scheduler& scheduler() const { return port.machine.scheduler; }
};

}  // namespace fabscope::roce
