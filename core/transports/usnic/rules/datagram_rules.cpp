// What a packet capture shows of datagrams. Nothing acknowledges them, so a loss shows only in an
// ICMP error, or between two capture points.

#include <map>

#include "core/rules/blockage.h"
#include "core/sim/machine.h"
#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"
#include "core/transports/usnic/wire/icmp.h"

namespace fabscope::usnic {
namespace {

constexpr Rule unreachable{
    "usnic.unreachable", Severity::error, "Datagrams do not reach their endpoint",
    "A router or the peer's host refuses them, or they all vanish between two capture points. "
    "Their sends complete all the same, so the program only hangs or times out."};
constexpr Rule bad_datagram{
    "usnic.damaged", Severity::warning, "A datagram is damaged",
    "A bad IP or UDP checksum completes its receive with FI_ECRC. usNIC sends no fragments, and no "
    "lengths that disagree. Suspect a device on the path that rewrites headers."};

/// So many losses in a row are not taken for chance.
constexpr std::uint64_t blocked_count = 3;

/// A host's stack leaves the sum of the pseudo-header, for its adapter to complete.
bool awaits_offload(ByteView bytes) {
  const ByteView ip = bytes.subspan(frame::ip_offset);
  const std::uint64_t sum =
      ipv4::src.get(ip) + ipv4::dst.get(ip) + udp_protocol + frame::udp_length.get(bytes);
  return (udp::checksum.get(bytes.subspan(frame::udp_offset)) ^ internet_checksum({}, sum)) ==
         UINT16_MAX;
}

std::string_view damage_of(ByteView bytes, const Frame& parts) {
  constexpr BitField more_fragments{"ip.flags.mf", 6, 2, Format::decimal, {13, 13}};
  const ByteView ip = bytes.subspan(frame::ip_offset);
  if (!parts.ip_checksum_ok && ipv4::checksum.get(ip) != 0) return "a bad IP checksum";
  if (more_fragments.get(ip) != 0) return "only a first fragment";
  if (frame::ip_length.get(bytes) != frame::udp_length.get(bytes) + ipv4::size)
    return "IP and UDP lengths that disagree";
  const bool is_whole = parts.payload.size() + udp::size == frame::udp_length.get(bytes);
  return is_whole && !parts.udp_checksum_ok && !awaits_offload(bytes) ? "a bad UDP checksum" : "";
}

std::string host_text(const SocketAddress& address) {
  const std::string text = address.text();
  return text.substr(0, text.find(':'));
}

std::string refusal_text(const IcmpError& error) {
  if (error.is_expiry())
    return "their TTL runs out. usNIC sends with a TTL of 8, so the route is too long, or a loop";
  if (error.is_too_large())
    return fmt::format("they are too large for its next link{}. Use one MTU on the whole path",
                       error.mtu == 0 ? "" : fmt::format(", whose MTU is {}", error.mtu));
  if (error.is_closed_port())
    return "no endpoint has that port. Compare the address with the peer's fi_getname";
  return fmt::format(
      "the destination is unreachable (ICMP code {}). Look at its routes, ARP entries and filters",
      error.code);
}

class DatagramRules final : public Judge {
 public:
  explicit DatagramRules(const Court& court) : Judge(court) {
    on(own(Action::observed), &DatagramRules::on_frame);
  }

  void finish() override {
    for (const auto& [ends, flow] : flows_) {
      const std::string name =
          fmt::format("from {} to {}", flow.source.text(), flow.destination.text());
      for (const auto& [problem, tally] : flow.damage)
        report(bad_datagram, tally.evidence, network(), "{} {} with {}{}",
               counted(tally.count, "datagram"), name, problem, tally.remark);
      for (const auto& [kind, tally] : flow.refusals) {
        // A peer that has closed its endpoint may well get a last datagram.
        const bool has_closed = kind == std::pair(IcmpError::unreachable, IcmpError::closed_port) &&
                                flows_.contains({ends.second, ends.first});
        report(has_closed ? rule::dropped : unreachable, tally.evidence, network(),
               "ICMP refuses {} {}{}", counted(tally.count, "datagram"), name, tally.remark);
      }
      for (const auto& [points, stretch] : flow.stretches) report_losses(flow, name, stretch);
    }
  }

 private:
  struct Tally {
    Evidence evidence;
    std::string remark;
    ObjectId point = ObjectId::none;
    std::uint64_t count = 0;
  };
  /// The losses between two points.
  struct Stretch {
    TrackedPacket first;
    Evidence evidence;
    Blockage all;
    std::uint64_t count = 0;
    std::optional<Blockage> latest;  ///< Those since the last datagram that arrived.
    std::uint64_t latest_count = 0;
  };
  struct Flow {
    SocketAddress source;
    SocketAddress destination;
    std::uint64_t count = 0;
    std::map<std::string_view, Tally> damage;
    std::map<std::pair<std::uint8_t, std::uint8_t>, Tally> refusals;  ///< By ICMP type and code.
    std::map<std::pair<ObjectId, ObjectId>, Stretch> stretches;
  };

  Flow& flow_of(const Frame& parts) {
    const auto key = [](const SocketAddress& it) { return std::uint64_t{it.ip} << 16U | it.port; };
    return flows_
        .try_emplace({key(parts.source.address), key(parts.destination.address)},
                     parts.source.address, parts.destination.address)
        .first->second;
  }

  /// An import makes it right after the machine.
  [[nodiscard]] ObjectId network() const {
    for (std::uint32_t id = 1; state_.find(ObjectId{id}) != nullptr; ++id)
      if (state_.name(ObjectId{id}) == network_actor) return ObjectId{id};
    return ObjectId::none;
  }

  void on_frame(const Event& event) {
    if (event.layout != frame::layout) return;
    const bool is_tracked = event.has<TrackedPacket>();
    const auto tracked = event.as<TrackedPacket>();
    Evidence evidence = event;
    evidence.file = tracked.file;
    // What several points have is counted at the first that shows it.
    const auto count = [&](Tally& tally, const std::string& remark) {
      if (tally.count == 0) tally = {evidence, remark, tracked.point};
      if (tally.point == tracked.point) ++tally.count;
    };
    if (const std::optional<IcmpError> error = IcmpError::of(event.bytes)) {
      count(flow_of(error->datagram).refusals[{error->type, error->code}],
            fmt::format(": {} says that {}", state_.name(event.actor), refusal_text(*error)));
      return;
    }
    const Frame parts = Frame::of(event.bytes);
    if (!parts.is_udp) return;
    Flow& flow = flow_of(parts);
    if (const std::string_view problem = damage_of(event.bytes, parts); !problem.empty())
      count(flow.damage[problem], is_tracked ? " in " + state_.name(tracked.point) : "");
    if (!is_tracked || tracked.is_copy) return;
    ++flow.count;
    if (tracked.is_missing())
      note_loss(flow, tracked, evidence);
    else if (!tracked.is_final)
      for (auto& [points, stretch] : flow.stretches) stretch.latest_count = 0;
  }

  static void note_loss(Flow& flow, const TrackedPacket& tracked, const Evidence& evidence) {
    // The report counts these among what was not examined.
    if (tracked.passage != Passage::lost) return;
    Stretch& stretch = flow.stretches
                           .try_emplace({tracked.last_point, tracked.next_point}, tracked, evidence,
                                        Blockage(tracked))
                           .first->second;
    ++stretch.count;
    stretch.all.add(tracked);
    if (stretch.latest_count++ == 0 || !stretch.latest) stretch.latest.emplace(tracked);
    stretch.latest->add(tracked);
  }

  void report_losses(const Flow& flow, std::string_view name, const Stretch& stretch) const {
    const std::string seen =
        fmt::format("{} of {} {} {} in {} but not in {}", stretch.count,
                    counted(flow.count, "datagram"), name, stretch.count == 1 ? "is" : "are",
                    state_.name(stretch.first.last_point), state_.name(stretch.first.next_point));
    const auto report_blockage = [&](const Blockage& blockage) {
      report(unreachable, stretch.evidence, network(), "{}. {}", seen,
             blockage.text(host_text(flow.source), host_text(flow.destination), state_));
    };
    if (stretch.count >= blocked_count && stretch.all.is_by_size())
      report_blockage(stretch.all);
    else if (stretch.latest && stretch.latest_count >= blocked_count)
      report_blockage(*stretch.latest);
    else
      report(rule::dropped, stretch.evidence, network(),
             "{}: lost between the two, unless that capture missed some", seen);
  }

  std::map<std::pair<std::uint64_t, std::uint64_t>, Flow> flows_;
};

}  // namespace

RuleSet datagram_rules() {
  return {{&unreachable, &bad_datagram}, make_judge<DatagramRules>, transport_name};
}

}  // namespace fabscope::usnic
