#pragma once

#include <set>

#include "core/sim/outside/neighbours.h"
#include "core/sim/switch.h"

namespace fabscope {

/// What the outside does to a run: time passes, and a frame may come. A capture keeps it as an
/// injection: "~NANOSECONDS", a line break, and the frame. The first one opens the uplink.
struct OutsideInput {
  /// Among hosted programs it takes its turn as a call of this name, with its text as the bytes.
  static constexpr std::string_view call_name = "outside";

  Time time{};
  Bytes frame;

  [[nodiscard]] static bool is_one(std::string_view injection) {
    return injection.starts_with('~');
  }
  /// Throws InputError.
  [[nodiscard]] static OutsideInput parse(std::string_view injection);
  [[nodiscard]] std::string text() const;
};

/// A switch's port to a real Ethernet. To the devices it is one more neighbour, which has every
/// address that they lack, so faults strike its packets as any others. It does their ARP and
/// neighbour discovery.
class Uplink final : PacketReceiver {
 public:
  static constexpr std::string_view device_name = "uplink";

  /// `model` is any of the devices that may use it.
  Uplink(Machine& machine, Switch& network, const Switch::Plug& model);

  /// The time moves on no further than to the next step. The frame may be any bytes.
  void take(const OutsideInput& input);

  /// Gives a frame that is on its way out its destination's MAC address, if that is known.
  [[nodiscard]] bool address(MutableBytes frame) const;

  [[nodiscard]] const Switch::Plug& plug() const { return plug_; }
  /// The datagrams that have come for a device, and that have left.
  [[nodiscard]] std::uint64_t received_count() const { return received_count_; }
  [[nodiscard]] std::uint64_t sent_count() const { return sent_count_; }
  /// Those that were asked for, and have never answered.
  [[nodiscard]] const std::set<IpAddress>& silent_hosts() const { return silent_hosts_; }

  /// Gets each frame that leaves. A replay has none.
  std::function<void(ByteView)> transmit;

 private:
  struct Search {
    Station asker;
    std::deque<Bytes> waiting;
    unsigned question_count = 0;
  };

  void receive(ByteView packet) override;
  void send_out(ByteView frame) const;
  /// False if it has to wait for its address.
  bool send_datagram(Bytes& frame);
  void ask(const IpAddress& ip, Search& search);
  void ask_again();
  void learn(const Station& station);
  /// The device that has that address, and may be reached from outside.
  [[nodiscard]] const Switch::Plug* holder_of(const IpAddress& ip) const;

  Machine& machine_;
  Switch& network_;
  Switch::Plug plug_;
  Timer timer_;
  std::map<IpAddress, MacAddress> known_;
  std::map<IpAddress, Search> searches_;
  std::set<IpAddress> silent_hosts_;
  std::uint64_t received_count_ = 0;
  std::uint64_t sent_count_ = 0;
};

}  // namespace fabscope
