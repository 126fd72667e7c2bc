#pragma once

#include "core/sim/faults.h"

namespace fabscope {

/// A person drops or corrupts a packet in flight. A capture keeps it as an injected statement:
/// "!drop packet 3 at a to b", or "!corrupt packet 3 bit 431 at a to b".
struct PacketStrike {
  std::string link;
  std::uint64_t number = 0;          ///< Among the packets that the link has carried.
  std::optional<std::uint64_t> bit;  ///< To flip; without one the packet is dropped.

  /// Nothing if the statement is of another kind.
  static std::optional<PacketStrike> parse(std::string_view statement);
  /// At the packet that this event sent; nothing unless it is still in flight.
  static std::optional<PacketStrike> aim(const Faults& faults, Seq sent);

  [[nodiscard]] std::string text() const;
  /// Does nothing if there is no such packet, as happens when a changed run follows a capture.
  void carry_out(const Faults& faults) const;
};

}  // namespace fabscope
