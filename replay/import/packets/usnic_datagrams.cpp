#include "replay/import/packets/usnic_datagrams.h"

#include <fmt/core.h>

#include "core/transports/usnic/wire/constants.h"
#include "core/transports/usnic/wire/icmp.h"

namespace fabscope {

bool is_usnic_datagram(const roce::Packet& packet, std::span<const std::uint16_t> ports) {
  return !packet.udp.empty() && packet.source.is_ipv4() &&
         std::ranges::any_of(ports, [&](std::uint16_t port) {
           return port == udp::src_port.get(packet.udp) || port == udp::dst_port.get(packet.udp);
         });
}

std::optional<roce::Packet> refused_datagram(ByteView bytes, const roce::Packet& packet) {
  if (packet.network != roce::Network::ipv4) return std::nullopt;
  const ByteView quoted = usnic::IcmpError::quotation_in(bytes.subspan(packet.network_offset));
  return quoted.empty() ? std::nullopt : std::optional(roce::outline(roce::Framing::ip, quoted));
}

void UsnicDatagrams::add(const roce::CapturedPacket& captured, const roce::Packet& packet,
                         Subject sender) {
  const std::uint64_t port = packet.udp.empty() ? 0 : udp::src_port.get(packet.udp);
  Subject& socket = sockets_[{sender.id, port}];
  if (!socket.exists())
    socket = tracer_.create(sender.in(usnic::transport_name), ObjectType::port,
                            packet.udp.empty() ? "icmp" : fmt::format("udp-{}", port));

  // The event has the frame as a usNIC sends it: plain Ethernet, without tags or tunnels.
  frame_.assign(eth::size, 0);
  std::ranges::copy(packet.ethernet, frame_.begin());
  eth::type.set(frame_, ether_type::ipv4);
  std::ranges::copy(captured.bytes.subspan(packet.network_offset), std::back_inserter(frame_));
  roce::CapturedPacket plain = captured;
  plain.bytes = frame_;
  plain.wire_length += frame_.size() - captured.bytes.size();
  Event event = plain.event();
  event.layout = usnic::frame::layout;
  tracer_.context = {.actor = sender.id};
  tracer_.emit(socket, event);
}

}  // namespace fabscope
