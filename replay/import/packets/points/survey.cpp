#include "replay/import/packets/points/survey.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "replay/import/packets/packet_file.h"
#include "replay/import/packets/pcap_format.h"
#include "replay/import/packets/usnic_datagrams.h"

namespace fabscope::points {
namespace {

/// What a packet is known again by. It ends early enough for a snap length of 128.
class Identity {
 public:
  Identity(const PacketFile::Record& record, std::span<const std::uint16_t> usnic_ports)
      : packet(outline_of(record)) {
    if (!packet.network) return;
    const ByteView ip = record.bytes.subspan(packet.network_offset);
    const bool is_ipv4 = packet.network == roce::Network::ipv4;
    if (packet.network == roce::Network::lrh) {
      size = packet.stated_ends[0] - packet.network_offset;
    } else {
      size = is_ipv4 ? ipv4::length.get(ip) : roce::ipv6::size + roce::ipv6::length.get(ip);
      hop_limit = ip[(is_ipv4 ? ipv4::ttl : roce::ipv6::hop_limit).offset];
    }
    add(packet.source.bytes);
    add(packet.destination.bytes);
    add(std::bit_cast<std::array<std::uint8_t, 4>>(
        static_cast<std::uint32_t>(size << 16U | packet.ip_id.value_or(0))));
    if (!packet.bth.empty())
      add_roce();
    else if (packet.network != roce::Network::lrh)
      add_other(ip.first(std::min(size, ip.size())), is_usnic_datagram(packet, usnic_ports));
  }

  [[nodiscard]] std::uint64_t hash() const { return XXH3_64bits(key_.data(), key_size_); }

  roce::Packet packet;
  std::optional<Sort> sort;         ///< Nothing for what may well repeat, such as ARP or a pause.
  std::uint64_t port = UINT64_MAX;  ///< Tells its flow from the others of its hosts.
  std::size_t size = 0;
  std::uint8_t hop_limit = 0;

 private:
  static roce::Packet outline_of(const PacketFile::Record& record) {
    const std::optional<roce::Framing> framing = pcap::framing_of(record.link_type);
    return framing ? roce::outline(*framing, record.bytes) : roce::Packet();
  }

  void add(ByteView bytes, std::size_t limit = SIZE_MAX) {
    bytes = bytes.first(std::min(limit, bytes.size()));
    copy_bytes(bytes, MutableBytes(key_).subspan(key_size_));
    key_size_ += bytes.size();
  }

  void add_roce() {
    add(packet.udp, 2);
    add(packet.bth, roce::bth::fecn.offset);
    add(packet.bth.subspan(roce::bth::fecn.offset + 1));
    if (!packet.reth.empty() || !packet.aeth.empty())
      add(packet.reth.empty() ? packet.aeth : packet.reth, 16);
    else
      add(packet.payload, 16);
    port = raw(packet.dest_qp);
    const bool is_ack =
        packet.info.verb == roce::Verb::acknowledge && packet.syndrome() <= roce::aeth::ack;
    if (!packet.is_connected())
      sort = Sort::other;
    else if (!packet.info.is_response())
      sort = Sort::request;
    else
      sort = is_ack ? Sort::ack : Sort::response;
  }

  void add_other(ByteView ip, bool is_usnic) {
    constexpr std::uint64_t tcp = 6;
    constexpr std::size_t before_tcp_checksum = 16;
    if (ip.size() < ipv4::size + udp::size) return;
    const bool is_ipv4 = packet.network == roce::Network::ipv4;
    const std::size_t header_size = is_ipv4 ? 4 * ipv4::header_words.get(ip) : roce::ipv6::size;
    if (ip.size() < header_size + udp::size) return;
    const ByteView rest = ip.subspan(header_size);
    if ((is_ipv4 ? ipv4::protocol : roce::ipv6::next).get(ip) == tcp) {
      add(rest, before_tcp_checksum);
      sort = Sort::tcp;
    } else if (is_usnic || packet.ip_id.value_or(0) != 0) {
      // A capture on the sender has no UDP checksum yet.
      add(rest, udp::checksum.offset);
      add(rest.subspan(udp::size), 32);
      sort = is_usnic ? Sort::datagram : Sort::other;
      if (is_usnic) port = std::uint64_t{1} << 32U | read_big_endian(rest.first(4));
    }
  }

  std::array<std::uint8_t, 80> key_{};
  std::size_t key_size_ = 0;
};

class Surveyor {
 public:
  explicit Surveyor(std::span<const std::uint16_t> usnic_ports) : usnic_ports_(usnic_ports) {}

  /// False if it is too much.
  bool read(InputStream& input, std::size_t index) {
    survey.ranges[index].first = survey.sightings.size();
    std::map<std::uint64_t, PointIndex> interfaces;
    PacketFile file(input);
    const auto has_room = [&] {
      return survey.sightings.size() < Survey::capacity && survey.points.size() < no_point;
    };
    for (auto record = file.next(); record && has_room(); record = file.next()) {
      const auto [point, is_new] = interfaces.try_emplace(record->interface, survey.points.size());
      if (is_new) survey.points.push_back({{index}, input.name()});
      add(*record, point->second);
    }
    for (const auto& [interface, at] : interfaces) {
      Point& point = survey.points[at];
      point.end = std::max(point.end, file.summary().stop_time);
      if (interfaces.size() > 1)
        point.name = fmt::format("interface {} of {}", interface, point.name);
    }
    survey.ranges[index].second = survey.sightings.size();
    input.rewind();
    return has_room();
  }

  Survey survey;

 private:
  void add(const PacketFile::Record& record, PointIndex at) {
    Point& point = survey.points[at];
    ++point.frame_count;
    point.start = std::min(point.start, record.time);
    point.end = std::max(point.end, record.time);
    Sighting& sighting = survey.sightings.emplace_back(record.time);
    sighting.point = at;
    Identity identity(record, usnic_ports_);
    if (!identity.sort) return;
    survey.prints.emplace_back(identity.hash(), survey.sightings.size() - 1);
    roce::verify(identity.packet, record.bytes);
    sighting.flow = flow_for(identity);
    sighting.size = static_cast<std::uint16_t>(std::min<std::size_t>(identity.size, UINT16_MAX));
    sighting.hop_limit = identity.hop_limit;
    sighting.sort = *identity.sort;
    sighting.is_damaged = identity.packet.is_damaged();
    Flow& flow = survey.flows[sighting.flow];
    flow.ids_move = flow.ids_move || flow.first_id != identity.packet.ip_id;
  }

  std::uint32_t flow_for(const Identity& identity) {
    const roce::Packet& packet = identity.packet;
    const auto [flow, is_new] = flows_.try_emplace(
        {packet.source.bytes, packet.destination.bytes, identity.port}, survey.flows.size());
    if (!is_new) return flow->second;
    const auto [hosts, are_new] =
        hosts_.try_emplace(std::minmax(packet.source, packet.destination), survey.hosts.size());
    if (are_new) survey.hosts.push_back(hosts->first);
    survey.flows.push_back({.hosts = hosts->second,
                            .is_reversed = packet.destination < packet.source,
                            .first_id = packet.ip_id});
    return flow->second;
  }

  using AddressBytes = decltype(roce::Address::bytes);
  std::span<const std::uint16_t> usnic_ports_;
  std::map<std::pair<roce::Address, roce::Address>, std::uint32_t> hosts_;
  boost::unordered_flat_map<std::tuple<AddressBytes, AddressBytes, std::uint64_t>, std::uint32_t>
      flows_;
};

}  // namespace

bool Survey::finds_shared_packet(std::span<InputStream> inputs,
                                 std::span<const std::uint16_t> usnic_ports) {
  constexpr std::size_t sample_size = 65'536;
  // The interfaces of one file have begun together, so its head tells.
  const std::uint64_t last_frame = inputs.size() == 1 ? sample_size : UINT64_MAX;
  // The sample is chosen by hash, so that a packet is in it at every point or at none.
  std::uint64_t highest_hash = UINT64_MAX;
  boost::unordered_flat_map<std::uint64_t, std::pair<const InputStream*, std::uint64_t>> sample;
  bool is_shared = false;
  for (InputStream& input : inputs) {
    PacketFile file(input);
    for (auto record = file.next(); record && record->frame <= last_frame && !is_shared;
         record = file.next()) {
      const Identity identity(*record, usnic_ports);
      const std::uint64_t hash = identity.hash();
      if (!identity.sort || hash > highest_hash) continue;
      const std::pair<const InputStream*, std::uint64_t> here(&input, record->interface);
      is_shared = sample.try_emplace(hash, here).first->second != here;
      if (sample.size() < sample_size) continue;
      highest_hash /= 2;
      boost::unordered::erase_if(sample, [&](const auto& it) { return it.first > highest_hash; });
    }
    input.rewind();
    if (is_shared) break;
  }
  return is_shared;
}

std::optional<Survey> Survey::of(std::span<InputStream> inputs,
                                 std::span<const std::uint16_t> usnic_ports) {
  Surveyor surveyor(usnic_ports);
  surveyor.survey.ranges.resize(inputs.size());
  std::vector<std::tuple<Time, std::size_t, std::string_view, std::size_t>> order;
  for (InputStream& input : inputs) {
    const Time start = PacketFile(input).next().value_or(PacketFile::Record()).time;
    order.emplace_back(start, input.name().size(), input.name(), order.size());
    input.rewind();
  }
  std::ranges::sort(order);
  for (const auto& [start, size, name, index] : order)
    if (!surveyor.read(inputs[index], index)) return std::nullopt;
  surveyor.survey.index();
  return std::move(surveyor.survey);
}

void Survey::index() {
  std::ranges::sort(prints, [&](const Print& one, const Print& other) {
    if (one.first != other.first) return one.first < other.first;
    return std::pair(sightings[one.second].point, one.second) <
           std::pair(sightings[other.second].point, other.second);
  });
  totals.clear();
  for (Sighting& it : sightings)
    if (it.flow != no_index) it.ordinal = totals[{it.point, flows[it.flow].direction()}]++;
}

void Survey::for_each_shared(const std::function<void(std::span<Run>)>& visit) const {
  std::vector<Run> runs;
  for (auto first = prints.begin(); first != prints.end();) {
    const PointIndex point = sightings[first->second].point;
    const auto end = std::find_if(first, prints.end(), [&](const Print& it) {
      return it.first != first->first || sightings[it.second].point != point;
    });
    runs.emplace_back(first, end);
    if (end == prints.end() || end->first != first->first) {
      if (runs.size() > 1) visit(runs);
      runs.clear();
    }
    first = end;
  }
}

}  // namespace fabscope::points
