#include <fmt/core.h>

#include <map>

#include "core/sim/machine.h"
#include "core/transports/roce/request_stream.h"
#include "core/transports/roce/responder_watch.h"
#include "core/transports/roce/rules.h"

namespace fabscope::roce {
namespace {

/// Sorts the packets of each tap into flows, and hands them to the watchers of the two ends.
class WireJudge final : public Judge {
 public:
  explicit WireJudge(const Court& court)
      : Judge(court, {Kind::message, Kind::state, Kind::object}) {}

  void judge(const Event& event) override {
    if (event.kind() == Kind::message) {
      if (const auto framing = framing_of(event.layout); framing && event.action != Action::dropped)
        on_packet(event, dissect(*framing, event.bytes));
    } else if (event.action == Action::created) {
      if (network_ == ObjectId::none && event.name == network_actor) network_ = event.object;
    } else if (const auto path = Path::of(event)) {
      on_path(event, *path);
    } else if (const auto end = ends_.find(event.object); end != ends_.end()) {
      // Any later state without a path is an error or a reset.
      end->second->requests->close(event.time, event.values[state_change::halted] != 0);
      flows_.erase(end->second->outward);
      flows_.erase(end->second->inward);
      ends_.erase(end);
    }
  }

  void finish() override {
    for (const auto& [key, flow] : flows_)
      for (const End* end : {flow.sender.get(), flow.unknown_receiver.get()})
        if (end != nullptr) end->requests->close(state_.time(), false);
  }

 private:
  /// Packets carry no source QP, and QP numbers repeat across hosts.
  struct FlowKey {
    Qpn dest_qp{};
    ObjectId tap = ObjectId::none;
    Address source;
    Address destination;

    auto operator<=>(const FlowKey&) const = default;
  };
  struct End {
    End(const Judge& judge, const Party& known)
        : party(known), requests(std::make_unique<RequestStream>(judge, party)) {}

    Party party;
    std::unique_ptr<RequestStream> requests;
    std::optional<ResponderWatch> responder;
    FlowKey outward;
    FlowKey inward;
  };
  struct Flow {
    std::shared_ptr<End> sender;
    std::shared_ptr<End> receiver;
    std::unique_ptr<End> unknown_receiver;  ///< Of the responses that no request can be found for.
  };

  void on_path(const Event& event, const Path& path) {
    const ObjectId tap = event.object_at(path_change::tap);
    const FlowKey outward{path.remote_qpn, tap, path.local, path.remote};
    std::shared_ptr<End>& end = flows_[outward].sender;
    if (!end) end = std::make_shared<End>(*this, Party{});
    const Object* port = state_.find(tap);
    const auto* pair = state_.find<QueuePairState>(event.object);
    const ObjectId node = pair == nullptr ? ObjectId::none : pair->node;
    const std::uint32_t learnt_mtu = end->party.path.mtu;
    end->party = {.path = path,
                  .queue_pair = event.object,
                  .at_tap = port != nullptr,
                  .paired = true,
                  .device = port == nullptr ? node : port->parent,
                  .network = network_,
                  .user = port == nullptr ? node : owner_of(event.object)};
    if (path.mtu == 0) end->party.path.mtu = learnt_mtu;
    end->outward = outward;
    end->inward = {path.qpn, tap, path.remote, path.local};
    if (path.send_psn) end->requests->start_at(*path.send_psn);
    if (path.receive_psn && !end->responder)
      end->responder.emplace(*this, end->party, *path.receive_psn);
    flows_[end->inward].receiver = end;
    ends_[event.object] = end;
  }

  /// Returns false for a packet that cannot be followed.
  bool check_integrity(const Event& event, const Packet& packet) {
    if (packet.form == Packet::Form::foreign || packet.form == Packet::Form::pause) return false;
    const bool snapped = event.action == Action::observed &&
                         event.values[imported_packet::length] > event.bytes.size();
    const bool whole = packet.form == Packet::Form::sound && !packet.cut;
    const bool misshapen = packet.form == Packet::Form::malformed || (!whole && !snapped);
    // A request that the capture cut after its BTH still has its place in the stream.
    if (!misshapen && packet.icrc != Crc::bad)
      return packet.form == Packet::Form::sound || packet.info.is_request();

    const std::string what = fmt::format("{} with PSN {} from {}", opcode_name(packet.opcode),
                                         packet.psn.value(), packet.source.text());
    const std::string_view problem =
        packet.problem.empty() ? "it is shorter than it says" : packet.problem;
    if (misshapen && event.action != Action::delivered)
      report(rule::malformed, event, fmt::format("{}: {}", what, problem));
    else if (event.action == Action::sent)
      report(rule::wrong_icrc, event, fmt::format("{} leaves its sender with a wrong ICRC", what));
    else
      report(
          rule::bad_icrc, Evidence::of(event), network_,
          fmt::format("{} is damaged: {}", what, misshapen ? problem : "its ICRC does not verify"));
    // Its place in the stream still counts, unless it was the receiver that saw it damaged.
    return !misshapen && event.action != Action::delivered && packet.info.is_request();
  }

  void on_packet(const Event& event, const Packet& packet) {
    const Service service = service_of(packet.opcode);
    if (!check_integrity(event, packet) ||
        (service != Service::rc && service != Service::uc && service != Service::xrc))
      return;
    const ByteView headers = event.bytes.first(std::min(
        event.bytes.size(), packet.payload_offset == 0 ? SIZE_MAX : packet.payload_offset));
    if (event.action == Action::observed) {
      on_observed({packet, event.time, Evidence::of(event), crc32(headers)}, event.actor);
    } else if (service == Service::rc) {
      const auto flow =
          flows_.find({packet.dest_qp, event.object, packet.source, packet.destination});
      if (flow != flows_.end())
        on_tapped({packet, event.time, Evidence::of(event)}, flow->second,
                  event.action == Action::sent);
    }
  }

  /// A packet at a port, which concerns only the end behind that port.
  static void on_tapped(const Sighting& sighting, const Flow& flow, bool leaving) {
    End* end = leaving ? flow.sender.get() : flow.receiver.get();
    if (end == nullptr) return;
    const OpcodeInfo& info = sighting.packet.info;
    if (info.is_request() && leaving) end->requests->on_request(sighting);
    if (info.is_response() && !leaving) end->requests->on_response(sighting);
    if (!end->responder) return;
    if (info.is_request() && !leaving) end->responder->on_request(sighting);
    if (info.is_response() && leaving) end->responder->on_response(sighting);
  }

  /// A packet somewhere between the ends, sent by `host`.
  void on_observed(const Sighting& sighting, ObjectId host) {
    const Packet& packet = sighting.packet;
    Flow& flow = flows_[{packet.dest_qp, ObjectId::none, packet.source, packet.destination}];
    const auto unpaired = [&](const Path& path, ObjectId requester) {
      return std::make_unique<End>(
          *this, Party{.path = path, .device = requester, .network = network_, .user = requester});
    };
    if (packet.info.is_request()) {
      if (!flow.sender)
        flow.sender = unpaired(
            {.local = packet.source, .remote = packet.destination, .remote_qpn = packet.dest_qp},
            host);
      End& end = *flow.sender;
      if (end.requests->is_from_successor(sighting)) {
        end.requests->close(sighting.time, false);
        end.party.path.mtu = 0;
        end.requests = std::make_unique<RequestStream>(*this, end.party);
      }
      end.requests->on_request(sighting);
    } else if (packet.info.is_response() && flow.receiver && flow.receiver->requests->started()) {
      flow.receiver->requests->on_response(sighting);
    } else if (packet.info.is_response()) {
      const auto* target = state_.find<QueuePairState>(sighting.evidence.object);
      if (!flow.unknown_receiver)
        flow.unknown_receiver =
            unpaired({.local = packet.destination, .remote = packet.source, .qpn = packet.dest_qp},
                     target == nullptr ? host : target->node);
      flow.unknown_receiver->requests->on_stray_response(sighting);
    }
  }

  ObjectId network_ = ObjectId::none;
  std::map<FlowKey, Flow> flows_;
  std::map<ObjectId, std::shared_ptr<End>> ends_;
};

}  // namespace

RuleSet wire_rules() {
  return {
      {&rule::loss,           &rule::lost_response,  &rule::capture_drop,    &rule::reorder,
       &rule::go_back_n,      &rule::timeout,        &rule::retry_exhausted, &rule::rnr,
       &rule::rnr_exhausted,  &rule::access_error,   &rule::remote_error,    &rule::bad_icrc,
       &rule::malformed,      &rule::wrong_icrc,     &rule::psn_skipped,     &rule::segmentation,
       &rule::ack_unsent,     &rule::went_backwards, &rule::nak_repeated,    &rule::resend_differs,
       &rule::atomic_differs, &rule::rnr_too_soon,   &rule::retry_limit,     &rule::after_fatal},
      make_judge<WireJudge>};
}

}  // namespace fabscope::roce
