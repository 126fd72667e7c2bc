#pragma once

#include <deque>
#include <functional>

#include "core/sim/bus.h"

namespace fabscope {

/// One direction of a PCIe link. Writes are posted: they land later, in the order made.
class PostedLink final : public Activity {
 public:
  static constexpr Time latency{500};

  using Activity::Activity;

  void post(WriteTarget& target, BusAddress address, ByteView bytes);
  /// A write with any effect, which stays the work of the actor that posts it.
  void post(std::function<void()> land);
  /// Lands every write now, as a read across the link would make them.
  void flush();

 private:
  struct Write {
    Time due;
    Seq cause;
    ObjectId actor;
    std::function<void()> land;
  };

  void run() override;

  std::deque<Write> writes_;
};

class PacketReceiver : public Immovable {
 public:
  virtual void receive(ByteView packet) = 0;
};

/// One direction of a cable, on which faults can strike. Its events are about the two ports, so
/// each port is a tap that sees exactly what its device sent and received.
class PacketLink final : public Activity {
 public:
  static constexpr Time latency{2'000};
  static constexpr std::size_t bytes_per_ns = 5;  // 40 Gbit/s

  struct Ends {
    Subject from;
    Subject to;
    PacketReceiver* receiver;
    Placement placement;  ///< Of the receiver.
    ObjectId network;     ///< The actor to whom faults are due.
    std::string_view layout;
  };

  struct Flight {
    Time due;
    Seq cause;
    Bytes packet;
    Seq sent;
    std::uint64_t number;  ///< Among the packets that this link has carried, from 1.
  };

  PacketLink(Scheduler& scheduler, Faults& faults, const std::string& name, const Ends& ends);
  ~PacketLink() override { std::erase(faults_.links, this); }

  bool is_down = false;  ///< It loses all that is sent.

  void send(Bytes packet);

  [[nodiscard]] const std::string& name() const { return site_.name; }
  [[nodiscard]] const std::deque<Flight>& flights() const { return flights_; }
  /// Flips that bit of a packet in flight, or without one drops it. Does nothing if it is gone.
  void strike(std::uint64_t number, std::optional<std::uint64_t> bit);

 private:
  void run() override;
  void launch(Time due, Seq sent, Bytes packet);
  /// False if the packet is left to go its way.
  bool strike_by_aim(Seq sent, const Bytes& packet);
  bool overtake(Seq sent, const Bytes& packet);
  [[nodiscard]] Event packet_event(Action action, ByteView packet) const;

  Faults& faults_;
  FaultSite site_;
  Ends ends_;
  Time busy_until_{};
  std::uint64_t launch_count_ = 0;
  std::uint64_t overtaken_number_ = 0;  ///< Of the flight that waits for the next to pass.
  std::deque<Flight> flights_;          ///< In order of arrival.
};

}  // namespace fabscope
