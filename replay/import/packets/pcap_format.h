#pragma once

// The numbers of pcap and pcapng that both the reader and the writer need.

#include <algorithm>

#include "core/transports/roce/wire/packet.h"
#include "replay/io/magic_numbers.h"

namespace fabscope::pcap {

inline constexpr std::uint32_t byte_order_magic = 0x1a2b3c4d;

namespace block {
inline constexpr std::uint32_t interface = 1;
inline constexpr std::uint32_t old_packet = 2;
inline constexpr std::uint32_t simple_packet = 3;
inline constexpr std::uint32_t statistics = 5;
inline constexpr std::uint32_t packet = 6;
}  // namespace block

/// Each kind of block numbers its own.
namespace option {
inline constexpr std::uint16_t comment = 1;
inline constexpr std::uint16_t application = 4;
inline constexpr std::uint16_t interface_name = 2;
inline constexpr std::uint16_t resolution = 9;
inline constexpr std::uint16_t time_offset = 14;
inline constexpr std::uint16_t stop_time = 3;
inline constexpr std::uint16_t dropped_before = 4;
inline constexpr std::uint16_t dropped_by_interface = 5;
inline constexpr std::uint16_t dropped_by_system = 7;
}  // namespace option

struct LinkType {
  std::uint32_t number;
  roce::Framing framing;
};

/// The first of each framing is the one to write.
inline constexpr auto link_types = std::to_array<LinkType>({{1, roce::Framing::ethernet},
                                                            {101, roce::Framing::ip},
                                                            {12, roce::Framing::ip},
                                                            {228, roce::Framing::ip},
                                                            {229, roce::Framing::ip},
                                                            {113, roce::Framing::cooked},
                                                            {276, roce::Framing::cooked_v2},
                                                            {0, roce::Framing::loopback},
                                                            {108, roce::Framing::loopback},
                                                            {239, roce::Framing::nflog},
                                                            {197, roce::Framing::erf},
                                                            {247, roce::Framing::infiniband}});

[[nodiscard]] inline std::optional<roce::Framing> framing_of(std::uint32_t link_type) {
  const auto* link = std::ranges::find(link_types, link_type, &LinkType::number);
  return link == link_types.end() ? std::nullopt : std::optional(link->framing);
}

}  // namespace fabscope::pcap
