#pragma once

// The Ethernet frame of a datagram, and the addresses in it.

#include "core/trace/ethernet.h"
#include "core/transports/usnic/wire/constants.h"

namespace fabscope::usnic {

struct SocketAddress {
  static constexpr std::size_t size = 16;

  std::uint32_t ip = 0;
  std::uint16_t port = 0;

  /// From "192.0.2.1:5000", with or without libfabric's "fi_sockaddr_in://" in front.
  [[nodiscard]] static std::optional<SocketAddress> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  /// Copies as much of a little-endian Linux `sockaddr_in` as fits.
  void copy_to(MutableBytes into) const;
  bool operator==(const SocketAddress&) const = default;
};

/// One end of a datagram.
struct Station {
  MacAddress mac{};
  SocketAddress address;

  bool operator==(const Station&) const = default;
};

/// The fields of the IPv4 and UDP headers, placed within the frame.
namespace frame {
inline constexpr std::string_view layout = "usnic";
inline constexpr std::size_t ip_offset = eth::size;
inline constexpr std::size_t udp_offset = ip_offset + ipv4::size;
inline constexpr std::size_t ip_overhead = ipv4::size + udp::size;

[[nodiscard]] constexpr BitField at(std::size_t offset, BitField field) {
  field.offset += offset;
  return field;
}
inline constexpr BitField ip_length = at(ip_offset, ipv4::length);
inline constexpr BitField udp_length = at(udp_offset, udp::length);
inline constexpr BitField source_port = at(udp_offset, udp::src_port);
}  // namespace frame

using FrameHeader = std::array<std::uint8_t, header_size>;

/// The template of an address vector's entry: no lengths and no checksums yet.
[[nodiscard]] FrameHeader make_header(const Station& source, const Station& destination);
void set_payload_size(MutableBytes header, std::size_t size);
/// What the sending NIC does: it fills in both checksums, and pads.
void finish_frame(Bytes& bytes);

/// A frame taken apart. It borrows the bytes.
struct Frame {
  /// Takes any bytes.
  static Frame of(ByteView bytes);

  bool is_udp = false;  ///< Over IPv4 without options. Only then is the rest set.
  Station source;
  Station destination;
  ByteView payload;            ///< As far as the IP length says and the bytes go.
  bool lengths_agree = false;  ///< Those of IP, UDP and the frame.
  bool ip_checksum_ok = false;
  bool udp_checksum_ok = false;  ///< Also when the sender gave none.
};

[[nodiscard]] Layout frame_layout();

}  // namespace fabscope::usnic
