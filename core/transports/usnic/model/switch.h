#pragma once

#include <map>

#include "core/sim/links.h"
#include "core/sim/machine.h"
#include "core/transports/usnic/wire/packet.h"

namespace fabscope::usnic {

class Nic;

/// One Ethernet segment, 192.0.2.0/24. Its NICs get the host numbers from 1, in order.
class Switch : Immovable {
 public:
  static constexpr std::uint32_t subnet = 0xc000'0200;
  static constexpr std::size_t max_ports = 254;

  explicit Switch(Machine& machine) : machine_(machine) {}

  /// Gives the NIC its addresses. Throws InputError if none is left.
  Station attach(Nic& nic);
  /// In the order of their addresses.
  [[nodiscard]] std::span<Nic* const> nics() const { return nics_; }
  [[nodiscard]] std::size_t count_on(const Node& node) const;

  /// Who answers an ARP request for that address, if anyone.
  [[nodiscard]] Nic* resolve(std::uint32_t ip) const;
  /// Who gets a frame for that address. A switch sends nothing back to where it came from.
  [[nodiscard]] Nic* route(const Nic& from, const MacAddress& to) const;
  void forward(const Nic& from, Nic& to, Bytes bytes);

 private:
  Machine& machine_;
  std::vector<Nic*> nics_;
  std::map<std::pair<ObjectId, ObjectId>, PacketLink> links_;
};

}  // namespace fabscope::usnic
