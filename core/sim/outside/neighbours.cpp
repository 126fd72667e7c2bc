#include "core/sim/outside/neighbours.h"

#include <algorithm>

namespace fabscope {
namespace {

constexpr std::array<std::uint8_t, 12> mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr MacAddress broadcast_mac{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
constexpr std::size_t shortest_frame = 60;

/// RFC 826.
namespace arp {
constexpr std::uint16_t type = 0x0806;
constexpr std::size_t size = 28;
/// Ethernet, IPv4, and the sizes of their addresses.
constexpr std::array<std::uint8_t, 6> preamble{0, 1, 0x08, 0, 6, 4};
constexpr BitField operation{"", 6, 2};
constexpr std::uint16_t request = 1;
constexpr std::uint16_t reply = 2;
constexpr std::size_t sender_at = 8;
constexpr std::size_t target_at = 18;
}  // namespace arp

namespace six {
constexpr std::size_t size = 40;
constexpr BitField version{"", 0, 1, Format::decimal, {7, 4}};
constexpr BitField length{"", 4, 2};
constexpr BitField next{"", 6};
constexpr BitField hop_limit{"", 7};
constexpr std::size_t source_at = 8;
constexpr std::size_t destination_at = 24;
}  // namespace six

/// RFC 4861.
namespace discovery {
constexpr std::uint8_t protocol = 58;
constexpr std::uint8_t solicitation = 135;
constexpr std::uint8_t advertisement = 136;
constexpr std::uint8_t hop_limit = 255;
constexpr BitField checksum{"", 2, 2};
constexpr BitField flags{"", 4};
constexpr std::uint8_t solicited_and_override = 0x60;
constexpr std::size_t subject_at = 8;
constexpr std::size_t size = 24;
constexpr std::size_t option_size = 8;
constexpr std::uint8_t source_option = 1;
constexpr std::uint8_t target_option = 2;
}  // namespace discovery

MacAddress mac_at(ByteView bytes, std::size_t offset) {
  MacAddress mac;
  copy_bytes(bytes.subspan(offset, mac.size()), mac);
  return mac;
}

IpAddress ipv6_at(ByteView bytes, std::size_t offset) {
  return IpAddress::from(bytes.subspan(offset, 16));
}

Bytes frame_with(const MacAddress& from, const MacAddress& to, std::uint16_t type,
                 std::size_t size) {
  Bytes frame(std::max(shortest_frame, eth::size + size));
  eth::dst.set_bytes(frame, to);
  eth::src.set_bytes(frame, from);
  eth::type.set(frame, type);
  return frame;
}

/// Of an IPv6 packet that ends with its ICMP message.
std::uint16_t icmp_checksum(ByteView packet) {
  return internet_checksum(packet.subspan(six::source_at),
                           packet.size() - six::size + discovery::protocol);
}

std::optional<NeighbourMessage> decode_arp(ByteView body) {
  if (body.size() < arp::size || !std::ranges::equal(body.first(6), arp::preamble))
    return std::nullopt;
  const std::uint64_t operation = arp::operation.get(body);
  if (operation != arp::request && operation != arp::reply) return std::nullopt;
  const auto station = [&](std::size_t at) {
    return Station{mac_at(body, at), IpAddress::from(body.subspan(at + 6, 4))};
  };
  return NeighbourMessage{operation == arp::request, station(arp::sender_at),
                          station(arp::target_at)};
}

std::optional<NeighbourMessage> decode_discovery(ByteView frame) {
  ByteView packet = frame.subspan(eth::size);
  if (packet.size() < six::size || six::next.get(packet) != discovery::protocol ||
      six::hop_limit.get(packet) != discovery::hop_limit)
    return std::nullopt;
  const std::size_t length = six::length.get(packet);
  if (length < discovery::size || length > packet.size() - six::size) return std::nullopt;
  packet = packet.first(six::size + length);
  const ByteView body = packet.last(length);
  const bool is_question = body[0] == discovery::solicitation;
  if ((!is_question && body[0] != discovery::advertisement) || icmp_checksum(packet) != 0)
    return std::nullopt;
  MacAddress mac = mac_at(frame, eth::src.offset);
  for (ByteView rest = body.subspan(discovery::size); rest.size() >= discovery::option_size;) {
    const std::size_t size = rest[1] * discovery::option_size;
    if (size == 0 || size > rest.size()) return std::nullopt;
    if (rest[0] == (is_question ? discovery::source_option : discovery::target_option))
      mac = mac_at(rest, 2);
    rest = rest.subspan(size);
  }
  const IpAddress subject = ipv6_at(body, discovery::subject_at);
  const NeighbourMessage message =
      is_question ? NeighbourMessage{true, {mac, ipv6_at(packet, six::source_at)}, {{}, subject}}
                  : NeighbourMessage{
                        false,
                        {mac, subject},
                        {mac_at(frame, eth::dst.offset), ipv6_at(packet, six::destination_at)}};
  if (message.sender.ip.is_ipv4() || message.target.ip.is_ipv4()) return std::nullopt;
  return message;
}

Bytes encode_arp(const NeighbourMessage& message) {
  Bytes frame = frame_with(message.sender.mac,
                           message.is_question ? broadcast_mac : message.target.mac, arp::type, 0);
  const MutableBytes body = MutableBytes(frame).subspan(eth::size);
  copy_bytes(arp::preamble, body);
  arp::operation.set(body, message.is_question ? arp::request : arp::reply);
  MutableBytes rest = body.subspan(arp::sender_at);
  for (const Station* station : {&message.sender, &message.target})
    rest = copy_bytes(station->ip.on_wire(), copy_bytes(station->mac, rest));
  return frame;
}

Bytes encode_discovery(const NeighbourMessage& message) {
  constexpr std::size_t length = discovery::size + discovery::option_size;
  Station to = message.target;
  const auto& wanted = message.target.ip.bytes;
  if (message.is_question)  // The solicited-node group.
    to.ip = {{0xff, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xff, wanted[13], wanted[14], wanted[15]}};
  // A host that checks whether an address is free has none yet, so all nodes get the answer.
  const bool is_unasked = !message.is_question && !to.ip.is_unicast();
  if (is_unasked) to.ip = {{0xff, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
  if (const auto& group = to.ip.bytes; !to.ip.is_unicast())
    to.mac = {0x33, 0x33, group[12], group[13], group[14], group[15]};

  Bytes frame = frame_with(message.sender.mac, to.mac, ether_type::ipv6, six::size + length);
  const MutableBytes packet = MutableBytes(frame).subspan(eth::size);
  six::version.set(packet, 6);
  six::length.set(packet, length);
  six::next.set(packet, discovery::protocol);
  six::hop_limit.set(packet, discovery::hop_limit);
  const MutableBytes body =
      copy_bytes(to.ip.bytes, copy_bytes(message.sender.ip.bytes, packet.subspan(six::source_at)));
  body[0] = message.is_question ? discovery::solicitation : discovery::advertisement;
  if (!message.is_question)
    discovery::flags.set(body, discovery::solicited_and_override & (is_unasked ? 0x20U : 0xffU));
  const MutableBytes option = copy_bytes(message.is_question ? wanted : message.sender.ip.bytes,
                                         body.subspan(discovery::subject_at));
  option[0] = message.is_question ? discovery::source_option : discovery::target_option;
  option[1] = 1;
  copy_bytes(message.sender.mac, option.subspan(2));
  discovery::checksum.set(body, icmp_checksum(packet));
  return frame;
}

}  // namespace

IpAddress IpAddress::from(ByteView raw_address) {
  IpAddress address;
  copy_bytes(raw_address,
             raw_address.size() == 4 ? copy_bytes(mapped_prefix, address.bytes) : address.bytes);
  return address;
}

IpAddress IpAddress::from_ipv4(std::uint32_t number) {
  std::array<std::uint8_t, 4> raw_address{};
  write_big_endian(raw_address, number);
  return from(raw_address);
}

IpAddress IpAddress::link_local(const MacAddress& mac) {
  return {{0xfe, 0x80, 0, 0, 0, 0, 0, 0, static_cast<std::uint8_t>(mac[0] ^ 2U), mac[1], mac[2],
           0xff, 0xfe, mac[3], mac[4], mac[5]}};
}

bool IpAddress::is_ipv4() const {
  return std::ranges::equal(ByteView(bytes).first(mapped_prefix.size()), mapped_prefix);
}

bool IpAddress::is_unicast() const {
  const std::uint8_t first = on_wire()[0];
  return is_ipv4() ? first != 0 && first != 127 && first < 224 : first != 0 && first != 0xff;
}

std::optional<NeighbourMessage> NeighbourMessage::decode(ByteView frame) {
  if (frame.size() < eth::size) return std::nullopt;
  if (eth::type.get(frame) == arp::type) return decode_arp(frame.subspan(eth::size));
  return eth::type.get(frame) == ether_type::ipv6 ? decode_discovery(frame) : std::nullopt;
}

Bytes NeighbourMessage::encode() const {
  return sender.ip.is_ipv4() ? encode_arp(*this) : encode_discovery(*this);
}

std::optional<FrameEnds> FrameEnds::of_datagram(ByteView frame) {
  if (frame.size() < eth::size + ipv4::size) return std::nullopt;
  const ByteView packet = frame.subspan(eth::size);
  FrameEnds ends{{mac_at(frame, eth::src.offset)}, {mac_at(frame, eth::dst.offset)}};
  if (eth::type.get(frame) == ether_type::ipv4 && ipv4::protocol.get(packet) == udp_protocol) {
    ends.source.ip = IpAddress::from(ipv4::src.view(packet));
    ends.destination.ip = IpAddress::from(ipv4::dst.view(packet));
    return ends;
  }
  if (eth::type.get(frame) != ether_type::ipv6 || packet.size() < six::size ||
      six::next.get(packet) != udp_protocol)
    return std::nullopt;
  ends.source.ip = ipv6_at(packet, six::source_at);
  ends.destination.ip = ipv6_at(packet, six::destination_at);
  return ends;
}

}  // namespace fabscope
