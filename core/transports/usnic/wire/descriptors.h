#pragma once

// What software and the NIC write into the three rings. All of it is little-endian.

#include "core/trace/layout.h"

namespace fabscope::usnic {

inline constexpr std::size_t descriptor_size = 16;
inline constexpr std::size_t max_descriptor_length = 0x3fff;

using Descriptor = std::array<std::uint8_t, descriptor_size>;

[[nodiscard]] constexpr BitField bits(std::string_view name, std::size_t offset, std::size_t size,
                                      BitField::Bits range, BitField::Label label = nullptr) {
  return little_endian({name, offset, size, Format::decimal, range, label});
}

namespace wq {
inline constexpr std::string_view layout = "usnic-wq";
inline constexpr std::uint64_t default_mss = 7;
inline constexpr BitField address = little_endian({"wq.address", 0, 8, Format::address});
inline constexpr BitField length = bits("wq.length", 8, 2, {13, 0});
inline constexpr BitField mss = bits("wq.mss", 10, 2, {15, 2});
inline constexpr BitField eop = bits("wq.eop", 12, 2, {12, 12});
inline constexpr BitField cq_entry = bits("wq.cq_entry", 12, 2, {13, 13});
inline constexpr std::array fields{address,
                                   length,
                                   bits("wq.loopback", 10, 2, {1, 1}),
                                   mss,
                                   bits("wq.header_length", 12, 2, {9, 0}),
                                   bits("wq.offload", 12, 2, {11, 10}),
                                   eop,
                                   cq_entry,
                                   bits("wq.fcoe", 12, 2, {14, 14}),
                                   bits("wq.insert_vlan", 12, 2, {15, 15}),
                                   bits("wq.vlan", 14, 2, {15, 0})};
}  // namespace wq

namespace rq {
inline constexpr std::string_view layout = "usnic-rq";
inline constexpr std::uint64_t only_sop = 0;
inline constexpr std::uint64_t not_sop = 1;
inline constexpr auto types =
    std::to_array<NamedValue>({{only_sop, "only_sop"}, {not_sop, "not_sop"}});
inline constexpr BitField address = little_endian({"rq.address", 0, 8, Format::address});
inline constexpr BitField length = bits("rq.length", 8, 2, {13, 0});
inline constexpr BitField type = bits("rq.type", 8, 2, {15, 14}, label_from<types>);
inline constexpr std::array fields{address, length, type};
}  // namespace rq

namespace cq {
inline constexpr std::string_view layout = "usnic-cq";
inline constexpr std::uint64_t send_type = 0;
inline constexpr std::uint64_t receive_type = 7;
inline constexpr std::uint64_t good_frame = 0xab;
inline constexpr auto types =
    std::to_array<NamedValue>({{send_type, "send"}, {receive_type, "receive"}});
inline constexpr BitField index = bits("cq.index", 0, 2, {11, 0});
inline constexpr BitField queue = bits("cq.queue", 2, 2, {9, 0});
inline constexpr BitField type = bits("cq.type", 15, 1, {6, 0}, label_from<types>);
inline constexpr BitField color = bits("cq.color", 15, 1, {7, 7});
inline constexpr std::array fields{type, index, queue, color};

inline constexpr BitField eop = bits("cq.eop", 0, 2, {14, 14});
inline constexpr BitField sop = bits("cq.sop", 0, 2, {15, 15});
inline constexpr BitField bytes_written = bits("cq.bytes_written", 8, 2, {13, 0});
inline constexpr BitField truncated = bits("cq.truncated", 8, 2, {14, 14});
inline constexpr BitField flags{"cq.flags", 14, 1, Format::hex};
inline constexpr BitField udp_checksum_ok = bits("cq.udp_checksum_ok", 14, 1, {0, 0});
inline constexpr BitField ip_checksum_ok = bits("cq.ip_checksum_ok", 14, 1, {3, 3});
inline constexpr BitField fcs_ok = bits("cq.fcs_ok", 14, 1, {7, 7});
inline constexpr std::array receive_fields{bits("cq.ingress_port", 0, 2, {12, 12}),
                                           bits("cq.fcoe", 0, 2, {13, 13}),
                                           eop,
                                           sop,
                                           bits("cq.rss_type", 2, 2, {13, 10}),
                                           bits("cq.checksum_not_calculated", 2, 2, {14, 14}),
                                           bits("cq.rss_hash", 4, 4, {31, 0}),
                                           bytes_written,
                                           truncated,
                                           bits("cq.vlan_stripped", 8, 2, {15, 15}),
                                           bits("cq.vlan", 10, 2, {15, 0}),
                                           bits("cq.checksum", 12, 2, {15, 0}),
                                           flags,
                                           udp_checksum_ok,
                                           bits("cq.udp", 14, 1, {1, 1}),
                                           bits("cq.tcp", 14, 1, {2, 2}),
                                           ip_checksum_ok,
                                           bits("cq.ipv6", 14, 1, {4, 4}),
                                           bits("cq.ipv4", 14, 1, {5, 5}),
                                           bits("cq.fragment", 14, 1, {6, 6}),
                                           fcs_ok};
}  // namespace cq

/// The write to `posted_index`: 4 bytes, or 8 that also tell the NIC what to prefetch.
namespace doorbell {
inline constexpr std::string_view layout = "usnic-doorbell";
inline constexpr std::size_t line_size = 32;
inline constexpr BitField index = bits("doorbell.index", 0, 4, {11, 0});
inline constexpr BitField lines = bits("doorbell.lines", 0, 8, {20, 16});
inline constexpr BitField first_line =
    little_endian({"doorbell.first_line", 0, 8, Format::hex, {63, 21}});
inline constexpr std::array fields{index, lines, first_line};
}  // namespace doorbell

[[nodiscard]] std::vector<Layout> descriptor_layouts();

}  // namespace fabscope::usnic
