#pragma once

#include "core/transports/usnic/wire/packet.h"

namespace fabscope::usnic {

/// An ICMP message that says why a UDP datagram was not delivered.
struct IcmpError {
  static constexpr std::uint8_t unreachable = 3;
  static constexpr std::uint8_t time_exceeded = 11;
  // Codes of `unreachable`.
  static constexpr std::uint8_t closed_port = 3;
  static constexpr std::uint8_t fragmentation_needed = 4;

  /// Takes any bytes, from an IPv4 header on. Gives what such a message quotes, or nothing.
  [[nodiscard]] static ByteView quotation_in(ByteView ip);
  /// Takes any frame.
  [[nodiscard]] static std::optional<IcmpError> of(ByteView bytes);

  [[nodiscard]] bool is_expiry() const { return type == time_exceeded; }
  [[nodiscard]] bool is_too_large() const {
    return type == unreachable && code == fragmentation_needed;
  }
  [[nodiscard]] bool is_closed_port() const { return type == unreachable && code == closed_port; }

  std::uint8_t type = 0;
  std::uint8_t code = 0;
  std::uint16_t mtu = 0;  ///< Of the next link, where the datagram is too large for it.
  Frame datagram;         ///< Only its addresses.
};

}  // namespace fabscope::usnic
