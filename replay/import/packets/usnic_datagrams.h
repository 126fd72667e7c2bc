#pragma once

#include "core/transports/roce/capture/packet_tracer.h"

namespace fabscope {

/// Only their ports tell them from other traffic.
[[nodiscard]] bool is_usnic_datagram(const roce::Packet& packet,
                                     std::span<const std::uint16_t> ports);
/// If the packet is an ICMP error, the outline of the datagram that it quotes.
[[nodiscard]] std::optional<roce::Packet> refused_datagram(ByteView bytes,
                                                           const roce::Packet& packet);

/// Turns UDP datagrams, and the ICMP errors about them, into usNIC's events.
class UsnicDatagrams {
 public:
  explicit UsnicDatagrams(Tracer& tracer) : tracer_(tracer) {}

  void add(const roce::CapturedPacket& captured, const roce::Packet& packet, Subject sender);

 private:
  Tracer& tracer_;
  std::map<std::pair<ObjectId, std::uint64_t>, Subject> sockets_;
  Bytes frame_;
};

}  // namespace fabscope
