#include <fmt/core.h>

#include <map>
#include <unordered_map>

#include "core/sim/machine.h"
#include "core/transports/roce/capture/capture_analysis.h"
#include "core/transports/roce/rules/request_stream.h"
#include "core/transports/roce/rules/responder_rules.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {
namespace {

/// Sorts the packets at each simulated port into flows, and hands them to the watchers of the end
/// behind that port. Imported packets, seen somewhere between the ends, go to a CaptureAnalysis.
class WireRules final : public Analyser {
 public:
  explicit WireRules(const Court& court)
      : Analyser(court, {Kind::message, Kind::state, Kind::object}) {}

  void judge(const Event& event) override {
    if (event.kind() == Kind::message) {
      const auto framing = framing_of(event.layout);
      if (framing && event.action == Action::observed)
        capture().on_packet(event, dissect(*framing, event.bytes));
      else if (framing && event.action != Action::dropped)
        on_packet(event, dissect(*framing, event.bytes));
    } else if (event.action == Action::created) {
      if (network_ == ObjectId::none && event.name == network_actor) network_ = event.object;
    } else if (const auto path = Path::of(event)) {
      if (state_.find(event.object_at(path_change::tap)) == nullptr)
        capture().on_path(event, *path);
      else
        on_path(event, *path);
    } else if (const auto end = ends_.find(event.object); end != ends_.end()) {
      // Any later state without a path is an error or a reset.
      end->second->requests.close(event.time, event.values[state_change::halted] != 0);
      flows_.erase(end->second->outward);
      flows_.erase(end->second->inward);
      closed_.push_back(end->second->endpoint);
      ends_.erase(end);
    } else if (capture_ ||
               (event.name == capture_state::begun && event.transport == transport_name)) {
      capture().on_other(event);
    }
  }

  void foresee(std::span<const Event> events) const {
    if (capture_) capture_->foresee(events);
  }

  void finish() override {
    for (const auto& [id, end] : ends_) end->requests.close(state_.time(), false);
    if (capture_) capture_->finish();
  }

  [[nodiscard]] std::vector<ConnectionSummary> connections() const override {
    std::vector<ObservedEndpoint> endpoints = closed_;
    for (const auto& [id, end] : ends_) endpoints.push_back(end->endpoint);
    std::ranges::sort(endpoints, {}, &ObservedEndpoint::queue_pair);
    std::vector<ConnectionSummary> summaries;
    std::map<std::tuple<Address, Qpn, Address, Qpn>, std::size_t> awaited;
    for (const ObservedEndpoint& endpoint : endpoints) {
      const Path& path = endpoint.path;
      if (const auto other =
              awaited.extract({path.local, path.qpn, path.remote, path.remote_qpn})) {
        summaries[other.mapped()].ends[1].queue_pair = endpoint.queue_pair;
        summaries[other.mapped()].traffic += endpoint.traffic;
        continue;
      }
      awaited[{path.remote, path.remote_qpn, path.local, path.qpn}] = summaries.size();
      summaries.push_back(
          {{{{path.local, path.qpn, endpoint.queue_pair}, {path.remote, path.remote_qpn}}},
           endpoint.traffic});
    }
    if (capture_) std::ranges::move(capture_->connections(), std::back_inserter(summaries));
    return summaries;
  }

 private:
  /// Packets carry no source QP, and QP numbers repeat across hosts.
  struct FlowKey {
    Qpn dest_qp{};
    ObjectId tap = ObjectId::none;
    Address source;
    Address destination;

    bool operator==(const FlowKey&) const = default;
  };
  struct FlowHash {
    std::size_t operator()(const FlowKey& key) const {
      // The last bytes tell the hosts of one network apart.
      const std::uint64_t hosts = read_big_endian(ByteView(key.source.bytes).last(8)) * 31 +
                                  read_big_endian(ByteView(key.destination.bytes).last(8));
      return hosts << 40U ^ raw(key.tap) << 24U ^ raw(key.dest_qp);
    }
  };
  struct End {
    explicit End(const Judge& judge) : requests(judge, endpoint) {}

    ObservedEndpoint endpoint;
    RequestStream requests;
    std::optional<ResponderRules> responder;
    FlowKey outward;
    FlowKey inward;
  };
  struct Flow {
    std::shared_ptr<End> sender;
    std::shared_ptr<End> receiver;
  };

  CaptureAnalysis& capture() {
    if (!capture_) capture_ = std::make_unique<CaptureAnalysis>(*this, state_, network_);
    return *capture_;
  }

  void on_path(const Event& event, const Path& path) {
    const ObjectId tap = event.object_at(path_change::tap);
    const FlowKey outward{path.remote_qpn, tap, path.local, path.remote};
    std::shared_ptr<End>& end = flows_[outward].sender;
    if (!end) end = std::make_shared<End>(*this);
    const Object* port = state_.find(tap);
    const std::uint32_t learnt_mtu = end->endpoint.path.mtu;
    end->endpoint = {.path = path,
                     .queue_pair = event.object,
                     .device = port == nullptr ? ObjectId::none : port->parent,
                     .network = network_,
                     .user = owner_of(event.object),
                     .peer = owner_of(event.object),
                     .traffic = end->endpoint.traffic};
    if (path.mtu == 0) end->endpoint.path.mtu = learnt_mtu;
    end->outward = outward;
    end->inward = {path.qpn, tap, path.remote, path.local};
    if (path.send_psn) end->requests.start_at(*path.send_psn);
    if (path.receive_psn && !end->responder)
      end->responder.emplace(*this, end->endpoint, *path.receive_psn);
    flows_[end->inward].receiver = end;
    ends_[event.object] = end;
  }

  /// Returns false for a packet that cannot be followed.
  bool check_integrity(const Event& event, const Packet& packet) {
    if (packet.form == Packet::Form::foreign || packet.form == Packet::Form::pause) return false;
    const bool misshapen = packet.form != Packet::Form::sound || packet.cut;
    if (!misshapen && packet.icrc != Crc::bad) return true;

    const std::string what = packet_text(packet);
    if (event.action == Action::delivered) {
      report(rule::bad_icrc, Evidence::of(event), network_,
             fmt::format("{} is damaged: {}", what,
                         misshapen ? shape_problem(packet) : "its ICRC does not verify"));
      for (const auto& [id, end] : ends_)
        end->requests.on_damaged(packet, event.bytes, end->inward.tap == event.object);
      return false;
    }
    if (misshapen)
      report(rule::malformed, event, fmt::format("{}: {}", what, shape_problem(packet)));
    else
      report(rule::wrong_icrc, event, fmt::format("{} leaves its sender with a wrong ICRC", what));
    // Its place in the stream still counts.
    return !misshapen && packet.info.is_request();
  }

  /// A packet at a port, which concerns only the end behind that port.
  void on_packet(const Event& event, const Packet& packet) {
    if (!check_integrity(event, packet) || service_of(packet.opcode) != Service::rc) return;
    const auto flow =
        flows_.find({packet.dest_qp, event.object, packet.source, packet.destination});
    if (flow == flows_.end()) return;
    const bool leaving = event.action == Action::sent;
    End* end = leaving ? flow->second.sender.get() : flow->second.receiver.get();
    if (end == nullptr) return;
    const ObservedPacket seen{packet, event.time, Evidence::of(event)};
    const OpcodeInfo& info = packet.info;
    if (info.is_request() && leaving) end->requests.on_request(seen);
    if (info.is_response() && !leaving) end->requests.on_response(seen);
    if (!end->responder) return;
    if (info.is_request() && !leaving) end->responder->on_request(seen);
    if (info.is_response() && leaving) end->responder->on_response(seen);
  }

  ObjectId network_ = ObjectId::none;
  std::unordered_map<FlowKey, Flow, FlowHash> flows_;
  std::map<ObjectId, std::shared_ptr<End>> ends_;
  std::vector<ObservedEndpoint> closed_;
  std::unique_ptr<CaptureAnalysis> capture_;
};

}  // namespace

RuleSet wire_rules() {
  return {{&rule::loss,
           &rule::read_loss,
           &rule::capture_drop,
           &rule::reorder,
           &rule::go_back_n,
           &rule::timeout,
           &rule::retry_exhausted,
           &rule::rnr,
           &rule::rnr_exhausted,
           &rule::access_error,
           &rule::remote_error,
           &rule::bad_icrc,
           &rule::congestion,
           &rule::pause,
           &rule::connect_failed,
           &rule::malformed,
           &rule::wrong_icrc,
           &rule::psn_skipped,
           &rule::segmentation,
           &rule::ack_unsent,
           &rule::went_backwards,
           &rule::nak_repeated,
           &rule::resend_differs,
           &rule::atomic_differs,
           &rule::rnr_too_soon,
           &rule::retry_limit,
           &rule::after_fatal,
           &rule::psn_overlap,
           &rule::unanswered,
           &rule::unfinished_message,
           &rule::not_followed},
          make_judge<WireRules>};
}

}  // namespace fabscope::roce
