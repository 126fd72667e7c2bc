#pragma once

#include <cstdint>
#include <string_view>

namespace fabscope::roce {

enum class Service : std::uint8_t { rc, uc, rd, ud, cnp, xrc, reserved, vendor };

enum class Verb : std::uint8_t {
  unknown,
  send,
  write,
  read,
  atomic,
  flush,
  read_response,
  acknowledge,
  atomic_acknowledge,
  congestion
};

enum class Position : std::uint8_t { only, first, middle, last };

/// The headers that can follow the BTH, in their order on the wire.
enum class Extension : std::uint8_t {
  rdeth,
  deth,
  xrceth,
  feth,
  reth,
  atomic_eth,
  aeth,
  atomic_ack_eth,
  immdt,
  ieth
};

struct OpcodeInfo {
  Verb verb = Verb::unknown;
  Position position = Position::only;
  std::uint32_t extensions = 0;  ///< A bit for each Extension.

  [[nodiscard]] constexpr bool has(Extension extension) const {
    return (extensions >> static_cast<unsigned>(extension) & 1U) != 0;
  }
  [[nodiscard]] constexpr bool is_request() const {
    return verb >= Verb::send && verb <= Verb::flush;
  }
  [[nodiscard]] constexpr bool is_response() const {
    return verb >= Verb::read_response && verb <= Verb::atomic_acknowledge;
  }
  [[nodiscard]] constexpr bool starts_message() const {
    return position == Position::only || position == Position::first;
  }
  [[nodiscard]] constexpr bool ends_message() const {
    return position == Position::only || position == Position::last;
  }
};

namespace opcode {
inline constexpr std::uint8_t send_first = 0x00;
inline constexpr std::uint8_t send_middle = 0x01;
inline constexpr std::uint8_t send_last = 0x02;
inline constexpr std::uint8_t send_only = 0x04;
inline constexpr std::uint8_t acknowledge = 0x11;
inline constexpr std::uint8_t ud_send_only = 0x64;
}  // namespace opcode

[[nodiscard]] constexpr Service service_of(std::uint8_t opcode) {
  return static_cast<Service>(opcode >> 5U);
}

[[nodiscard]] const OpcodeInfo& opcode_info(std::uint8_t opcode);

/// "send_only", "uc_write_first"; nothing for a reserved opcode.
[[nodiscard]] std::string_view opcode_name(std::uint64_t opcode);

}  // namespace fabscope::roce
