#include "core/transports/roce/model/port.h"

#include "core/base/lookup.h"
#include "core/sim/outside/neighbours.h"
#include "core/transports/roce/model/defects.h"

namespace fabscope::roce {
namespace {

void fill_ipv4(MutableBytes packet, const LinkHeaders& link, const Path& path) {
  ipv4::version.set(packet, 4);
  ipv4::header_words.set(packet, ipv4::size / 4);
  ipv4::length.set(packet, packet.size());
  ipv4::id.set(packet, link.ip_id);
  ipv4::dont_fragment.set(packet, 1);
  ipv4::ttl.set(packet, link.hop_limit);
  ipv4::protocol.set(packet, udp_protocol);
  ipv4::src.set_bytes(packet, ByteView(path.local.bytes).last(4));
  ipv4::dst.set_bytes(packet, ByteView(path.remote.bytes).last(4));
  ipv4::checksum.set(packet, internet_checksum(packet.first(ipv4::size)));
}

void fill_ipv6(MutableBytes packet, const LinkHeaders& link, const Path& path) {
  ipv6::version.set(packet, 6);
  ipv6::length.set(packet, packet.size() - ipv6::size);
  ipv6::next.set(packet, udp_protocol);
  ipv6::hop_limit.set(packet, link.hop_limit);
  ipv6::src.set_bytes(packet, path.local.bytes);
  ipv6::dst.set_bytes(packet, path.remote.bytes);
}

/// The size of the extension headers that come before the one at `end`.
std::size_t extensions_size(const OpcodeInfo& info, std::size_t end = extension_layouts.size()) {
  std::size_t size = 0;
  for (std::size_t index = 0; index < end; ++index)
    if (info.has(static_cast<Extension>(index))) size += extension_layouts[index].size;
  return size;
}

void fill_extension(Extension extension, MutableBytes header, const Path& path,
                    const Outgoing& packet) {
  if (extension == Extension::deth) {
    deth::key.set(header, packet.qkey);
    deth::source_qp.set(header, raw(path.qpn));
  }
  if (extension == Extension::reth || extension == Extension::atomic_eth) {
    reth::address.set(header, packet.target.address);
    reth::key.set(header, raw(packet.target.key));
  }
  if (extension == Extension::reth) reth::length.set(header, packet.target.length);
  if (extension == Extension::atomic_eth) {
    atomic_eth::swap_or_add.set(header, packet.operands.swap_or_add);
    atomic_eth::compare.set(header, packet.operands.compare);
  }
  if (extension == Extension::aeth) {
    aeth::syndrome.set(header, packet.syndrome);
    aeth::msn.set(header, packet.msn.value());
  }
  if (extension == Extension::atomic_ack_eth)
    extension_fields::atomic_ack_eth[0].set(header, packet.original);
  if (extension == Extension::immdt) extension_fields::immdt[0].set(header, packet.immediate);
}

void fill_transport(MutableBytes transport, const Path& path, const Outgoing& packet) {
  const OpcodeInfo& info = opcode_info(packet.opcode);
  bth::opcode.set(transport, packet.opcode);
  bth::solicited.set(transport, packet.solicited ? 1 : 0);
  bth::migrated.set(transport, 1);
  bth::pad_count.set(transport, 0 - packet.payload.size());
  bth::partition.set(transport, bth::default_partition);
  bth::dest_qp.set(transport, raw(path.remote_qpn));
  bth::ack_request.set(transport, packet.ack_request ? 1 : 0);
  bth::psn.set(transport, packet.psn.value());
  for (std::size_t index = 0; index < extension_layouts.size(); ++index)
    if (info.has(static_cast<Extension>(index)))
      fill_extension(static_cast<Extension>(index),
                     transport.subspan(bth::size + extensions_size(info, index)), path, packet);
  copy_bytes(packet.payload, transport.subspan(bth::size + extensions_size(info)));
}

}  // namespace

Bytes encode_frame(const LinkHeaders& link, const Path& path, const Outgoing& packet) {
  const bool over_ipv4 = path.local.is_ipv4();
  const std::size_t link_size = eth::size + (link.tagged ? vlan::size : 0);
  const std::size_t ip_size = over_ipv4 ? ipv4::size : ipv6::size;
  const std::size_t padded_size = (packet.payload.size() + 3) / 4 * 4;
  Bytes frame(link_size + ip_size + udp::size + bth::size +
              extensions_size(opcode_info(packet.opcode)) + padded_size + icrc_size);

  const std::uint16_t type = over_ipv4 ? ether_type::ipv4 : ether_type::ipv6;
  eth::dst.set_bytes(frame, link.destination);
  eth::src.set_bytes(frame, link.source);
  eth::type.set(frame, link.tagged ? ether_type::vlan : type);
  if (link.tagged) vlan::type.set(MutableBytes(frame).subspan(eth::size), type);

  const MutableBytes ip = MutableBytes(frame).subspan(link_size);
  (over_ipv4 ? fill_ipv4 : fill_ipv6)(ip, link, path);
  const MutableBytes datagram = ip.subspan(ip_size);
  udp::src_port.set(datagram, link.udp_source_port);
  udp::dst_port.set(datagram, udp_port);
  udp::length.set(datagram, datagram.size());
  fill_transport(datagram.subspan(udp::size), path, packet);
  write_little_endian(ip.last(icrc_size),
                      compute_icrc(over_ipv4 ? Network::ipv4 : Network::ipv6,
                                   ip.first(ip.size() - icrc_size), ip_size + udp::size));
  return frame;
}

ByteView Incoming::extension(Extension which) const {
  // They follow the BTH in the same frame.
  return {bth.data() + bth::size + extensions_size(info, raw(which)),
          extension_layouts[raw(which)].size};
}

std::optional<std::uint32_t> Incoming::immediate() const {
  if (!info.has(Extension::immdt)) return std::nullopt;
  return extension_fields::immdt[0].get32(extension(Extension::immdt));
}

Target Incoming::target() const {
  return {reth::address.get(reth), Key{reth::key.get32(reth)},
          info.verb == Verb::atomic ? atomic_size : reth::length.get32(reth)};
}

Port::Port(Machine& owner, const Setup& setup)
    : machine(owner),
      node(*setup.node),
      placement{&node.power, setup.device.id, setup.device.id},
      subject(machine.tracer.create(setup.device.in(transport_name), ObjectType::port, "port")),
      headers{.source = {0x02}} {
  write_big_endian(MutableBytes(headers.source).last(3), machine.next_serial());
}

void Port::connect(Port& other, const std::string& name) {
  headers.destination = other.headers.source;
  link_.emplace(machine.scheduler, machine.faults, name,
                PacketLink::Ends{subject, other.subject, &other, other.placement,
                                 machine.network.id, framing_layouts[raw(Framing::ethernet)]});
}

Switch::Plug& Port::connect(Switch& network, const std::string& name) {
  Switch::Plug& plug = network.attach(
      {&node, name, subject, placement, this, framing_layouts[raw(Framing::ethernet)], true});
  switch_ = &network;
  plug_ = &plug;
  headers.source = plug.mac;
  return plug;
}

const Switch::Plug* Port::neighbour(const Address& address) const {
  const Switch::Plug* simulated = simulated_neighbour(address);
  if (simulated != nullptr || switch_ == nullptr) return simulated;
  return IpAddress{address.bytes}.is_unicast() ? switch_->outside_for(*plug_) : nullptr;
}

const Switch::Plug* Port::simulated_neighbour(const Address& address) const {
  if (switch_ == nullptr) return nullptr;
  const auto& bytes = address.bytes;
  if (address.is_ipv4())
    return switch_->find(*plug_,
                         static_cast<std::uint32_t>(read_big_endian(ByteView(bytes).last(4))));
  const MacAddress mac{static_cast<std::uint8_t>(bytes[8] ^ 2U),
                       bytes[9],
                       bytes[10],
                       bytes[13],
                       bytes[14],
                       bytes[15]};
  return address == Address::link_local(mac) ? switch_->find(*plug_, mac) : nullptr;
}

const PacketHandler* Port::remote_queue_pair(const Address& address, Qpn qpn) const {
  const Switch::Plug* other = simulated_neighbour(address);
  return other == nullptr ? nullptr : entry_or(static_cast<Port*>(other->receiver)->handlers_, qpn);
}

void Port::send(const Path& path, const Outgoing& packet) {
  ++headers.ip_id;
  const Switch::Plug* other = neighbour(path.remote);
  if ((!link_ && other == nullptr) || node.power.dead) return;
  if (other != nullptr) headers.destination = other->mac;
  Bytes frame = encode_frame(headers, path, packet);
  if (packet.payload.size() % 4 != 0 && machine.has_defect(icrc_skips_pad_defect))
    write_little_endian(MutableBytes(frame).last(icrc_size),
                        dissect(Framing::ethernet, frame).payload_crc);
  if (link_)
    link_->send(std::move(frame));
  else
    switch_->forward(*plug_, *other, std::move(frame));
}

void Port::receive(ByteView frame) {
  Incoming packet{dissect(Framing::ethernet, frame)};
  if (packet.form != Packet::Form::sound || packet.cut) return;
  packet.ip = frame.subspan(packet.network_offset,
                            packet.network == Network::ipv4 ? ipv4::size : ipv6::size);
  const bool skips_pad =
      bth::pad_count.get(packet.bth) != 0 && machine.has_defect(icrc_skips_pad_defect);
  const bool intact = skips_pad ? packet.payload_crc == read_little_endian(frame.last(icrc_size))
                                : packet.icrc == Crc::good;
  if (!intact || bth::partition.get(packet.bth) != bth::default_partition) return;
  if (const auto found = handlers_.find(packet.dest_qp); found != handlers_.end())
    found->second->handle(packet);
}

}  // namespace fabscope::roce
