#include "app/gui/model/capture/psn_flows.h"

#include <algorithm>

#include "replay/survey/plot.h"

namespace fabscope::gui {

std::vector<PsnFlow> psn_flows(const History& history, std::span<const Transit> fuller) {
  using End = std::pair<ObjectId, std::uint64_t>;
  const State& state = history.state();
  std::map<End, std::uint64_t> peers;
  for (const Object* object : state.objects()) {
    const auto* pair = object->as<QueuePairState>();
    if (const auto* peer = pair == nullptr ? nullptr : state.find<QueuePairState>(pair->peer))
      peers[{pair->node, pair->number}] = peer->number;
  }
  std::vector<PsnFlow> flows;
  std::map<std::pair<ObjectId, End>, std::size_t> places;
  std::vector<const Transit*> transits;
  for (const Transit& transit : fuller) transits.push_back(&transit);
  for (const Transit& transit : history.traffic().between_nodes())
    if (!std::ranges::binary_search(fuller, transit.sent, {}, &Transit::sent))
      transits.push_back(&transit);
  for (const Transit* each : transits) {
    const Transit& transit = *each;
    if (!transit.mark) continue;
    const SequenceMark& mark = *transit.mark;
    PsnFlow key{transit.from, transit.to, mark.queue_pair, mark.modulus};
    if (mark.role != SequenceMark::Role::request)
      key = {transit.to, transit.from, peers[{transit.to, mark.queue_pair}], mark.modulus};
    const auto [place, is_new] =
        places.try_emplace({key.requester, {key.responder, key.qpn}}, flows.size());
    if (is_new) flows.push_back(key);
    std::vector<PsnFlow::Packet>& packets = flows[place->second].packets;
    const std::int64_t before = packets.empty() ? mark.number : packets.back().psn;
    const std::int64_t psn = before + mark.ahead_of(wrapped(before, key.modulus));
    packets.push_back({&transit, mark.role, psn});
    // The two ends of a gap stand for it.
    if (transit.unseen_count > 1)
      packets.push_back({&transit, mark.role, psn + transit.unseen_count - 1});
  }
  return flows;
}

}  // namespace fabscope::gui
