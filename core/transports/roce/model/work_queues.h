#pragma once

#include "core/transports/roce/model/memory_keys.h"
#include "core/transports/roce/model/port.h"

namespace fabscope::roce {

/// The READs and atomics that a requester may have outstanding, and that a responder remembers.
inline constexpr std::size_t max_awaiting_data = 16;
/// A responder sends all of a READ's responses at once, so it takes none above this.
inline constexpr std::uint32_t max_read_size = 16U << 20U;

/// What a request is, apart from its payload.
struct WorkRequest {
  /// That of an Only packet.
  std::uint8_t opcode = opcode::send_only;
  Target target;
  AtomicOperands operands;
  std::uint32_t immediate = 0;

  [[nodiscard]] Verb verb() const { return opcode_info(opcode).verb; }
};

/// What a queue pair takes its work from and reports to: a NIC's rings, an FPGA's logic.
class WorkQueues : public Immovable {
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

  // A device that only sends and receives keeps these three as they are.

  /// Of the message that was just fetched.
  [[nodiscard]] virtual WorkRequest fetched_request() const { return {}; }
  /// Takes part of the answer to the oldest request. False if its memory is not usable.
  virtual bool store_response(std::size_t /*offset*/, ByteView /*bytes*/) { return false; }
  /// What the peer may reach. Without keys, all requests but SENDs are refused.
  [[nodiscard]] virtual const MemoryKeys* memory_keys() const { return nullptr; }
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
  [[nodiscard]] Bus& bus() const { return port.node.bus; }
  [[nodiscard]] Scheduler& scheduler() const { return port.machine.scheduler; }
  void send(const Outgoing& packet) const { port.send(path, packet); }
  /// About the queue pair, whichever transport that belongs to.
  void emit(Event&& event) const { tracer().emit(subject.in(transport_name), std::move(event)); }
};

}  // namespace fabscope::roce
