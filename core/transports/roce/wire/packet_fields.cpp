#include <bit>

#include "core/transports/roce/wire/management.h"
#include "core/transports/roce/wire/packet.h"

namespace fabscope::roce {
namespace {

// As in Wireshark, a CRC's value is its bytes in wire order.
constexpr std::array icrc_fields{BitField{"invariant.crc", 0, icrc_size, Format::hex}};
constexpr std::array vcrc_fields{BitField{"variant.crc", 0, 2, Format::hex}};
constexpr BitField payload_length{"payload.len"};
constexpr BitField icrc_status{"invariant.crc.status", 0, 0, Format::text};
constexpr BitField icrc_computed{"invariant.crc.computed", 0, 0, Format::hex};
constexpr BitField vcrc_status{"variant.crc.status", 0, 0, Format::text};
constexpr std::array derived_fields{payload_length, icrc_status, icrc_computed, vcrc_status};

constexpr auto packet_headers = std::to_array<Header>({eth::fields,
                                                       vlan::fields,
                                                       tunnel::ipv4_fields,
                                                       gre::fields,
                                                       erspan::fields,
                                                       vxlan::fields,
                                                       mac_control::link_fields,
                                                       mac_control::priority_fields,
                                                       ipv4::fields,
                                                       ipv6::fields,
                                                       grh::fields,
                                                       udp::fields,
                                                       lrh::fields,
                                                       bth::fields,
                                                       reth::fields,
                                                       aeth::fields,
                                                       aeth::detail_fields,
                                                       extension_fields::rdeth,
                                                       extension_fields::deth,
                                                       extension_fields::xrceth,
                                                       extension_fields::feth,
                                                       extension_fields::atomic_eth,
                                                       extension_fields::atomic_ack_eth,
                                                       extension_fields::immdt,
                                                       extension_fields::ieth,
                                                       mad::fields,
                                                       mad::connection_fields,
                                                       cm::request_fields,
                                                       cm::reply_fields,
                                                       cm::disconnect_fields,
                                                       cm::reject_fields,
                                                       icrc_fields,
                                                       vcrc_fields,
                                                       derived_fields});

Field crc_status(const BitField& spec, Crc status) {
  constexpr std::array<std::string_view, 3> names{"unchecked", "good", "bad"};
  return {spec.name, Format::text, 0, std::string(names[raw(status)])};
}

/// Makes whole fields of what a scanner takes.
class FieldMaker final : public FieldScanner {
 public:
  explicit FieldMaker(Fields& fields) : fields_(fields) {}

  void take_header(Header header, ByteView bytes, std::size_t base) override {
    decode_header(header, bytes, base, fields_);
  }
  void take_field(const Field& field) override { fields_.push_back(field); }

 private:
  Fields& fields_;
};

void scan_management(const Packet& packet, ByteView bytes, FieldScanner& scanner) {
  const ByteView datagram = packet.mad();
  if (datagram.empty()) return;
  const ByteView through_payload = bytes.first(packet.payload_offset + datagram.size());
  scanner.take_header(mad::fields, through_payload, packet.payload_offset);
  if (mad::management_class.get(datagram) != mad::connection_class) return;
  scanner.take_header(mad::connection_fields, through_payload, packet.payload_offset);
  scanner.take_header(cm::fields_for(mad::attribute.get(datagram)), through_payload,
                      packet.payload_offset + mad::header_size);
}

std::string_view scan_packet(Framing framing, ByteView bytes, FieldScanner& scanner) {
  // An index is made of every packet of an import, so this allocates only once.
  constexpr std::size_t usual_header_count = 8;
  std::vector<HeaderPlace> places;
  places.reserve(usual_header_count);
  Packet packet = outline(framing, bytes, &places);
  verify(packet, bytes);
  for (const auto& [header, offset] : places) {
    scanner.take_header(header, bytes, offset);
    if (header.data() == aeth::fields.data() && !packet.aeth.empty())
      scanner.take_header(
          Header(aeth::detail_fields).subspan(aeth::syndrome_class.get(packet.aeth), 1), bytes,
          offset);
  }
  if (packet.form != Packet::Form::sound) return packet.problem;

  scanner.take_field({payload_length.name,
                      Format::decimal,
                      packet.payload_size,
                      {},
                      packet.payload_offset,
                      packet.payload.size()});
  scan_management(packet, bytes, scanner);
  scanner.take_header(icrc_fields, bytes, packet.icrc_offset);
  scanner.take_field(crc_status(icrc_status, packet.icrc));
  if (packet.icrc == Crc::bad)
    scanner.take_field({icrc_computed.name, Format::hex, std::byteswap(packet.computed_icrc)});
  if (packet.vcrc != Crc::unchecked) {
    scanner.take_header(vcrc_fields, bytes, packet.icrc_offset + icrc_size);
    scanner.take_field(crc_status(vcrc_status, packet.vcrc));
  }
  return {};
}

std::string_view decode_packet(Framing framing, ByteView bytes, Fields& fields) {
  FieldMaker maker(fields);
  return scan_packet(framing, bytes, maker);
}

SequenceMark::Role role_of(const Packet& packet) {
  using enum SequenceMark::Role;
  const unsigned low = packet.opcode & 0x1fU;
  if (low < opcode::read_response_first || low > opcode::atomic_acknowledge) return request;
  if (low != opcode::acknowledge) return response;
  return packet.aeth.empty() || !aeth::syndrome_name(packet.aeth[0]).contains("nak") ? ack : nak;
}

std::optional<SequenceMark> sequence_of(const Packet& packet) {
  const Service service = service_of(packet.opcode);
  if (packet.bth.empty() || service == Service::ud || service == Service::cnp) return std::nullopt;
  const SequenceMark::Role role = role_of(packet);
  return SequenceMark{.role = role,
                      .asks_again = !packet.aeth.empty() && packet.aeth[0] == aeth::sequence_nak,
                      .reads = (packet.opcode & 0x1fU) == opcode::read_request,
                      .number = packet.psn.value(),
                      .modulus = Psn::modulus,
                      .queue_pair = std::to_underlying(packet.dest_qp),
                      .payload_size = packet.form == Packet::Form::sound ? packet.payload_size : 0,
                      .what = role == SequenceMark::Role::nak ? aeth::syndrome_name(packet.aeth[0])
                                                              : opcode_name(packet.opcode)};
}

constexpr std::string_view packet_headline =
    "bth.opcode bth.destqp bth.psn aeth.syndrome aeth.msn reth.dmalen payload.len cm.message "
    "macc.opcode";

/// `FramingOf(bytes)` tells which header they start with.
template <auto FramingOf>
Layout packet_layout(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .decode = [](ByteView bytes,
                       Fields& fields) { return decode_packet(FramingOf(bytes), bytes, fields); },
          .headers = packet_headers,
          .headline = packet_headline,
          .scan = [](ByteView bytes,
                     FieldScanner& scanner) { scan_packet(FramingOf(bytes), bytes, scanner); },
          .sequence = [](ByteView bytes) { return sequence_of(outline(FramingOf(bytes), bytes)); },
          .addressee =
              [](ByteView bytes) {
                const Packet packet = outline(FramingOf(bytes), bytes);
                return packet.network ? packet.destination.text() : std::string();
              }};
}

template <Framing Start>
Layout framed_layout(std::string_view summary) {
  return packet_layout<[](ByteView) { return Start; }>(framing_layouts[raw(Start)], summary);
}

}  // namespace

std::vector<Layout> packet_layouts() {
  Layout guessed = packet_layout<guess_framing>(
      "roce", "A RoCE or InfiniBand packet, from its Ethernet, IP, GRH, LRH or BTH header");
  guessed.fuzzed = true;
  return {guessed,
          framed_layout<Framing::ethernet>("A packet from its Ethernet header"),
          framed_layout<Framing::ip>("A packet from its IP header or GRH"),
          framed_layout<Framing::infiniband>("A packet from its LRH"),
          framed_layout<Framing::erf>("A packet from its ERF header"),
          framed_layout<Framing::cooked>("A packet from its Linux cooked header"),
          framed_layout<Framing::cooked_v2>("A packet from its Linux cooked v2 header"),
          framed_layout<Framing::transport>("A packet from its BTH"),
          framed_layout<Framing::loopback>("A packet from its BSD loopback header"),
          framed_layout<Framing::nflog>("A packet from its NFLOG header")};
}

}  // namespace fabscope::roce
