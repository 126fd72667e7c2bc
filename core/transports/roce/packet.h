#pragma once

#include "core/transports/roce/headers.h"
#include "core/transports/roce/units.h"

namespace fabscope::roce {

/// The header that a packet's bytes start with.
enum class Framing : std::uint8_t { ethernet, ip, infiniband, erf, cooked, cooked_v2, transport };

/// The layout that events with such bytes name, in the order of Framing.
inline constexpr std::array<std::string_view, 7> framing_layouts{
    "roce-ethernet", "roce-ip", "roce-infiniband", "roce-erf", "roce-sll", "roce-sll2", "roce-bth"};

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
  struct Part {
    Header header;
    std::size_t offset = 0;
  };

  Form form = Form::foreign;
  std::string_view problem = "this is not a RoCE or InfiniBand packet";
  bool cut = false;  ///< The bytes end before the packet does.
  std::array<Part, 14> parts;
  std::size_t part_count = 0;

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
  Crc icrc = Crc::unchecked;
  Crc vcrc = Crc::unchecked;
  std::uint32_t computed_icrc = 0;

  [[nodiscard]] bool ack_requested() const { return bth::ack_request.get(bth) != 0; }
  /// A READ response in the middle has no AETH, and counts as a plain acknowledgement.
  [[nodiscard]] std::uint32_t syndrome() const {
    return aeth.empty() ? aeth::ack : aeth::syndrome.get32(aeth) & 0x7fU;
  }
  /// The management datagram that it carries, or nothing.
  [[nodiscard]] ByteView mad() const;
};

/// Takes any bytes.
[[nodiscard]] Packet dissect(Framing framing, ByteView bytes);

/// The layouts for each framing, and `roce`, which guesses it.
[[nodiscard]] std::vector<Layout> packet_layouts();

}  // namespace fabscope::roce
