#include "core/transports/roce/wire/packet.h"

#include <bit>

#include "core/transports/roce/wire/management.h"
#include "core/transports/roce/wire/wrappers.h"

namespace fabscope::roce {
namespace {

/// Walks the headers from the outside in. Each step returns early where the bytes are not RoCE.
class Dissector {
 public:
  Dissector(ByteView bytes, Packet& packet, std::vector<HeaderPlace>* places)
      : bytes_(bytes), packet_(packet), places_(places) {}

  void start(Framing framing) {
    constexpr std::size_t cooked_size = 16;
    constexpr std::size_t cooked_v2_size = 20;
    switch (framing) {
      case Framing::ethernet: ethernet(); break;
      case Framing::ip: network(0); break;
      case Framing::infiniband: infiniband(); break;
      case Framing::erf: erf(); break;
      case Framing::cooked: cooked(cooked_size, cooked_size - 2); break;
      case Framing::cooked_v2: cooked(cooked_v2_size, 0); break;
      case Framing::transport: transport(bytes_.size()); break;
      case Framing::loopback: behind(4, 0); break;
      case Framing::nflog: nflog(); break;
    }
  }

 private:
  /// Empty if the bytes end within it.
  ByteView take(std::size_t size, Header header = {}) {
    if (places_ != nullptr && !header.empty()) places_->push_back({header, at_});
    if (size > bytes_.size() - at_) return {};
    at_ += size;
    return bytes_.subspan(at_ - size, size);
  }

  /// The number at that distance from here, or 0 if the bytes end before it.
  [[nodiscard]] std::uint64_t peek(std::size_t offset, std::size_t size = 1) const {
    return offset + size > bytes_.size() - at_
               ? 0
               : read_big_endian(bytes_.subspan(at_ + offset, size));
  }

  /// Steps over a header to what has that EtherType, or with 0 to an IP header.
  void behind(std::size_t size, std::uint64_t type) {
    if (take(size).size() != size) return;
    if (type == 0)
      network(0);
    else
      follow_ether_type(type);
  }

  /// Steps over a header that ends in an EtherType.
  void behind_tag(std::size_t size) {
    if (const std::uint64_t type = peek(size - 2, 2); type != 0) behind(size, type);
  }

  void conclude(Packet::Form form, std::string_view problem) {
    packet_.form = form;
    packet_.problem = problem;
  }

  void erf() {
    constexpr std::size_t header_size = 16;
    constexpr std::size_t extension_size = 8;
    constexpr unsigned more_follows = 0x80;
    // Plain, and with the three kinds of colour.
    constexpr std::array ethernet_types{2U, 11U, 16U, 20U};
    constexpr std::array ip_types{22U, 23U};
    constexpr unsigned infiniband_type = 21;
    const ByteView header = take(header_size);
    if (header.empty()) return;
    for (unsigned flags = header[8]; (flags & more_follows) != 0;) {
      const ByteView extension = take(extension_size);
      if (extension.empty()) return;
      flags = extension[0];
    }
    const unsigned type = header[8] & ~more_follows;
    packet_.may_be_clipped = read_big_endian(header.last(2)) + 2 > bytes_.size() - at_;
    if (type == infiniband_type) infiniband();
    if (std::ranges::count(ethernet_types, type) != 0) behind(2, gre::ethernet);
    if (std::ranges::count(ip_types, type) != 0) network(0);
  }

  /// Netfilter's log has a list of attributes, in the byte order of its host.
  void nflog() {
    constexpr std::uint64_t payload_type = 9;
    if (take(4).empty()) return;
    // No type is above 255.
    const bool is_little_endian = peek(2) != 0;
    const auto number = [&](std::size_t offset) {
      return is_little_endian ? peek(offset) | peek(offset + 1) << 8U : peek(offset, 2);
    };
    while (number(2) != payload_type)
      if (take((number(0) + 3) / 4 * 4).empty()) return;
    behind(4, 0);
  }

  void cooked(std::size_t size, std::size_t type_offset) {
    if (const ByteView header = take(size); !header.empty())
      follow_ether_type(read_big_endian(header.subspan(type_offset, 2)));
  }

  void ethernet() {
    packet_.ethernet = take(eth::size, eth::fields);
    if (!packet_.ethernet.empty()) follow_ether_type(eth::type.get(packet_.ethernet));
  }

  void follow_ether_type(std::uint64_t type) {
    constexpr int max_depth = 24;
    if (type == ether_type::ipv4 || type == ether_type::ipv6 || type == ether_type::roce_v1)
      network(type);
    else if (type == ether_type::mac_control && bytes_.size() - at_ >= 4)
      flow_control();
    else if (++depth_ <= max_depth)
      unwrap(type);
  }

  void unwrap(std::uint64_t type) {
    constexpr std::uint64_t snap_with_ether_type = 0xaaaa03'000000;
    switch (type) {
      case ether_type::vlan:
      case ether_type::service_vlan:
      case wrapper::old_service_vlan:
        if (const ByteView tag = take(vlan::size, vlan::fields); !tag.empty())
          follow_ether_type(vlan::type.get(tag));
        break;
      case gre::ethernet: ethernet(); break;
      case wrapper::backbone: behind(4, gre::ethernet); break;
      case wrapper::trill: behind(6 + 4 * (peek(0, 2) >> 6U & 0x1fU), gre::ethernet); break;
      case wrapper::mpls:
      case wrapper::mpls_multicast: over_mpls(); break;
      case wrapper::nsh: behind_numbered(4 * (peek(1) & 0x3fU)); break;
      case wrapper::pppoe: behind(8, 0); break;
      // A time stamp of 64 bits, or in version 2 of 48.
      case wrapper::arista: behind_tag((peek(3) & 0xf0U) == 0x20 ? 12 : 14); break;
      // It may only sign the frame, and may name its channel.
      case wrapper::macsec:
        if ((peek(0) & 0x0cU) == 0) behind_tag((peek(0) & 0x20U) != 0 ? 16 : 8);
        break;
      default:
        if (const auto* tag = std::ranges::find(wrapper::tags, type, &wrapper::Tag::type);
            tag != wrapper::tags.end())
          behind_tag(tag->size);
        else if (type <= wrapper::longest_length && peek(0, 6) == snap_with_ether_type)
          behind_tag(8);
    }
  }

  /// For VXLAN-GPE and NSH, whose fourth byte says what follows.
  void behind_numbered(std::size_t size) {
    if (const std::uint64_t next = peek(3); next != 0 && next < wrapper::next_protocols.size())
      behind(size, wrapper::next_protocols[next]);
  }

  void over_mpls() {
    for (bool is_bottom = false; !is_bottom;) {
      const ByteView label = take(4);
      if (label.empty()) return;
      is_bottom = (label[2] & 1U) != 0;
    }
    // Nothing names what follows. A pseudowire's control word starts with two bytes of zeros.
    if (const std::uint64_t version = peek(0) >> 4U; version == 4 || version == 6)
      network(0);
    else
      behind(peek(0, 2) == 0 ? 4 : 0, gre::ethernet);
  }

  void flow_control() {
    const std::uint64_t opcode = mac_control::opcode.get(bytes_.subspan(at_));
    if (opcode != mac_control::priority_pause && opcode != mac_control::link_pause) return;
    packet_.pause = bytes_.subspan(at_);
    take(0, opcode == mac_control::link_pause ? Header(mac_control::link_fields)
                                              : mac_control::priority_fields);
    conclude(Packet::Form::pause, {});
  }

  /// With no `type`, the header itself has to tell what it is.
  void network(std::uint64_t type) {
    const ByteView rest = bytes_.subspan(at_);
    if (rest.size() < ipv4::size) return;
    const std::uint64_t version = ipv4::version.get(rest);
    const bool routed = ipv6::next.get(rest) == grh::next_is_bth;
    if (version == 4 && (type == 0 || type == ether_type::ipv4)) over_ipv4();
    if (version == 6 && !routed && (type == 0 || type == ether_type::ipv6)) over_ipv6();
    if (version == 6 && routed && (type == 0 || type == ether_type::roce_v1)) over_grh();
  }

  void begin_network(Network network) {
    packet_.network = network;
    packet_.network_offset = at_;
  }

  void over_ipv4() {
    constexpr BitField more_fragments{"ip.flags.mf", 6, 2, Format::decimal, {13, 13}};
    begin_network(Network::ipv4);
    const std::size_t size = 4 * ipv4::header_words.get(bytes_.subspan(at_));
    const ByteView header = take(size, ipv4::fields);
    if (header.size() < ipv4::size || ipv4::fragment_offset.get(header) != 0) return;
    packet_.source = Address::from(ipv4::src.view(header));
    packet_.destination = Address::from(ipv4::dst.view(header));
    packet_.ip_id = ipv4::id.get(header);
    packet_.ecn = ipv4::ecn.get(header);
    const std::size_t end = at_ - size + ipv4::length.get(header);
    if (more_fragments.get(header) == 0 || end < at_) {
      follow_protocol(ipv4::protocol.get(header), end);
      return;
    }
    packet_.may_be_clipped = true;
    bytes_ = bytes_.first(std::min(end, bytes_.size()));
    follow_protocol(ipv4::protocol.get(header), std::nullopt);
  }

  ByteView take_ipv6(Network network, Header fields) {
    begin_network(network);
    const ByteView header = take(ipv6::size, fields);
    if (!header.empty()) {
      packet_.source = Address::from(ipv6::src.view(header));
      packet_.destination = Address::from(ipv6::dst.view(header));
    }
    return header;
  }

  void over_ipv6() {
    const ByteView header = take_ipv6(Network::ipv6, ipv6::fields);
    if (header.empty()) return;
    packet_.ecn = ipv6::ecn.get(header);
    const std::size_t end = at_ + ipv6::length.get(header);
    std::uint64_t next = ipv6::next.get(header);
    while (next != udp_protocol && std::ranges::count(wrapper::ipv6_extensions, next) != 0) {
      const ByteView extension = take(8 * (peek(1) + 1));
      if (extension.empty()) return;
      packet_.has_ipv6_extension = true;
      next = extension[0];
    }
    follow_protocol(next, end);
  }

  void over_grh() {
    if (const ByteView header = take_ipv6(Network::grh, grh::fields); !header.empty())
      transport(at_ + ipv6::length.get(header));
  }

  /// A first fragment has no `ip_end`.
  void follow_protocol(std::uint64_t protocol, std::optional<std::size_t> ip_end) {
    if (protocol != udp_protocol) {
      if (protocol == gre::protocol)
        over_gre();
      else
        over_plain_tunnel(wrapper::ip_tunnels, protocol);
      return;
    }
    packet_.udp = take(udp::size, udp::fields);
    if (packet_.udp.empty()) return;
    const std::uint64_t port = udp::dst_port.get(packet_.udp);
    if (port == udp_port) {
      const std::size_t end = at_ - udp::size + udp::length.get(packet_.udp);
      transport(end);
      if (end == ip_end.value_or(end)) return;
      packet_.stated_ends[1] = ip_end.value_or(end);
      conclude(Packet::Form::malformed, "the IP and UDP lengths disagree");
    } else {
      over_udp_tunnel(port);
    }
  }

  void over_plain_tunnel(std::span<const wrapper::Tunnel> tunnels, std::uint64_t number) {
    const auto tunnel = std::ranges::find(tunnels, number, &wrapper::Tunnel::number);
    if (tunnel != tunnels.end() && enter_tunnel()) behind(tunnel->size, tunnel->inner);
  }

  void over_udp_tunnel(std::uint64_t port) {
    switch (port) {
      case vxlan::port:
      case vxlan::linux_port:
        if (enter_tunnel() && !take(vxlan::size, vxlan::fields).empty()) ethernet();
        break;
      case wrapper::vxlan_gpe_port:
        if (enter_tunnel()) behind_numbered(vxlan::size);
        break;
      case wrapper::geneve_port:
        if (enter_tunnel()) behind(8 + 4 * (peek(0) & 0x3fU), peek(2, 2));
        break;
      case wrapper::gre_port: over_gre(); break;
      case wrapper::gtp_port: over_gtp(); break;
      case wrapper::tzsp_port: over_tzsp(); break;
      default: over_plain_tunnel(wrapper::udp_tunnels, port);
    }
  }

  void over_gtp() {
    constexpr std::uint64_t user_data = 0xff;
    const std::uint64_t flags = peek(0);
    if (peek(1) != user_data || !enter_tunnel()) return;
    // The options, and each extension, end in the type of the next extension.
    ByteView part = take((flags & 7U) != 0 ? 12 : 8);
    while ((flags & 4U) != 0 && !part.empty() && part.back() != 0) part = take(4 * peek(0));
    if (!part.empty()) network(0);
  }

  void over_tzsp() {
    constexpr std::uint64_t version = 1;
    constexpr std::uint64_t carries_ethernet = 1;
    constexpr std::uint64_t end_tag = 1;
    if (peek(0) != version || peek(2, 2) != carries_ethernet || !enter_tunnel()) return;
    take(4);
    // Tag 0 is padding, and has no length.
    while (peek(0) != end_tag)
      if (take(peek(0) == 0 ? 1 : 2 + peek(1)).empty()) return;
    behind(1, gre::ethernet);
  }

  /// Forgets the outer headers, but for their addresses.
  bool enter_tunnel() {
    constexpr int max_tunnels = 3;
    if (++tunnel_count_ > max_tunnels) return false;
    if (places_ != nullptr)
      *places_ = {{packet_.network == Network::ipv4 ? tunnel::ipv4_fields : tunnel::ipv6_fields,
                   packet_.network_offset}};
    packet_ = {.may_be_clipped = true};
    return true;
  }

  void over_gre() {
    const ByteView header = enter_tunnel() ? take(gre::size, gre::fields) : ByteView();
    if (header.empty()) return;
    for (const BitField& option : {gre::has_checksum, gre::has_key, gre::has_sequence})
      if (option.get(header) != 0 && take(4).empty()) return;
    const std::uint64_t type = gre::type.get(header);
    if (type == erspan::type_3)
      over_erspan_3();
    else if (type == wrapper::spectrum_mirror)
      behind(wrapper::spectrum_mirror_size, gre::ethernet);
    else if (type != erspan::type_2)
      follow_ether_type(type);
    else if (gre::has_sequence.get(header) == 0 ||
             !take(erspan::type_2_size, erspan::fields).empty())
      ethernet();
  }

  void over_erspan_3() {
    const ByteView header = take(erspan::type_3_size, erspan::fields);
    if (header.empty() ||
        (erspan::has_subheader.get(header) != 0 && take(erspan::subheader_size).empty()))
      return;
    if (erspan::frame_type.get(header) == erspan::ip_frame)
      network(0);
    else
      ethernet();
  }

  void infiniband() {
    const std::size_t start = at_;
    begin_network(Network::lrh);
    const ByteView header = take(lrh::size, lrh::fields);
    if (header.empty() || lrh::next.get(header) < lrh::next_is_bth) return;
    if (lrh::next.get(header) == lrh::next_is_grh && take_ipv6(Network::grh, grh::fields).empty())
      return;
    packet_.source = Address::from(lrh::slid.view(header));
    packet_.destination = Address::from(lrh::dlid.view(header));
    packet_.lrh_offset = start;
    transport(start + 4 * lrh::length_words.get(header));
  }

  /// Returns where the headers end, even if the bytes end sooner.
  std::size_t take_transport_headers() {
    std::size_t end = at_ + bth::size;
    packet_.bth = take(bth::size, bth::fields);
    if (packet_.bth.empty()) return end;
    packet_.opcode = packet_.bth[0];
    packet_.info = opcode_info(packet_.opcode);
    packet_.dest_qp = Qpn{bth::dest_qp.get32(packet_.bth)};
    packet_.psn = Psn(bth::psn.get(packet_.bth));
    for (std::uint32_t rest = packet_.info.extensions; rest != 0; rest &= rest - 1) {
      const auto extension = static_cast<Extension>(std::countr_zero(rest));
      const auto& [size, fields] = extension_layouts[raw(extension)];
      if (std::exchange(end, end + size) != at_) continue;
      const ByteView header = take(size, fields);
      if (extension == Extension::reth || extension == Extension::atomic_eth) packet_.reth = header;
      if (extension == Extension::aeth) packet_.aeth = header;
      if (extension == Extension::atomic_ack_eth) packet_.atomic_ack = header;
    }
    return end;
  }

  /// `end` is where the outer header says that the ICRC ends. Padding may follow it.
  void transport(std::size_t end) {
    packet_.cut = end > bytes_.size();
    packet_.stated_ends = {end, end};
    const std::size_t headers_end = take_transport_headers();
    packet_.payload_offset = at_;
    const std::size_t pad = packet_.bth.empty() ? 0 : bth::pad_count.get(packet_.bth);
    const bool has_room = end >= headers_end + pad + icrc_size;
    if (has_room) packet_.payload_size = end - headers_end - pad - icrc_size;
    if (!has_room) {
      conclude(Packet::Form::malformed,
               "the stated length has no room for the headers, pad and ICRC");
    } else if (headers_end != at_) {
      conclude(Packet::Form::headless, "the packet ends within its headers");
    } else {
      packet_.payload = bytes_.subspan(at_, std::min(packet_.payload_size, bytes_.size() - at_));
      packet_.icrc_offset = end - icrc_size;
      if ((packet_.payload_size + pad) % 4 != 0)
        conclude(Packet::Form::malformed, "payload and pad are not a multiple of 4 bytes");
      else
        conclude(Packet::Form::sound, {});
    }
  }

  ByteView bytes_;
  Packet& packet_;
  std::vector<HeaderPlace>* places_;
  std::size_t at_ = 0;
  int tunnel_count_ = 0;
  int depth_ = 0;
};

}  // namespace

std::optional<Framing> framing_of(std::string_view layout) {
  // This is asked of every packet, and nearly all have this very string.
  constexpr std::string_view usual = framing_layouts[raw(Framing::ethernet)];
  if (layout.data() == usual.data() && layout.size() == usual.size()) return Framing::ethernet;
  const auto* found = std::ranges::find(framing_layouts, layout);
  if (found == framing_layouts.end()) return std::nullopt;
  return static_cast<Framing>(found - framing_layouts.begin());
}

Framing guess_framing(ByteView bytes) {
  for (const Framing framing : {Framing::ethernet, Framing::ip})
    if (outline(framing, bytes).form != Packet::Form::foreign) return framing;
  // Almost anything passes for an LRH, so its length has to fit, with or without the VCRC.
  if (bytes.size() >= lrh::size && lrh::next.get(bytes) >= lrh::next_is_bth &&
      bytes.size() - 4 * lrh::length_words.get(bytes) <= 2)
    return Framing::infiniband;
  const bool has_bth = bytes.size() >= bth::size && bth::version.get(bytes) == 0 &&
                       opcode_info(bytes[0]).verb != Verb::unknown;
  // Other traffic over IP must not be taken for a bare BTH.
  std::vector<HeaderPlace> places;
  static_cast<void>(outline(Framing::ethernet, bytes, &places));
  const bool other_frame = places.size() > 1;
  const bool other_ipv4 = bytes.size() >= ipv4::size && ipv4::version.get(bytes) == 4 &&
                          ipv4::length.get(bytes) == bytes.size();
  return has_bth && !other_frame && !other_ipv4 ? Framing::transport : Framing::ethernet;
}

ByteView Packet::mad() const {
  const bool management =
      form == Form::sound && opcode == opcode::ud_send_only && raw(dest_qp) <= 1;
  return management && payload.size() >= mad::header_size ? payload : ByteView();
}

Packet outline(Framing framing, ByteView bytes, std::vector<HeaderPlace>* places) {
  Packet packet;
  Dissector(bytes, packet, places).start(framing);
  return packet;
}

Packet dissect(Framing framing, ByteView bytes) {
  Packet packet = outline(framing, bytes);
  verify(packet, bytes);
  return packet;
}

}  // namespace fabscope::roce
