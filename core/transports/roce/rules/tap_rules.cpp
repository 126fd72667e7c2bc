#include "core/transports/roce/rules/tap_rules.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "core/transports/roce/rules/facts.h"
#include "core/transports/roce/rules/request_stream.h"
#include "core/transports/roce/rules/responder_rules.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {
namespace {

/// Sorts the packets at each simulated port into flows, and hands them to the followers of the end
/// behind that port.
class TapRules final : public Judge {
 public:
  explicit TapRules(const Court& court) : Judge(court) {
    // Other transports' devices have such queue pairs too.
    on({Action::sent, Action::delivered}, &TapRules::on_packet);
    on(Action::changed, &TapRules::on_state);
    on(Action::destroyed, &TapRules::close_end);
    on(own({Action::injected, Action::dropped}).about(ObjectType::port), &TapRules::on_fault);
    on(Interest(Action::injected).about(ObjectType::queue_pair),
       [this](const Event&) { troubles_.has_forgery = true; });
    on(own(Action::delivered).named(names::completion), [this](const Event& event) {
      if (const auto* end = entry_or_null(ends_, event.object);
          end != nullptr && !(*end)->is_shared)
        (*end)->requests.on_completion(event, event.as<CompletionValues>().status);
    });
  }

  void finish() override {
    for (const auto& [id, end] : ends_) end->requests.close(state_.time(), false);
  }

  [[nodiscard]] std::vector<ConnectionSummary> connections() const {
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
      summaries.push_back(endpoint.summary(ObjectId::none));
    }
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
    explicit End(const LinkTroubles& troubles) : requests(endpoint, troubles) {}

    ObservedEndpoint endpoint;
    RequestStream requests;
    std::optional<ResponderRules> responder;
    FlowKey outward;
    FlowKey inward;
    /// Two queue pairs of one adapter were given the same peer, and their packets look alike.
    bool is_shared = false;
  };
  struct Flow {
    std::shared_ptr<End> sender;
    std::shared_ptr<End> receiver;
  };

  void on_fault(const Event& event) {
    if (event.action == Action::dropped) --troubles_.in_flight_count;
    if (event.name == fault_names[raw(FaultType::duplicate)]) ++troubles_.in_flight_count;
    // A drop has an event of its own, as has a packet for a dead node.
    if (event.name != fault_names[raw(FaultType::drop)]) ++troubles_.strike_count;
  }

  void on_state(const Event& event) {
    // Any later state without a path is an error or a reset.
    if (const std::optional<Path> path = Path::of(event))
      on_path(event, *path);
    else
      close_end(event);
  }

  void close_end(const Event& event) {
    const auto entry = ends_.extract(event.object);
    if (entry.empty()) return;
    End& end = *entry.mapped();
    end.requests.close(event.time, event.as<StateChange>().halted);
    ++troubles_.strike_count;
    leave(end.outward, &Flow::sender, end);
    leave(end.inward, &Flow::receiver, end);
    closed_.push_back(end.endpoint);
  }

  /// Two queue pairs of one adapter share their flows.
  void leave(const FlowKey& key, std::shared_ptr<End> Flow::* role, const End& end) {
    const auto found = flows_.find(key);
    if (found == flows_.end()) return;
    Flow& flow = found->second;
    if ((flow.*role).get() == &end) flow.*role = nullptr;
    if (!flow.sender && !flow.receiver) flows_.erase(found);
  }

  void on_path(const Event& event, const Path& path) {
    const ObjectId tap = event.as<PathChange>().tap;
    const Object* port = state_.find(tap);
    if (port == nullptr) return;
    const FlowKey outward{path.remote_qpn, tap, path.local, path.remote};
    std::shared_ptr<End> end = flows_[outward].sender;
    if (end && end->endpoint.queue_pair != event.object && !std::exchange(end->is_shared, true))
      report(rule::shared_peer, event, owner_of(event.object),
             "{} and {} both send to {}, so the packet rules are not applied to either",
             state_.name(end->endpoint.queue_pair), state_.name(event.object),
             end_text(path.remote, path.remote_qpn));
    if (!end) end = flows_[outward].sender = std::make_shared<End>(troubles_);
    const std::uint32_t learnt_mtu = end->endpoint.path.mtu;
    end->endpoint = {.judge = this,
                     .path = path,
                     .queue_pair = event.object,
                     .device = port->parent,
                     .network = facts_.network,
                     .user = owner_of(event.object),
                     .peer = owner_of(event.object),
                     .traffic = end->endpoint.traffic};
    if (path.mtu == 0) end->endpoint.path.mtu = learnt_mtu;
    end->outward = outward;
    end->inward = {path.qpn, tap, path.remote, path.local};
    if (path.send_psn) end->requests.start_at(*path.send_psn);
    if (path.receive_psn && !end->responder)
      end->responder.emplace(end->endpoint, *path.receive_psn);
    flows_[end->inward].receiver = end;
    if (const auto* peer = entry_or_null(ends_, event.as<PathChange>().peer)) {
      const Path& other = (*peer)->endpoint.path;
      if (path.starts_apart_from(other) || other.starts_apart_from(path)) {
        end->requests.excuse_retries();
        (*peer)->requests.excuse_retries();
      }
    }
    ends_[event.object] = std::move(end);
  }

  /// Returns false for a packet that cannot be followed.
  bool check_integrity(const Event& event, const Packet& packet) {
    if (packet.form == Packet::Form::foreign || packet.form == Packet::Form::pause) return false;
    const bool misshapen = packet.form != Packet::Form::sound || packet.cut;
    if (!misshapen && packet.icrc != Crc::bad) return true;

    const std::string what = packet_text(packet);
    if (event.action == Action::delivered) {
      report(rule::bad_icrc, event, facts_.network, "{} is damaged: {}", what,
             misshapen ? shape_problem(packet) : "its ICRC does not verify");
      for (const auto& [id, end] : ends_)
        end->requests.on_damaged(packet, event.bytes, end->inward.tap == event.object);
      return false;
    }
    if (misshapen)
      report(rule::malformed, event, "{}: {}", what, shape_problem(packet));
    else
      report(rule::wrong_icrc, event, "{} leaves its sender with a wrong ICRC", what);
    // Its place in the stream still counts.
    return !misshapen && packet.info.is_request();
  }

  /// A packet at a port, which concerns only the end behind that port.
  void on_packet(const Event& event) {
    const std::optional<Framing> framing = framing_of(event.layout);
    if (!framing) return;
    const Packet packet = dissect(*framing, event.bytes);
    const bool leaving = event.action == Action::sent;
    if (!leaving) --troubles_.in_flight_count;
    if (check_integrity(event, packet) && service_of(packet.opcode) == Service::rc)
      follow({packet, event.time, event}, event.object, leaving);
    if (leaving) ++troubles_.in_flight_count;
  }

  void follow(const ObservedPacket& seen, ObjectId tap, bool leaving) {
    const Packet& packet = seen.packet;
    const OpcodeInfo& info = packet.info;
    const auto flow = flows_.find({packet.dest_qp, tap, packet.source, packet.destination});
    End* end = nullptr;
    if (flow != flows_.end()) end = (leaving ? flow->second.sender : flow->second.receiver).get();
    const bool is_refused = info.is_request() ? end == nullptr || !end->responder
                                              : packet.syndrome() >= aeth::rnr_nak &&
                                                    packet.syndrome() < aeth::reserved;
    if (!leaving && is_refused) ++troubles_.strike_count;
    if (end == nullptr || end->is_shared) return;
    if (info.is_request() && leaving) end->requests.on_request(seen);
    if (info.is_response() && !leaving) end->requests.on_response(seen);
    if (!end->responder) return;
    if (info.is_request() && !leaving) end->responder->on_request(seen);
    if (info.is_response() && leaving) end->responder->on_response(seen);
  }

  const Facts& facts_ = facts<Facts>();
  LinkTroubles troubles_;
  boost::unordered_flat_map<FlowKey, Flow, FlowHash> flows_;
  std::map<ObjectId, std::shared_ptr<End>> ends_;
  std::vector<ObservedEndpoint> closed_;
};

}  // namespace

std::unique_ptr<Judge> make_tap_rules(const Court& court) { return make_judge<TapRules>(court); }

std::vector<ConnectionSummary> tapped_connections(const Checker& checker) {
  return checker.find_judge<TapRules>()->connections();
}

}  // namespace fabscope::roce
