#pragma once

#include <algorithm>
#include <string>

#include "core/base/bytes.h"
#include "core/trace/ethernet.h"

namespace fabscope::roce {

enum class Qpn : std::uint32_t {};

/// Names registered memory.
enum class Key : std::uint32_t {};

/// The rights of a registration, as the verbs interface numbers them.
namespace access {
inline constexpr std::uint32_t local_write = 1;
inline constexpr std::uint32_t remote_write = 2;
inline constexpr std::uint32_t remote_read = 4;
inline constexpr std::uint32_t remote_atomic = 8;
inline constexpr std::uint32_t all = local_write | remote_write | remote_read | remote_atomic;
inline constexpr std::string_view words = "local_write remote_write remote_read remote_atomic";
}  // namespace access

/// The responder's memory that a WRITE, READ or atomic names.
struct Target {
  std::uint64_t address = 0;
  Key key{};
  std::uint32_t length = 0;
};

inline constexpr std::uint32_t atomic_size = 8;

struct AtomicOperands {
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;

  [[nodiscard]] std::uint32_t checksum() const;
};

/// A packet or message sequence number: 24 bits that wrap.
class Psn {
 public:
  static constexpr std::uint32_t modulus = 1U << 24U;

  constexpr Psn() = default;
  constexpr explicit Psn(std::uint64_t value)
      : value_(static_cast<std::uint32_t>(value % modulus)) {}

  [[nodiscard]] constexpr std::uint32_t value() const { return value_; }
  constexpr Psn operator+(std::int64_t step) const {
    return Psn(value_ + static_cast<std::uint64_t>(step));
  }
  /// Above 0 if this one is ahead, below 0 if it is behind.
  constexpr std::int32_t operator-(Psn other) const {
    return static_cast<std::int32_t>((value_ - other.value_) << 8U) >> 8U;
  }
  constexpr bool operator==(const Psn&) const = default;
  [[nodiscard]] constexpr bool is_within(Psn first, Psn end) const {
    return *this - first >= 0 && *this - end < 0;
  }

 private:
  std::uint32_t value_ = 0;
};

using fabscope::MacAddress;

/// An IPv6 address or GID; an IPv4 address mapped into one; or a LID behind a prefix of our own.
struct Address {
  static constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0,    0,
                                                            0, 0, 0, 0, 0xff, 0xff};
  /// From the block that IPv6 sets aside for discarding, so that no real packet has it.
  static constexpr std::array<std::uint8_t, 14> lid_prefix{0x01};

  std::array<std::uint8_t, 16> bytes{};

  /// From 2, 4 or 16 bytes.
  static Address from(ByteView raw_address) {
    Address address;
    if (raw_address.size() == 4) copy_bytes(ipv4_prefix, address.bytes);
    if (raw_address.size() == 2) copy_bytes(lid_prefix, address.bytes);
    std::ranges::copy_backward(raw_address, address.bytes.end());
    return address;
  }
  /// The link-local address that the EUI-64 rule makes of a MAC address.
  static Address link_local(const MacAddress& mac);

  [[nodiscard]] bool is_ipv4() const;
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Address&) const = default;
};

/// The completion statuses of the verbs interface.
enum class Status : std::uint8_t {
  success = 0,
  local_length = 1,
  local_protection = 4,
  flushed = 5,
  remote_invalid_request = 9,
  remote_access = 10,
  remote_operation = 11,
  retry_exceeded = 12,
  rnr_retry_exceeded = 13,
};

inline constexpr std::uint32_t unlimited_rnr_retry = 7;
inline constexpr std::array<std::uint32_t, 5> mtu_sizes{256, 512, 1024, 2048, 4096};

/// 0 for a code that names no size.
[[nodiscard]] constexpr std::uint32_t mtu_from_code(std::uint64_t code) {
  return code - 1 < mtu_sizes.size() ? mtu_sizes[code - 1] : 0;
}

[[nodiscard]] constexpr std::uint32_t packets_for(std::uint64_t size, std::uint32_t mtu) {
  return static_cast<std::uint32_t>(std::max<std::uint64_t>(1, (size + mtu - 1) / mtu));
}

/// Code 0 means that the timer never fires, and gives 0.
[[nodiscard]] constexpr Time ack_timeout(std::uint32_t code) {
  return Time(code == 0 ? 0 : std::int64_t{4096} << (code & 0x1fU));
}

[[nodiscard]] constexpr Time rnr_delay(std::uint32_t code) {
  constexpr std::array<std::int64_t, 32> microseconds{
      655'360, 10,     20,     30,     40,     60,      80,      120,     160,     240,    320,
      480,     640,    960,    1'280,  1'920,  2'560,   3'840,   5'120,   7'680,   10'240, 15'360,
      20'480,  30'720, 40'960, 61'440, 81'920, 122'880, 163'840, 245'760, 327'680, 491'520};
  return std::chrono::microseconds(microseconds[code & 0x1fU]);
}

}  // namespace fabscope::roce
