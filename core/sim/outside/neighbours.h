#pragma once

// ARP, and IPv6's neighbour discovery: how a host on an Ethernet learns another's MAC address.

#include "core/trace/ethernet.h"

namespace fabscope {

/// An IPv6 address, or an IPv4 one that is mapped into it.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  /// From 4 or 16 bytes.
  [[nodiscard]] static IpAddress from(ByteView raw_address);
  [[nodiscard]] static IpAddress from_ipv4(std::uint32_t number);
  [[nodiscard]] static IpAddress link_local(const MacAddress& mac);

  [[nodiscard]] bool is_ipv4() const;
  /// Whether one host can have it: it is neither zero, a loopback nor a group's.
  [[nodiscard]] bool is_unicast() const;
  /// 4 or 16 bytes.
  [[nodiscard]] ByteView on_wire() const { return ByteView(bytes).last(is_ipv4() ? 4 : 16); }
  [[nodiscard]] std::string text() const { return format_ip(on_wire()); }
  auto operator<=>(const IpAddress&) const = default;
};

struct Station {
  MacAddress mac{};
  IpAddress ip;
};

struct NeighbourMessage {
  bool is_question = true;
  Station sender;
  Station target;  ///< A question has only its IP address.

  /// Nothing if the frame is of another kind, or is unsound.
  [[nodiscard]] static std::optional<NeighbourMessage> decode(ByteView frame);
  [[nodiscard]] Bytes encode() const;
  /// To a question, from the host that has that MAC address.
  [[nodiscard]] NeighbourMessage answer(const MacAddress& mac) const {
    return {false, {mac, target.ip}, sender};
  }
};

struct FrameEnds {
  Station source;
  Station destination;

  /// Nothing unless it is an untagged UDP datagram, over IPv4 or IPv6.
  [[nodiscard]] static std::optional<FrameEnds> of_datagram(ByteView frame);
};

}  // namespace fabscope
