#pragma once

// Tells other traffic from RoCE that the dissector did not reach.

#include "core/transports/roce/capture/packet_tracer.h"

namespace fabscope {

/// Whether a packet that was taken for other traffic has RoCE's headers all the same: behind a tag
/// or tunnel that is not decoded, on another UDP port, or behind a damaged header.
[[nodiscard]] bool holds_unread_roce(const roce::CapturedPacket& captured,
                                     const roce::Packet& packet);

/// Whether the capture cuts such a packet before it shows what it is.
[[nodiscard]] bool is_cut_before_its_protocol(const roce::CapturedPacket& captured,
                                              const roce::Packet& packet);

}  // namespace fabscope
