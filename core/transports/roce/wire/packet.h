#pragma once

#include "core/transports/roce/wire/checksums.h"
#include "core/transports/roce/wire/headers.h"
#include "core/transports/roce/wire/units.h"

namespace fabscope::roce {

/// The header that a packet's bytes start with.
enum class Framing : std::uint8_t {
  ethernet,
  ip,
  infiniband,
  erf,
  cooked,
  cooked_v2,
  transport,
  loopback,
  nflog
};

/// The layout that events with such bytes name, in the order of Framing.
inline constexpr std::array<std::string_view, 9> framing_layouts{
    "roce-ethernet", "roce-ip",  "roce-infiniband", "roce-erf",  "roce-sll",
    "roce-sll2",     "roce-bth", "roce-null",       "roce-nflog"};

[[nodiscard]] std::optional<Framing> framing_of(std::string_view layout);

/// For bytes that a person pasted, which may start at any header.
[[nodiscard]] Framing guess_framing(ByteView bytes);

enum class Crc : std::uint8_t { unchecked, good, bad };

/// A packet taken apart. It borrows the bytes.
struct Packet {
  enum class Form : std::uint8_t {
    foreign,    ///< Some other traffic.
    pause,      ///< An Ethernet flow-control frame.
    headless,   ///< RoCE, but the bytes end within its headers.
    malformed,  ///< Its lengths contradict each other.
    sound,      ///< All its headers are there; the payload may still be `cut`.
  };

  Form form = Form::foreign;
  bool cut = false;  ///< The bytes end before the packet does.
  /// A mirror's tunnel or a capture card may have cut it, without a word in the file.
  bool may_be_clipped = false;
  bool has_ipv6_extension = false;
  std::string_view problem = "this is not a RoCE or InfiniBand packet";

  // Of the innermost packet, where there are tunnels. Other traffic has them too.
  ByteView ethernet;
  ByteView udp;
  ByteView pause;  ///< From its opcode on.
  std::optional<Network> network;
  std::size_t network_offset = 0;
  std::optional<std::uint16_t> ip_id;
  std::optional<std::uint8_t> ecn;

  Address source;
  Address destination;
  std::uint8_t opcode = 0;
  OpcodeInfo info;
  Qpn dest_qp{};
  Psn psn;
  ByteView bth;
  ByteView reth;  ///< Or the AtomicETH, which starts alike.
  ByteView aeth;
  ByteView atomic_ack;  ///< The original value.
  ByteView payload;     ///< As much as there is.
  std::size_t payload_size = 0;
  std::size_t payload_offset = 0;
  std::size_t icrc_offset = 0;
  /// Where the IP header, the UDP header or the LRH says that the ICRC ends. Only in a malformed
  /// packet do they differ.
  std::array<std::size_t, 2> stated_ends{};
  std::optional<std::size_t> lrh_offset;

  // `outline` leaves these out.
  Crc icrc = Crc::unchecked;
  Crc vcrc = Crc::unchecked;
  bool icrc_skips_pad = false;  ///< It is bad, but would be good without the pad.
  std::uint32_t computed_icrc = 0;
  /// The ICRC's sum as far as the payload. It takes in the IP id but nothing that a switch changes,
  /// and so tells a copy of a packet from most resends.
  std::uint32_t header_crc = 0;
  std::uint32_t payload_crc = 0;  ///< The same, continued over the payload.

  /// Whether nothing in it can be relied on.
  [[nodiscard]] bool is_damaged() const { return icrc == Crc::bad && !icrc_skips_pad; }
  /// Whether it belongs to a connection, with a PSN that counts.
  [[nodiscard]] bool is_connected() const {
    const Service service = service_of(opcode);
    return !bth.empty() &&
           (service == Service::rc || service == Service::uc || service == Service::xrc);
  }
  [[nodiscard]] bool ack_requested() const { return bth::ack_request.get(bth) != 0; }
  /// A READ response in the middle has no AETH, and counts as a plain acknowledgement.
  [[nodiscard]] std::uint32_t syndrome() const {
    return aeth.empty() ? aeth::ack : aeth::syndrome.get32(aeth) & 0x7fU;
  }
  [[nodiscard]] bool has_reserved_syndrome() const {
    return syndrome() >= aeth::reserved && syndrome() < aeth::sequence_nak;
  }
  /// Of a response: the responder has all before this PSN.
  [[nodiscard]] Psn acknowledged_end() const { return syndrome() <= aeth::ack ? psn + 1 : psn; }
  /// The management datagram that it carries, or nothing.
  [[nodiscard]] ByteView mad() const;
};

/// Where each of a packet's headers lies.
struct HeaderPlace {
  Header header;
  std::size_t offset = 0;
};

/// Takes any bytes, and checks no CRC.
[[nodiscard]] Packet outline(Framing framing, ByteView bytes,
                             std::vector<HeaderPlace>* places = nullptr);
/// Checks the CRCs of the packet that `bytes` were outlined as.
void verify(Packet& packet, ByteView bytes);
/// Does both.
[[nodiscard]] Packet dissect(Framing framing, ByteView bytes);

/// The layouts for each framing, and `roce`, which guesses it.
[[nodiscard]] std::vector<Layout> packet_layouts();

}  // namespace fabscope::roce
