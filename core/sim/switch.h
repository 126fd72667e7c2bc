#pragma once

#include "core/sim/links.h"
#include "core/sim/machine.h"
#include "core/trace/ethernet.h"

namespace fabscope {

class Uplink;

/// One Ethernet segment, 192.0.2.0/24. Devices get the host numbers from 1, in order, except that
/// devices of different kinds on one node share an address. Each kind talks only to its own.
class Switch : Immovable {
 public:
  static constexpr std::uint32_t subnet = 0xc000'0200;
  static constexpr std::uint32_t max_hosts = 254;

  struct Device {
    Node* node;
    std::string name;
    Subject port;
    Placement placement;
    PacketReceiver* receiver;
    std::string_view layout;      ///< Of its frames, which is what tells the kinds apart.
    bool may_go_outside = false;  ///< Its frames are fit for a real Ethernet.
  };
  struct Plug : Device {
    MacAddress mac{};
    std::uint32_t ip = 0;
    bool is_down = false;  ///< Frames from and to it are lost.
  };

  explicit Switch(Machine& machine, std::uint32_t first_host = 1);
  ~Switch() override;

  /// Throws InputError if no address is left.
  Plug& attach(Device device);
  /// How many devices of its kind its node has here.
  [[nodiscard]] std::size_t count_beside(const Plug& plug) const;

  /// The device of the asker's kind that has that address, if any. It may be the asker.
  [[nodiscard]] const Plug* find(const Plug& asker, std::uint32_t ip) const;
  [[nodiscard]] const Plug* find(const Plug& asker, const MacAddress& mac) const;
  /// Programs that find each other over loopback use that address for the fabric too. It stands for
  /// the first other node, and any other address for itself.
  [[nodiscard]] std::uint32_t destination_for(const Plug& from, std::uint32_t ip) const;
  [[nodiscard]] static bool is_loopback(std::uint32_t ip) { return ip >> 24U == 127; }

  void forward(const Plug& from, const Plug& to, Bytes frame);

  [[nodiscard]] const std::deque<Plug>& plugs() const { return plugs_; }
  /// Gives it a port to the outside. Null if it has no device that could use one.
  Uplink* open_uplink();
  /// The uplink's plug, if there is one that the asker may use.
  [[nodiscard]] const Plug* outside_for(const Plug& asker) const;

 private:
  [[nodiscard]] const Plug* first_like(const Plug& asker, auto is_wanted) const;

  Machine& machine_;
  std::deque<Plug> plugs_;
  std::uint32_t last_host_;
  std::unique_ptr<Uplink> uplink_;
  std::map<std::pair<ObjectId, ObjectId>, PacketLink> links_;
};

}  // namespace fabscope
