#include "core/transports/roce/packet.h"

#include "core/transports/roce/checksums.h"
#include "core/transports/roce/management.h"

namespace fabscope::roce {
namespace {

/// Walks the headers from the outside in. Each step returns early where the bytes are not RoCE.
class Dissector {
 public:
  Dissector(ByteView bytes, Packet& packet) : bytes_(bytes), packet_(packet) {}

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
    }
  }

 private:
  /// Empty if the bytes end within it.
  ByteView take(std::size_t size, Header header = {}) {
    if (!header.empty()) packet_.parts[packet_.part_count++] = {header, at_};
    if (size > bytes_.size() - at_) return {};
    at_ += size;
    return bytes_.subspan(at_ - size, size);
  }

  void conclude(Packet::Form form, std::string_view problem) {
    packet_.form = form;
    packet_.problem = problem;
  }

  void erf() {
    constexpr std::size_t header_size = 16;
    constexpr std::size_t extension_size = 8;
    constexpr unsigned more_follows = 0x80;
    constexpr unsigned ethernet_type = 2;
    constexpr unsigned infiniband_type = 21;
    const ByteView header = take(header_size);
    if (header.empty()) return;
    for (unsigned flags = header[8]; (flags & more_follows) != 0;) {
      const ByteView extension = take(extension_size);
      if (extension.empty()) return;
      flags = extension[0];
    }
    const unsigned type = header[8] & ~more_follows;
    if (type == infiniband_type) infiniband();
    if (type == ethernet_type && !take(2).empty()) ethernet();
  }

  void cooked(std::size_t size, std::size_t type_offset) {
    if (const ByteView header = take(size); !header.empty())
      follow_ether_type(read_big_endian(header.subspan(type_offset, 2)));
  }

  void ethernet() {
    if (const ByteView header = take(eth::size, eth::fields); !header.empty())
      follow_ether_type(eth::type.get(header));
  }

  void follow_ether_type(std::uint64_t type) {
    constexpr int max_tags = 3;
    for (int tags = 0; type == ether_type::vlan || type == ether_type::service_vlan; ++tags) {
      const ByteView tag = tags < max_tags ? take(vlan::size, vlan::fields) : ByteView();
      if (tag.empty()) return;
      type = vlan::type.get(tag);
    }
    if (type == ether_type::ipv4 || type == ether_type::ipv6 || type == ether_type::roce_v1)
      network(type);
    if (type == ether_type::mac_control && bytes_.size() - at_ >= 4) {
      const bool by_priority =
          mac_control::opcode.get(bytes_.subspan(at_)) == mac_control::priority_pause;
      take(0, by_priority ? Header(mac_control::priority_fields) : mac_control::link_fields);
      conclude(Packet::Form::pause, {});
    }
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

  void over_ipv4() {
    network_ = {Network::ipv4, at_};
    const std::size_t size = 4 * ipv4::header_words.get(bytes_.subspan(at_));
    const ByteView header = take(size, ipv4::fields);
    if (header.size() < ipv4::size || ipv4::protocol.get(header) != udp_protocol ||
        ipv4::fragment_offset.get(header) != 0)
      return;
    packet_.source = Address::from(ipv4::src.view(header));
    packet_.destination = Address::from(ipv4::dst.view(header));
    over_udp(at_ - size + ipv4::length.get(header));
  }

  ByteView take_ipv6(Network network, Header fields) {
    network_ = {network, at_};
    const ByteView header = take(ipv6::size, fields);
    if (!header.empty()) {
      packet_.source = Address::from(ipv6::src.view(header));
      packet_.destination = Address::from(ipv6::dst.view(header));
    }
    return header;
  }

  void over_ipv6() {
    const ByteView header = take_ipv6(Network::ipv6, ipv6::fields);
    if (!header.empty() && ipv6::next.get(header) == udp_protocol)
      over_udp(at_ + ipv6::length.get(header));
  }

  void over_grh() {
    if (const ByteView header = take_ipv6(Network::grh, grh::fields); !header.empty())
      transport(at_ + ipv6::length.get(header));
  }

  void over_udp(std::size_t ip_end) {
    const ByteView header = take(udp::size, udp::fields);
    if (header.empty() || udp::dst_port.get(header) != udp_port) return;
    const std::size_t end = at_ - udp::size + udp::length.get(header);
    transport(end);
    if (end != ip_end) conclude(Packet::Form::malformed, "the IP and UDP lengths disagree");
  }

  void infiniband() {
    const std::size_t start = at_;
    const ByteView header = take(lrh::size, lrh::fields);
    if (header.empty() || lrh::next.get(header) < lrh::next_is_bth) return;
    const std::size_t end = start + 4 * lrh::length_words.get(header);
    network_ = {Network::lrh, start};
    if (lrh::next.get(header) == lrh::next_is_grh && take_ipv6(Network::grh, grh::fields).empty())
      return;
    packet_.source = Address::from(lrh::slid.view(header));
    packet_.destination = Address::from(lrh::dlid.view(header));
    transport(end);
    if (packet_.form != Packet::Form::sound || end + 2 > bytes_.size()) return;
    const std::uint16_t computed = compute_vcrc(bytes_.subspan(start, end - start));
    packet_.vcrc = computed == read_little_endian(bytes_.subspan(end, 2)) ? Crc::good : Crc::bad;
  }

  bool take_transport_headers() {
    packet_.bth = take(bth::size, bth::fields);
    if (packet_.bth.empty()) return false;
    packet_.opcode = packet_.bth[0];
    packet_.info = opcode_info(packet_.opcode);
    packet_.dest_qp = Qpn{bth::dest_qp.get32(packet_.bth)};
    packet_.psn = Psn(bth::psn.get(packet_.bth));
    for (std::size_t index = 0; index < extension_layouts.size(); ++index) {
      const auto extension = static_cast<Extension>(index);
      if (!packet_.info.has(extension)) continue;
      const ByteView header = take(extension_layouts[index].size, extension_layouts[index].header);
      if (header.empty()) return false;
      if (extension == Extension::reth || extension == Extension::atomic_eth) packet_.reth = header;
      if (extension == Extension::aeth) packet_.aeth = header;
      if (extension == Extension::atomic_ack_eth) packet_.atomic_ack = header;
    }
    return true;
  }

  /// `end` is where the outer header says that the ICRC ends. Padding may follow it.
  void transport(std::size_t end) {
    const std::size_t bth_offset = at_;
    packet_.cut = end > bytes_.size();
    if (!take_transport_headers()) {
      conclude(Packet::Form::headless, "the packet ends within its headers");
      return;
    }
    const std::size_t trailer = bth::pad_count.get(packet_.bth) + icrc_size;
    if (end < at_ + trailer) {
      conclude(Packet::Form::malformed,
               "the stated length has no room for the headers, pad and ICRC");
      return;
    }
    packet_.payload_offset = at_;
    packet_.payload_size = end - at_ - trailer;
    packet_.payload = bytes_.subspan(at_, std::min(packet_.payload_size, bytes_.size() - at_));
    packet_.icrc_offset = end - icrc_size;
    if (network_ && !packet_.cut) {
      const auto [network, start] = *network_;
      packet_.computed_icrc = compute_icrc(
          network, bytes_.subspan(start, packet_.icrc_offset - start), bth_offset - start);
      const std::uint64_t stored =
          read_little_endian(bytes_.subspan(packet_.icrc_offset, icrc_size));
      packet_.icrc = stored == packet_.computed_icrc ? Crc::good : Crc::bad;
    }
    if ((packet_.icrc_offset - at_) % 4 != 0)
      conclude(Packet::Form::malformed, "payload and pad are not a multiple of 4 bytes");
    else
      conclude(Packet::Form::sound, {});
  }

  ByteView bytes_;
  Packet& packet_;
  std::size_t at_ = 0;
  std::optional<std::pair<Network, std::size_t>> network_;
};

}  // namespace

std::optional<Framing> framing_of(std::string_view layout) {
  const auto* found = std::ranges::find(framing_layouts, layout);
  if (found == framing_layouts.end()) return std::nullopt;
  return static_cast<Framing>(found - framing_layouts.begin());
}

Framing guess_framing(ByteView bytes) {
  for (const Framing framing : {Framing::ethernet, Framing::ip})
    if (dissect(framing, bytes).form != Packet::Form::foreign) return framing;
  // Almost anything passes for an LRH, so its length has to fit, with or without the VCRC.
  if (bytes.size() >= lrh::size && lrh::next.get(bytes) >= lrh::next_is_bth &&
      bytes.size() - 4 * lrh::length_words.get(bytes) <= 2)
    return Framing::infiniband;
  const bool has_bth = bytes.size() >= bth::size && bth::version.get(bytes) == 0 &&
                       opcode_info(bytes[0]).verb != Verb::unknown;
  // Other traffic over IP must not be taken for a bare BTH.
  const bool other_frame = dissect(Framing::ethernet, bytes).part_count > 1;
  const bool other_ipv4 = bytes.size() >= ipv4::size && ipv4::version.get(bytes) == 4 &&
                          ipv4::length.get(bytes) == bytes.size();
  return has_bth && !other_frame && !other_ipv4 ? Framing::transport : Framing::ethernet;
}

ByteView Packet::mad() const {
  const bool management =
      form == Form::sound && opcode == opcode::ud_send_only && raw(dest_qp) <= 1;
  return management && payload.size() >= mad::header_size ? payload : ByteView();
}

Packet dissect(Framing framing, ByteView bytes) {
  Packet packet;
  Dissector(bytes, packet).start(framing);
  return packet;
}

}  // namespace fabscope::roce
