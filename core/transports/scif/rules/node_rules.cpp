// What the survivors do after a node has gone.

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule missed_removal{
    "scif.missed-removal", Severity::error, "A node goes on as if a removed one were still there",
    "Every survivor must stop its endpoints to the removed node. One that was not told keeps its "
    "old queue pair, and can neither reach the node nor link to it again once it is back.",
    Premise::honest_peers};
constexpr Rule after_removal{
    "scif.after-removal", Severity::error, "An endpoint sends to a node that has rebooted since",
    "Its handles are from the node's earlier life, and upstream would follow them as pointers. "
    "Removal has to stop every endpoint, the disconnected ones too."};

class NodeRules final : public Judge {
 public:
  explicit NodeRules(const Court& court) : Judge(court) {
    on(node_message_sent, &Facts::passage, &NodeRules::check_sending);
    on(machine_becomes(machine_state::idle), &Facts::all_awake, &NodeRules::check_survivors);
  }

 private:
  void check_sending(const Event& event, const Facts::Passage& passage) {
    const Facts::Endpoint* endpoint = entry_or_null(facts_.endpoints, passage.endpoint);
    if (endpoint != nullptr && endpoint->link != passage.link)
      report(after_removal, event, "{} sends {} to node {}, which was removed after they connected",
             state_.name(passage.endpoint), opcode_text(passage.message.uop), passage.other_node);
  }

  void check_survivors(const Event& event, const Facts& facts) {
    for (const auto& [id, peer] : facts.peers) {
      const Facts::Driver* other =
          entry_or_null(facts.drivers, facts.driver_of(peer.driver, peer.node));
      // A full ring may have cost it the news, which is reported as that.
      const Facts::Peer* host = facts.peer_of(peer.driver, raw(host_node));
      const bool could_hear = host == nullptr || facts.intact(host->link);
      if (peer.alive() && could_hear && other != nullptr && other->last_reset > peer.linked &&
          reported_.emplace(id, peer.link).second)
        report(missed_removal, {event.seq, id}, facts.driver_of(peer.driver, raw(host_node)),
               "{} takes node {} for running, although that stopped at event {}",
               state_.name(peer.driver), peer.node, raw(other->last_reset));
    }
    for (const auto& [id, endpoint] : facts.endpoints) {
      const Facts::Peer* peer = facts.peer_of(endpoint.driver, endpoint.peer_node);
      if (endpoint.state == EndpointState::connected && peer != nullptr &&
          (!peer->alive() || peer->link != endpoint.link) &&
          reported_.emplace(id, endpoint.link).second)
        report(missed_removal, {event.seq, id}, endpoint.driver,
               "{} is still connected to node {}, which was removed", state_.name(id), peer->node);
    }
  }

  const Facts& facts_ = facts<Facts>();
  std::set<std::pair<ObjectId, std::uint64_t>> reported_;
};

}  // namespace

RuleSet node_rules() {
  return {{&missed_removal, &after_removal}, make_judge<NodeRules>, transport_name};
}

}  // namespace fabscope::scif
