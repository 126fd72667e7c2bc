// Endpoint states, ports, and the agreement of a connection's two ends.

#include <algorithm>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule bad_transition{
    "scif.bad-transition", Severity::error, "An endpoint changes state in a way that it cannot",
    "The change is not in the endpoint's state machine, or a DISCNCT ended a connection although "
    "only one of its two handles matched. Handles are reused, so a late one can name a stranger."};
constexpr Rule port_conflict{
    "scif.port-conflict", Severity::error, "A port has two owners, or a number that it cannot have",
    "A bound port is never 0, and an automatic one lies between 1088 and the last port. Look at "
    "what bind does when none is left."};
constexpr Rule ends_disagree{
    "scif.ends-disagree", Severity::error, "The two ends of a connection do not name each other",
    "With every ring drained, a CONNECTED endpoint has a CONNECTED peer that has its handle and "
    "port, and a node's count of connections is the number of such endpoints.",
    Premise::honest_peers};
constexpr Rule zombie_remains{
    "scif.zombie-remains", Severity::error, "A zombie remains after everything was closed",
    "A closed endpoint stays until both its lists of windows are empty. With no endpoint open and "
    "nothing mapped, no message will come to empty them.",
    Premise::honest_peers};

bool may_become(const Facts::Endpoint& endpoint, EndpointState next) {
  using enum EndpointState;
  const auto one_of = [next](std::initializer_list<EndpointState> states) {
    return std::ranges::count(states, next) != 0;
  };
  switch (endpoint.state) {
    case closed: return one_of({unbound, connecting});
    case unbound: return one_of({bound, connecting, closing});
    case bound: return one_of({listening, connecting, closing});
    case listening: return one_of({cllisten, closing});
    case cllisten: return next == closing;
    case connecting:
      return endpoint.accepted ? one_of({connected, closing}) : one_of({mapping, bound, closing});
    case mapping: return one_of({connected, bound, closing});
    case connected: return one_of({disconnected, closing}) || (endpoint.accepted && next == zombie);
    case closing: return one_of({disconnected, zombie});
    case disconnected: return one_of({closing, zombie});
    default: return false;
  }
}

class EndpointRules final : public Judge {
 public:
  explicit EndpointRules(const Court& court) : Judge(court) {
    on(own(Action::created), &Facts::made<PortCreation>, &EndpointRules::check_port);
    on(own(Action::created), &Facts::made<MmapCreation>, &EndpointRules::note_mapping);
    on(own(Action::destroyed), &EndpointRules::forget);
    on(own(Action::changed), &Facts::endpoint, &EndpointRules::check_transition);
    on(machine_becomes(machine_state::idle), &Facts::all_awake, &EndpointRules::check_ends);
  }

 private:
  using PortKey = std::pair<ObjectId, std::uint64_t>;

  void note_mapping(const Event& event, const MmapCreation& /*made*/) {
    mappings_.insert(event.object);
  }

  void forget(const Event& event) {
    mappings_.erase(event.object);
    if (const auto port = ports_.extract(event.object)) owned_.erase(port.mapped());
    reported_.erase(event.object);
  }

  void check_ends(const Event& event, const Facts& facts) {
    std::map<std::pair<ObjectId, std::uint64_t>, std::uint64_t> counts;
    bool all_closed = mappings_.empty();
    for (const auto& [id, endpoint] : facts.endpoints) {
      all_closed &= endpoint.state == EndpointState::zombie;
      if (endpoint.state != EndpointState::connected) continue;
      ++counts[{endpoint.driver, endpoint.peer_node}];
      if (facts.intact(endpoint.link) && !has_partner(endpoint) && reported_.insert(id).second)
        report(ends_disagree, {event.seq, id}, endpoint.driver,
               "{} is connected to {:#x} on node {}, which is not connected to it", state_.name(id),
               raw(endpoint.peer_handle), endpoint.peer_node);
    }
    for (const auto& [id, peer] : facts.peers) {
      const std::uint64_t* counted = entry_or_null(counts, {peer.driver, peer.node});
      const std::uint64_t count = counted == nullptr ? 0 : *counted;
      if (count != peer.connections && reported_.insert(id).second)
        report(ends_disagree, {event.seq, id}, peer.driver, "{} counts {} connections, but has {}",
               state_.path(id), peer.connections, count);
    }
    for (const auto& [id, endpoint] : facts.endpoints)
      if (all_closed && reported_.insert(id).second)
        report(zombie_remains, {event.seq, id}, endpoint.driver, "{} is never freed",
               state_.path(id));
  }

  [[nodiscard]] bool has_partner(const Facts::Endpoint& endpoint) const {
    if (facts_.orphans.contains({endpoint.link, endpoint.peer_handle})) return true;
    const ObjectId driver = facts_.driver_of(endpoint.driver, endpoint.peer_node);
    const Facts::Endpoint* other =
        entry_or_null(facts_.endpoints, facts_.named(driver, endpoint.peer_handle));
    return other != nullptr && other->state == EndpointState::connected &&
           other->peer_handle == endpoint.handle && other->peer_port == endpoint.port &&
           other->port == endpoint.peer_port;
  }

  void check_port(const Event& event, const PortCreation& made) {
    const Facts::Endpoint* endpoint = entry_or_null(facts_.endpoints, made.parent);
    if (endpoint == nullptr) return;
    const std::uint64_t port = made.port;
    const PortKey key{endpoint->driver, port};
    if (port == 0 || (made.automatic && (port < raw(first_automatic_port) ||
                                         port > facts_.drivers.at(endpoint->driver).last_port)))
      report(port_conflict, event, "port {} is handed out", port);
    else if (!owned_.insert(key).second)
      report(port_conflict, event, "port {} gets a second owner", port);
    else
      ports_[event.object] = key;
  }

  void check_transition(const Event& event, const Facts::Endpoint& endpoint) const {
    const auto next = state_named<EndpointState>(endpoint_state_names, event.name);
    if (!may_become(endpoint, next))
      report(bad_transition, event, "{} goes from {} to {}", state_.name(event.object),
             endpoint_state_names[raw(endpoint.state)], event.name);
    const Message* cause = facts_.handling(event.thread);
    if (next == EndpointState::disconnected && cause != nullptr && cause->uop == Opcode::discnct &&
        (cause->handle(0) != endpoint.peer_handle || cause->handle(1) != endpoint.handle))
      report(bad_transition, event,
             "a DISCNCT from {:#x} to {:#x} ends the connection from {:#x} to {:#x}",
             cause->payload[0], cause->payload[1], raw(endpoint.peer_handle), raw(endpoint.handle));
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, PortKey> ports_;
  std::set<PortKey> owned_;
  std::set<ObjectId> mappings_;
  std::set<ObjectId> reported_;
};

}  // namespace

RuleSet endpoint_rules() {
  return {{&bad_transition, &port_conflict, &ends_disagree, &zombie_remains},
          make_judge<EndpointRules>,
          transport_name};
}

}  // namespace fabscope::scif
