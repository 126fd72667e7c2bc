#include "core/transports/usnic/wire/packet.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/base/bytes.h"

namespace fabscope::usnic {
namespace {

constexpr BitField payload_length{"payload.len"};
constexpr BitField ip_status{"ip.checksum.status", 0, 0, Format::text};
constexpr BitField udp_status{"udp.checksum.status", 0, 0, Format::text};
constexpr std::array derived_fields{payload_length, ip_status, udp_status};
constexpr auto frame_headers =
    std::to_array<Header>({eth::fields, ipv4::fields, udp::fields, derived_fields});

ByteView ip_header(ByteView bytes) { return bytes.subspan(frame::ip_offset, ipv4::size); }

ByteView payload_of(ByteView bytes) {
  const std::size_t end = eth::size + frame::ip_length.get(bytes);
  return bytes.subspan(header_size, std::clamp(end, header_size, bytes.size()) - header_size);
}

std::uint16_t udp_checksum(ByteView bytes) {
  const ByteView datagram = bytes.subspan(frame::udp_offset, udp::size + payload_of(bytes).size());
  const ByteView ip = ip_header(bytes);
  return internet_checksum(datagram,
                           ipv4::src.get(ip) + ipv4::dst.get(ip) + udp_protocol + datagram.size());
}

Station station(ByteView bytes, const BitField& mac, const BitField& ip, const BitField& port) {
  Station found{.address = {ip.get32(ip_header(bytes)), static_cast<std::uint16_t>(port.get(
                                                            bytes.subspan(frame::udp_offset)))}};
  std::ranges::copy(mac.view(bytes), found.mac.begin());
  return found;
}

std::string_view decode_frame(ByteView bytes, Fields& fields) {
  decode_header(eth::fields, bytes, 0, fields);
  if (bytes.size() >= eth::size && eth::type.get(bytes) == ether_type::ipv4)
    decode_header(ipv4::fields, bytes, frame::ip_offset, fields);
  const Frame parts = Frame::of(bytes);
  if (!parts.is_udp) return "this is not a frame of UDP over IPv4 without options";
  decode_header(udp::fields, bytes, frame::udp_offset, fields);
  fields.push_back({payload_length.name,
                    Format::decimal,
                    parts.payload.size(),
                    {},
                    header_size,
                    parts.payload.size()});
  // In host memory both are still 0.
  const auto add_status = [&](const BitField& spec, std::uint64_t stored, bool ok) {
    const std::string_view verdict = ok ? "good" : "bad";
    fields.push_back({spec.name, Format::text, 0, std::string(stored == 0 ? "absent" : verdict)});
  };
  add_status(ip_status, parts.ip_checksum_ok ? 1 : ipv4::checksum.get(ip_header(bytes)),
             parts.ip_checksum_ok);
  add_status(udp_status, udp::checksum.get(bytes.subspan(frame::udp_offset)),
             parts.udp_checksum_ok);
  return parts.lengths_agree ? "" : "the lengths of the frame, of IP and of UDP disagree";
}

std::optional<Bytes> reencode_frame(ByteView bytes) {
  const Frame parts = Frame::of(bytes);
  if (!parts.is_udp) return std::nullopt;
  Bytes again(header_size + parts.payload.size());
  copy_bytes(parts.payload, copy_bytes(make_header(parts.source, parts.destination), again));
  set_payload_size(again, parts.payload.size());
  finish_frame(again);
  return again;
}

/// The EtherType with the first byte of IPv4, and the protocol of UDP.
std::vector<Bytes> frame_tokens() { return {{0x08, 0x00, 0x45}, {udp_protocol}}; }

}  // namespace

std::optional<SocketAddress> SocketAddress::parse(std::string_view text) {
  constexpr std::string_view scheme = "fi_sockaddr_in://";
  if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  SocketAddress address;
  const auto take = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return error == std::errc();
  };
  for (const char separator : std::string_view("...:")) {
    std::uint8_t byte = 0;
    if (!take(byte) || !text.starts_with(separator)) return std::nullopt;
    text.remove_prefix(1);
    address.ip = address.ip << 8U | byte;
  }
  if (!take(address.port) || !text.empty()) return std::nullopt;
  return address;
}

std::string SocketAddress::text() const {
  std::array<std::uint8_t, 4> bytes{};
  write_big_endian(bytes, ip);
  return fmt::format("{}:{}", format_ip(bytes), port);
}

void SocketAddress::copy_to(MutableBytes into) const {
  constexpr std::uint8_t af_inet = 2;
  std::array<std::uint8_t, size> bytes{af_inet};
  write_big_endian(MutableBytes(bytes).subspan(2, 2), port);
  write_big_endian(MutableBytes(bytes).subspan(4, 4), ip);
  std::copy_n(bytes.begin(), std::min(size, into.size()), into.begin());
}

FrameHeader make_header(const Station& source, const Station& destination) {
  constexpr std::uint8_t time_to_live = 8;
  FrameHeader header{};
  eth::dst.set_bytes(header, destination.mac);
  eth::src.set_bytes(header, source.mac);
  eth::type.set(header, ether_type::ipv4);
  const MutableBytes ip = MutableBytes(header).subspan(frame::ip_offset);
  ipv4::version.set(ip, 4);
  ipv4::header_words.set(ip, ipv4::size / 4);
  ipv4::dont_fragment.set(ip, 1);
  ipv4::ttl.set(ip, time_to_live);
  ipv4::protocol.set(ip, udp_protocol);
  ipv4::src.set(ip, source.address.ip);
  ipv4::dst.set(ip, destination.address.ip);
  frame::source_port.set(header, source.address.port);
  udp::dst_port.set(ip.subspan(ipv4::size), destination.address.port);
  return header;
}

void set_payload_size(MutableBytes header, std::size_t size) {
  frame::ip_length.set(header, size + frame::ip_overhead);
  frame::udp_length.set(header, size + udp::size);
}

void finish_frame(Bytes& bytes) {
  const MutableBytes ip = MutableBytes(bytes).subspan(frame::ip_offset);
  ipv4::checksum.set(ip, internet_checksum(ip_header(bytes)));
  // In UDP, 0 says that there is no checksum.
  const std::uint16_t sum = udp_checksum(bytes);
  udp::checksum.set(ip.subspan(ipv4::size), sum == 0 ? UINT16_MAX : sum);
  bytes.resize(std::max(bytes.size(), shortest_frame));
}

Frame Frame::of(ByteView bytes) {
  if (bytes.size() < header_size || eth::type.get(bytes) != ether_type::ipv4) return {};
  const ByteView ip = ip_header(bytes);
  if (ipv4::version.get(ip) != 4 || ipv4::header_words.get(ip) != ipv4::size / 4 ||
      ipv4::protocol.get(ip) != udp_protocol)
    return {};
  const ByteView payload = payload_of(bytes);
  return {.is_udp = true,
          .source = station(bytes, eth::src, ipv4::src, udp::src_port),
          .destination = station(bytes, eth::dst, ipv4::dst, udp::dst_port),
          .payload = payload,
          .lengths_agree = frame::ip_length.get(bytes) == payload.size() + frame::ip_overhead &&
                           frame::udp_length.get(bytes) == payload.size() + udp::size &&
                           bytes.size() <= std::max(shortest_frame, header_size + payload.size()),
          .ip_checksum_ok = internet_checksum(ip) == 0,
          .udp_checksum_ok =
              udp::checksum.get(bytes.subspan(frame::udp_offset)) == 0 || udp_checksum(bytes) == 0};
}

Layout frame_layout() {
  return {frame::layout,
          "A usNIC frame: Ethernet, IPv4 and UDP",
          decode_frame,
          frame_headers,
          "udp.srcport udp.dstport payload.len",
          true,
          "",
          reencode_frame,
          frame_tokens};
}

}  // namespace fabscope::usnic
