#pragma once

// How the files that Fabscope reads begin.

#include "core/base/bytes.h"

namespace fabscope {

inline constexpr std::uint32_t capture_application_id = 0x46414243;  // "FABC", in SQLite's header

namespace pcap {
inline constexpr std::uint32_t microsecond_magic = 0xa1b2c3d4;
inline constexpr std::uint32_t nanosecond_magic = 0xa1b23c4d;
namespace block {
inline constexpr std::uint32_t section = 0x0a0d0d0a;
}
}  // namespace pcap

[[nodiscard]] constexpr bool is_pcap_magic(std::uint64_t magic) {
  return magic == pcap::microsecond_magic || magic == pcap::nanosecond_magic;
}

/// Whether it starts as pcap or pcapng does.
[[nodiscard]] inline bool is_packet_file(ByteView head) {
  if (head.size() < 4) return false;
  const std::uint64_t magic = read_big_endian(head.first(4));
  return magic == pcap::block::section || is_pcap_magic(magic) ||
         is_pcap_magic(read_little_endian(head.first(4)));
}

}  // namespace fabscope
