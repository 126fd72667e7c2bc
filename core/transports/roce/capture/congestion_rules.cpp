#include "core/transports/roce/capture/congestion_rules.h"

#include "core/base/text.h"

namespace fabscope::roce {

void CongestionRules::Count::add(const ObservedPacket& seen) {
  if (packet_count++ == 0) evidence = seen.evidence;
  extend(evidence, seen.evidence);
  time = seen.time;
}

CongestionRules::Episode& CongestionRules::episode_of(const Hosts& hosts, Time now) {
  Episode& episode = episodes_[hosts];
  if (now - episode.time > std::chrono::seconds(1)) report(hosts, std::exchange(episode, {}));
  episode.time = now;
  return episode;
}

void CongestionRules::on_mark(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  episode_of({packet.source, packet.destination}, seen.time)
      .marks[{seen.evidence.object, packet.dest_qp}]
      .add(seen);
}

void CongestionRules::on_notification(const ObservedPacket& seen) {
  // An adapter leaves longer than this between two for one flow.
  constexpr Time shortest_interval = std::chrono::microseconds(4);
  const Packet& packet = seen.packet;
  Count& count = episode_of({packet.destination, packet.source}, seen.time)
                     .notifications[{seen.evidence.object, packet.dest_qp}];
  if (!context_.mirrored || count.packet_count == 0 || seen.time - count.time >= shortest_interval)
    count.add(seen);
}

void CongestionRules::report(const Hosts& hosts, Episode episode) const {
  const auto say = [&](const Evidence& evidence, Qpn sender, Qpn receiver,
                       const std::string& text) {
    const ObservedEndpoint endpoint{&context_.judge, {hosts.first, hosts.second, sender, receiver}};
    endpoint.report(rule::congestion, evidence, context_.network(), text);
  };
  const bool any_notified = !episode.notifications.empty();
  for (const auto& [target, marks] : episode.marks) {
    const auto* receiver = state_.find<QueuePairState>(target.first);
    const ObjectId peer = receiver == nullptr ? ObjectId::none : receiver->peer;
    const auto* sender = state_.find<QueuePairState>(peer);
    Qpn qpn{sender == nullptr ? 0 : static_cast<std::uint32_t>(sender->number)};
    auto answer = episode.notifications.find({peer, qpn});
    // Without pairing, one flow's marks and one flow's notifications still belong together.
    if (sender == nullptr && episode.marks.size() == 1 && episode.notifications.size() == 1)
      answer = episode.notifications.begin();
    Evidence evidence = marks.evidence;
    std::string outcome =
        sender == nullptr && any_notified
            ? ""
            : ", and no CNP answers: the sender gets no notification to slow down";
    if (answer != episode.notifications.end()) {
      const Evidence& last = answer->second.evidence;
      if (last.file == evidence.file &&
          std::max(last.frame, last.last_frame) > std::max(evidence.frame, evidence.last_frame))
        evidence.last_frame = std::max(last.frame, last.last_frame);
      qpn = answer->first.second;
      outcome = fmt::format(", and {} in answer", counted(answer->second.packet_count, "CNP"));
      episode.notifications.erase(answer);
    }
    say(evidence, qpn, target.second,
        fmt::format("{} marked CE{}", counted(marks.packet_count, "packet"), outcome));
  }
  for (const auto& [target, count] : episode.notifications)
    say(count.evidence, target.second, {},
        fmt::format(
            "{} to slow the sender down{}", counted(count.packet_count, "CNP"),
            episode.marks.empty() ? "; the CE marks were made after the capture point" : ""));
}

void CongestionRules::on_destroyed(ObjectId queue_pair) {
  for (auto& [hosts, episode] : episodes_)
    if (const auto mark = episode.marks.lower_bound({queue_pair, {}});
        mark != episode.marks.end() && mark->first.first == queue_pair)
      report(hosts, std::exchange(episode, {}));
}

void CongestionRules::finish() {
  for (auto& [hosts, episode] : std::exchange(episodes_, {})) report(hosts, std::move(episode));
}

}  // namespace fabscope::roce
