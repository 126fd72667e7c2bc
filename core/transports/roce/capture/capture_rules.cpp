#include "core/transports/roce/capture/capture_rules.h"

#include "core/base/text.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

CaptureRules::CaptureRules(const Court& court) : Judge(court) {
  const auto note_time = [this](const Event& event) { advance_to(event.time); };
  on(own(Action::changed).about(ObjectType::machine), note_time);
  on(own(Action::changed).named(names::unpaired), note_time);
  on(own(Action::destroyed), note_time);
  on(Action::observed, &CaptureRules::on_packet);
  on(own(Action::changed).named(names::paired), &CaptureRules::on_path);
  on(own(Action::changed).named(names::capture_begun), &CaptureRules::on_setup);
  on(own(Action::changed).named(names::other_traffic), &CaptureRules::on_other_traffic);
  on(own(Action::changed).named(names::unpaired), &CaptureRules::on_unpaired);
  on(own(Action::destroyed), &CaptureRules::on_destroyed);
}

ObjectId CaptureRules::node_of(ObjectId queue_pair) const {
  const auto* pair = state_.find<QueuePairState>(queue_pair);
  return pair == nullptr ? ObjectId::none : pair->node;
}

CaptureRules::Flow& CaptureRules::flow_for(ObjectId target) {
  std::unique_ptr<Flow>& flow = flows_[target];
  if (!flow) {
    flow = std::make_unique<Flow>(target);
    flow->sender.endpoint = {.judge = this, .network = context_.network(), .peer = node_of(target)};
  }
  return *flow;
}

ObservedStream& CaptureRules::stream_of(Requester& requester) {
  if (!requester.stream)
    requester.stream = std::make_unique<ObservedStream>(context_, requester.endpoint);
  return *requester.stream;
}

std::vector<CaptureRules::Flow*> CaptureRules::flows_in_order() const {
  std::vector<Flow*> flows;
  for (const auto& [key, flow] : flows_) flows.push_back(flow.get());
  std::ranges::sort(flows, {}, &Flow::key);
  return flows;
}

void CaptureRules::advance_to(Time time) {
  if (time - now_ > Coverage::longest_lull) context_.coverage.add_break(now_);
  now_ = std::max(now_, time);
}

void CaptureRules::on_packet(const Event& event) {
  const std::optional<Framing> framing = framing_of(event.layout);
  if (!framing) return;
  const Packet packet = dissect(*framing, event.bytes);
  ObservedPacket seen{packet, event.time, event};
  if (const auto merged = event.as<MergedPacket>(); merged.file != Seq::none) {
    seen.evidence.file = merged.file;
    context_.interleaved = context_.interleaved || merged.interleaved;
    context_.coverage.add_time(seen.evidence.file, event.time);
  }
  advance_to(event.time);
  if (packet.form == Packet::Form::foreign) return;
  std::optional<TrackedPacket> tracked;
  if (event.has<TrackedPacket>()) {
    seen.tracked = &tracked.emplace(event.as<TrackedPacket>());
    context_.has_points = true;
  }
  if (tracked && tracked->is_copy)
    on_copy(event, seen);
  else
    on_observed(event, seen);
}

/// Only what has happened to it on the way is news.
void CaptureRules::on_copy(const Event& event, const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  if (packet.icrc != Crc::bad && packet.form != Packet::Form::malformed) {
    if (damage_.check(event, seen) == DamageRules::Condition::usable && !packet.bth.empty())
      check_marks(seen);
  } else if (seen.tracked->passage == Passage::damaged &&
             seen.tracked->next_point == seen.point()) {
    damage_.check(event, seen);
  }
}

void CaptureRules::check_marks(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  // The last point sees the marks of all the switches before it.
  if ((seen.tracked != nullptr && !seen.tracked->is_final) || packet.info.verb == Verb::congestion)
    return;
  if (CongestionRules::is_marked(packet)) congestion_.on_mark(seen);
  if (packet.is_connected() && !packet.ecn && bth::becn.get(packet.bth) != 0)
    congestion_.on_notification(seen);
}

void CaptureRules::on_observed(const Event& event, const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  if (packet.form == Packet::Form::pause) {
    pauses_.on_frame(event.actor, seen);
    return;
  }
  const DamageRules::Condition condition = damage_.check(event, seen);
  if (condition == DamageRules::Condition::malformed) return;
  const bool damaged = condition == DamageRules::Condition::damaged;
  if (!damaged && UnfollowedRules::is_unfollowed(packet)) unfollowed_.on_packet(seen);
  if (packet.bth.empty()) return;
  // The tracer leaves a packet with its sender if it cannot place it.
  if (packet.is_connected() && event.object != event.actor) {
    on_connected(event, seen, damaged);
  } else if (!damaged) {
    if (packet.info.verb == Verb::congestion) congestion_.on_notification(seen);
    check_marks(seen);
    if (!packet.mad().empty()) setups_.on_datagram(event.actor, seen);
  }
}

void CaptureRules::on_connected(const Event& event, const ObservedPacket& seen, bool damaged) {
  const Packet& packet = seen.packet;
  Flow& flow = flow_for(event.object);
  ObservedEndpoint& endpoint = flow.sender.endpoint;
  if (endpoint.device == ObjectId::none) {
    endpoint.device = endpoint.user = event.actor;
    endpoint.path = {
        .local = packet.source, .remote = packet.destination, .remote_qpn = packet.dest_qp};
  }
  if (!std::exchange(flow.has_packets, true))
    context_.coverage.add_direction(endpoint.device, endpoint.peer);
  if (seen.evidence.file != Seq::none)
    context_.coverage.add_hosts(seen.evidence.file, endpoint.device, endpoint.peer);
  flow.any_intact = flow.any_intact || !damaged;
  // Where every ICRC fails, it is the sum that is wrong, and the headers can still be followed.
  // Otherwise a damaged packet is believed only where it is the expected one.
  constexpr std::uint32_t beyond_chance = 3;
  const bool believed =
      !damaged || (!flow.any_intact && ++flow.damaged_count >= beyond_chance) ||
      (packet.info.is_request() && flow.sender.stream && flow.sender.stream->expects(packet.psn));
  if (!believed) return;
  if (packet.info.is_request() && !on_request(flow, seen)) return;
  // Without its AETH, an acknowledgement may as well be a NAK.
  if (packet.info.verb == Verb::acknowledge && packet.aeth.empty())
    context_.cuts_answers = true;
  else if (packet.info.is_response())
    on_response(flow, event.actor, seen);
  check_marks(seen);
}

bool CaptureRules::on_request(Flow& flow, const ObservedPacket& seen) {
  auto& [stream, endpoint] = flow.sender;
  if (stream && stream->is_from_successor(seen)) {
    stream->close(seen.time);
    stream.reset();
    endpoint.path = {endpoint.path.local, endpoint.path.remote, endpoint.path.qpn,
                     endpoint.path.remote_qpn};
  }
  return stream_of(flow.sender).on_request(seen);
}

void CaptureRules::on_response(Flow& flow, ObjectId sender, const ObservedPacket& seen) {
  if (flow.reverse != nullptr) {
    if (auto& stream = flow.reverse->sender.stream; stream && stream->started()) {
      if (const std::optional<Psn> next = stream->yield_to_successor(seen)) {
        stream.reset();
        stream_of(flow.reverse->sender).start_at(*next);
      }
      if (flow.strays && std::exchange(flow.strays->latest, std::nullopt) && flow.strays->stream)
        flow.strays->stream->retire();
      stream->on_response(seen);
      return;
    }
  }
  if (!flow.strays) {
    const Path& path = flow.sender.endpoint.path;
    const ObjectId requester = node_of(flow.key);
    context_.unpaired_answers.emplace(path.local, path.remote);
    flow.strays = std::make_unique<Strays>();
    flow.strays->endpoint = {.judge = this,
                             .path = {path.remote, path.local, path.remote_qpn, path.qpn},
                             .device = requester,
                             .network = context_.network(),
                             .user = requester,
                             .peer = sender};
  }
  const Packet& packet = seen.packet;
  std::optional<StrayAnswer>& latest = flow.strays->latest;
  // The packet behind a refused one draws a sequence NAK too.
  if (!latest || !latest->is_refusal() || latest->psn != packet.psn ||
      packet.syndrome() != aeth::sequence_nak)
    latest = StrayAnswer{packet.psn,    packet.syndrome(),
                         seen.time,     latest ? latest->first_time : seen.time,
                         seen.evidence, latest && (latest->has_moved || latest->psn != packet.psn)};
  stream_of(*flow.strays).on_response(seen);
}

void CaptureRules::on_path(const Event& event) {
  const std::optional<Path> path = Path::of(event);
  if (!path) return;
  Flow& requests = flow_for(event.as<PathChange>().peer);
  Flow& answers = flow_for(event.object);
  if (requests.reverse != nullptr || (answers.reverse != nullptr && answers.reverse != &requests))
    return;
  requests.reverse = &answers;
  if (answers.strays)
    if (auto entry = context_.unpaired_answers.find({path->remote, path->local});
        entry != context_.unpaired_answers.end())
      context_.unpaired_answers.erase(entry);
  requests.leads = &requests == &answers || answers.reverse == nullptr;
  auto& [stream, endpoint] = requests.sender;
  const std::uint32_t learnt_mtu = endpoint.path.mtu;
  endpoint.path = *path;
  if (path->mtu == 0) endpoint.path.mtu = learnt_mtu;
  endpoint.queue_pair = event.object;
  endpoint.device = endpoint.user = node_of(event.object);
  if (path->send_psn) stream_of(requests.sender).start_at(*path->send_psn);
  if (stream && answers.strays && answers.strays->stream)
    stream->adopt(*answers.strays->stream, answers.strays->latest);
}

void CaptureRules::on_unpaired(const Event& event) {
  Flow& flow = flow_for(event.object);
  flow.reverse = nullptr;
  flow.leads = true;
  auto& [stream, endpoint] = flow.sender;
  endpoint.path.qpn = {};
  endpoint.queue_pair = ObjectId::none;
  if (stream) stream->forget_answers();
}

void CaptureRules::on_setup(const Event& event) {
  const auto setup = event.as<CaptureSetup>();
  context_.lossless = setup.lossless;
  pauses_.link_gbps = setup.link_gbps;
}

void CaptureRules::on_other_traffic(const Event& event) {
  const auto traffic = event.as<OtherTraffic>();
  context_.coverage.add_other_traffic(
      traffic.source, traffic.destination,
      Time(std::min<std::uint64_t>(traffic.last_ns, max_time.count())));
}

void CaptureRules::on_destroyed(const Event& event) {
  const auto ended = flows_.find(event.object);
  if (ended == flows_.end()) return;
  // Both directions end together. The flows stay, for their tallies.
  congestion_.on_destroyed(event.object);
  for (Flow* flow : {ended->second.get(), ended->second->reverse})
    if (flow != nullptr) close(*flow, event.time);
}

void CaptureRules::close(Flow& flow, Time now) {
  for (Requester* requester : {&flow.sender, static_cast<Requester*>(flow.strays.get())}) {
    if (requester == nullptr || !requester->stream) continue;
    requester->stream->close(now);
    requester->stream.reset();
  }
}

void CaptureRules::hand_out_strays(std::span<Flow* const> flows) {
  StrayAnswers strays;
  std::vector<ObservedStream*> streams;
  for (const Flow* flow : flows) {
    if (flow->strays && flow->strays->latest)
      strays.add(flow->strays->endpoint.path, *flow->strays->latest);
    if (flow->sender.stream) streams.push_back(flow->sender.stream.get());
  }
  // Those that have resent can take only an answer that came after that. Each takes the highest
  // that it can, so those that need the highest go first.
  std::ranges::sort(streams, std::greater(), [](const ObservedStream* stream) {
    return std::pair(stream->has_resent(), stream->next().value());
  });
  for (ObservedStream* stream : streams) stream->take_answer(strays);
  for (ObservedStream* stream : streams) stream->take_foreign_answer(strays);
}

void CaptureRules::check_last_naks(std::span<Flow* const> flows) const {
  // Where the requests are in the capture, their own stream tells how it ended.
  std::set<std::pair<ObjectId, ObjectId>> askers;
  for (const Flow* flow : flows)
    if (const auto& [stream, endpoint] = flow->sender; stream && !stream->is_answered())
      askers.emplace(endpoint.device, endpoint.peer);
  for (const Flow* flow : flows) {
    if (!flow->strays) continue;
    const ObservedEndpoint& endpoint = flow->strays->endpoint;
    const std::optional<StrayAnswer>& nak = flow->strays->latest;
    if (!nak || nak->syndrome != aeth::sequence_nak ||
        askers.contains({endpoint.device, endpoint.peer}))
      continue;
    if (const Time silence = context_.coverage.horizon(endpoint, now_) - nak->time;
        silence >= patience_of(endpoint))
      endpoint.report(rule::unanswered, nak->evidence, endpoint.network,
                      "the responder asks for PSN {}, and does not acknowledge it in the "
                      "{} that the capture went on: capture the requests too",
                      nak->psn.value(), format_duration(silence));
  }
}

void CaptureRules::finish() {
  damage_.finish();
  context_.has_ended = true;
  const std::vector<Flow*> flows = flows_in_order();
  if (!context_.unpaired_answers.empty()) {
    check_last_naks(flows);
    hand_out_strays(flows);
  }
  for (Flow* flow : flows) close(*flow, now_);
  context_.finish();
  congestion_.finish();
  pauses_.finish();
  setups_.finish(now_);
  unfollowed_.finish();
}

std::vector<ConnectionSummary> CaptureRules::connections() const {
  std::vector<ConnectionSummary> summaries;
  for (const Flow* flow : flows_in_order()) {
    if (!flow->leads || flow->sender.endpoint.device == ObjectId::none) continue;
    summaries.push_back(flow->sender.endpoint.summary(flow->key));
    if (flow->reverse != nullptr && flow->reverse != flow)
      summaries.back().traffic += flow->reverse->sender.endpoint.traffic;
  }
  return summaries;
}

}  // namespace fabscope::roce
