#include "replay/import/packets/usnic_datagrams.h"

#include <fmt/core.h>

#include "core/transports/usnic/wire/constants.h"
#include "core/transports/usnic/wire/packet.h"

namespace fabscope {

bool UsnicDatagrams::takes(const roce::Packet& packet) const {
  return !packet.udp.empty() && packet.source.is_ipv4() &&
         std::ranges::any_of(ports_, [&](std::uint16_t port) {
           return port == udp::src_port.get(packet.udp) || port == udp::dst_port.get(packet.udp);
         });
}

void UsnicDatagrams::add(const roce::CapturedPacket& captured, const roce::Packet& packet,
                         Subject sender) {
  const std::uint64_t port = udp::src_port.get(packet.udp);
  Subject& socket = sockets_[{sender.id, port}];
  if (!socket.exists())
    socket = tracer_.create(sender.in(usnic::transport_name), ObjectType::port,
                            fmt::format("udp-{}", port));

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
