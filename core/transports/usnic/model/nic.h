#pragma once

// The VIC's hardware. It knows only what it reads from the rings and its registers.

#include "core/sim/switch.h"
#include "core/transports/usnic/wire/descriptors.h"
#include "core/transports/usnic/wire/packet.h"

namespace fabscope::usnic {

class Nic;

enum class QueueNumber : std::uint16_t {};
enum class Side : std::uint8_t { send, receive };

/// A ring in host memory. Its size is a power of two.
struct RingPlace {
  Subject subject;
  BusAddress base = BusAddress::none;
  std::uint32_t size = 0;
  std::uint32_t start = 0;  ///< Of its pointers.

  [[nodiscard]] std::uint32_t wrap(std::uint64_t index) const {
    return static_cast<std::uint32_t>(index & (size - 1));
  }
  /// Emits what is written to a slot, or read from it.
  void trace(Tracer& tracer, Action action, std::string_view layout, std::uint32_t slot,
             const Descriptor& entry) const;
};

/// The NIC's end of a CQ. A real VIC overwrites unread entries; this one holds new ones back.
class CompletionWriter final : public WriteTarget {
 public:
  CompletionWriter(Nic& nic, const RingPlace& ring, WaitQueue& readers);

  void write(Descriptor entry);
  /// Software has read one more entry.
  void advance_head();
  [[nodiscard]] std::uint64_t entry_count() const { return posted_count_ + held_.size(); }
  [[nodiscard]] std::uint64_t unread_count() const { return entry_count() - read_count_; }
  [[nodiscard]] const RingPlace& ring() const { return ring_; }

 private:
  void land(BusAddress address, ByteView bytes) override;
  void post_held();

  Nic& nic_;
  RingPlace ring_;
  WaitQueue& readers_;
  RingPointer tail_;
  std::uint64_t posted_count_ = ring_.start;
  std::uint64_t read_count_ = ring_.start;
  std::deque<Descriptor> held_;
};

class Nic final : PacketReceiver, WriteTarget {
 public:
  struct Queue {
    RingPlace ring;
    CompletionWriter* completions = nullptr;
    std::uint32_t posted_index = 0;
    RingPointer fetch_index;
  };
  struct QueuePair {
    Subject subject;
    std::uint16_t port = 0;       ///< The filter that steers frames to it.
    std::array<Queue, 2> queues;  ///< By Side.
    ObjectId peer = ObjectId::none;
  };

  Nic(Machine& owner, Node& home, Switch& lan, std::string_view device_name,
      std::uint32_t link_mtu);

  Machine& machine;
  Node& node;
  const std::string name;
  const Subject subject;
  const Subject port;
  const Placement placement;
  const std::uint32_t mtu;
  Switch::Plug& plug;
  const Station station;

  [[nodiscard]] std::optional<QueueNumber> free_queue_number() const;
  void start(QueueNumber number, const QueuePair& pair);
  /// Afterwards nothing of that queue pair is on its way to memory.
  void stop(QueueNumber number);
  /// Lets all writes in both directions land, as reading a register does.
  void flush();

  void ring_doorbell(QueueNumber number, Side side, ByteView value);
  [[nodiscard]] const Queue& queue(QueueNumber number, Side side) const {
    return pairs_.at(number).queues[raw(side)];
  }

  /// While it is paused, as by Ethernet flow control, the NIC reads no send descriptor.
  void set_paused(bool paused);
  /// Puts a frame of at least a header on the wire as it is.
  void send_frame(Bytes bytes);

 private:
  friend class CompletionWriter;

  void land(BusAddress address, ByteView bytes) override;
  void receive(ByteView bytes) override;

  void schedule_transmit();
  void transmit_next();
  void transmit(QueueNumber number, QueuePair& pair);
  /// A switch sends nothing back to where it came from.
  [[nodiscard]] const Switch::Plug* route(const MacAddress& destination) const;
  void note_peer(QueuePair& pair, const Frame& sent);
  void scatter(QueueNumber number, Queue& queue, ByteView bytes, const Frame& parts);
  Descriptor peek(const Queue& queue, std::uint32_t slot);
  void drop(std::string_view reason, ByteView bytes);

  Switch& switch_;
  PostedLink downlink_;
  PostedLink uplink_;
  Timer transmitter_;
  std::map<QueueNumber, QueuePair> pairs_;
  std::map<std::uint16_t, QueueNumber> filters_;
  std::deque<QueueNumber> turns_;  ///< The WQs with work, which take turns.
  bool paused_ = false;
};

}  // namespace fabscope::usnic
