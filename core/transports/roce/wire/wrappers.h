#pragma once

// The tags and tunnels that the dissector steps over, and of which it shows no field.

#include <array>
#include <cstdint>

namespace fabscope::roce::wrapper {

/// A tag of one size, which ends in the next EtherType.
struct Tag {
  std::uint16_t type;
  std::uint8_t size;
};
inline constexpr auto tags = std::to_array<Tag>({{0x8926, 6},    // Cisco's VN-Tag
                                                 {0x8909, 8},    // Cisco's metadata
                                                 {0x893f, 8},    // The E-tag of 802.1BR
                                                 {0xf1c1, 6},    // The R-tag of 802.1CB
                                                 {0x892f, 6}});  // HSR

// EtherTypes.
inline constexpr std::uint16_t longest_length = 1500;  ///< Up to here it is 802.3's length.
inline constexpr std::uint16_t old_service_vlan = 0x9100;
inline constexpr std::uint16_t arista = 0xd28b;
inline constexpr std::uint16_t backbone = 0x88e7;
inline constexpr std::uint16_t trill = 0x22f3;
inline constexpr std::uint16_t mpls = 0x8847;
inline constexpr std::uint16_t mpls_multicast = 0x8848;
inline constexpr std::uint16_t pppoe = 0x8864;
inline constexpr std::uint16_t nsh = 0x894f;
inline constexpr std::uint16_t macsec = 0x88e5;
/// In GRE, from the mirror of NVIDIA's switches.
inline constexpr std::uint16_t spectrum_mirror = 0x8949;
inline constexpr std::size_t spectrum_mirror_size = 22;

/// The EtherTypes for the numbers by which VXLAN-GPE and NSH name what follows.
inline constexpr std::array<std::uint16_t, 6> next_protocols{0, 0x0800, 0x86dd, 0x6558, nsh, mpls};

/// An IP protocol or UDP port whose header has one size, and the EtherType of what follows that.
struct Tunnel {
  std::uint16_t number;
  std::uint8_t size;
  std::uint16_t inner;  ///< 0 for IP of either version.
};
inline constexpr auto ip_tunnels = std::to_array<Tunnel>({{4, 0, 0x0800},      // IPv4 in IP
                                                          {41, 0, 0x86dd},     // IPv6 in IP
                                                          {97, 2, 0x6558},     // EtherIP
                                                          {137, 0, mpls},      // MPLS in IP
                                                          {143, 0, 0x6558}});  // Ethernet in SRv6
inline constexpr auto udp_tunnels = std::to_array<Tunnel>({{6635, 0, mpls},    // MPLS in UDP
                                                           {4341, 8, 0}});     // LISP

// UDP ports.
inline constexpr std::uint16_t vxlan_gpe_port = 4790;
inline constexpr std::uint16_t geneve_port = 6081;
inline constexpr std::uint16_t gre_port = 4754;
inline constexpr std::uint16_t gtp_port = 2152;
inline constexpr std::uint16_t tzsp_port = 37008;

/// Hop-by-hop options, routing and destination options.
inline constexpr std::array<std::uint8_t, 3> ipv6_extensions{0, 43, 60};

}  // namespace fabscope::roce::wrapper
