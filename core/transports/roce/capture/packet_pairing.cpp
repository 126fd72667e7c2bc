// How a PacketTracer finds the two directions of a connection.

#include <bit>
#include <functional>

#include "core/base/lookup.h"
#include "core/transports/roce/capture/packet_tracer.h"
#include "core/transports/roce/wire/management.h"

namespace fabscope::roce {
namespace {

std::uint16_t source_port_of(const Packet& packet) {
  return static_cast<std::uint16_t>(udp::src_port.get(packet.udp));
}

}  // namespace

void PacketTracer::on_management(const Packet& packet) {
  constexpr std::size_t max_open_requests = 65'536;
  if (mad::management_class.get(packet.mad()) != mad::connection_class) return;
  const std::uint64_t attribute = mad::attribute.get(packet.mad());
  const ByteView message = packet.mad().subspan(mad::header_size);
  if (attribute == cm::reply) on_reply(packet, message);
  if (attribute != cm::request) return;
  if (requests_.size() == max_open_requests) requests_.erase(requests_.begin());
  // A repeated request keeps its entry.
  Request& request = requests_[{packet.source, packet.destination, cm::local_id.get32(message)}];
  if (!std::ranges::equal(request.message, message))
    request = {Bytes(message.begin(), message.end())};
}

void PacketTracer::on_reply(const Packet& packet, ByteView reply) {
  const Address& client = packet.destination;
  const Address& server = packet.source;
  const auto found = requests_.find({client, server, cm::remote_id.get32(reply)});
  if (found == requests_.end() || std::exchange(found->second.answered, true)) return;
  const ByteView request = found->second.message;
  // For XRC, Linux puts the number in the field of the EE context, and leaves the retry count out.
  const bool is_xrc = cm::reply_qpn.get32(reply) == 0;
  const FlowKey to_server{client, server,
                          Qpn{(is_xrc ? cm::reply_eecn : cm::reply_qpn).get32(reply)}};
  const FlowKey to_client{server, client, Qpn{cm::request_qpn.get32(request)}};
  // The numbers may have served an earlier connection.
  retire(to_server);
  retire(to_client);
  Flow& outward = flow_for(to_server);
  Flow& inward = flow_for(to_client);
  // Each message gives the first PSN that its sender expects, and the RNR retries that it asks for.
  Path path{.send_psn = Psn(cm::reply_psn.get(reply)),
            .receive_psn = Psn(cm::request_psn.get(request)),
            .mtu = mtu_from_code(cm::mtu_code.get(request)),
            .timeout_code = cm::ack_timeout.get32(request),
            .retry_count = is_xrc ? Path().retry_count : cm::retry_count.get32(request),
            .rnr_retry = cm::reply_rnr_retry.get32(reply)};
  join(outward, inward, path);
  std::swap(path.send_psn, path.receive_psn);
  path.rnr_retry = cm::request_rnr_retry.get32(request);
  if (&inward != &outward) join(inward, outward, path);
}

std::pair<std::int32_t, std::int32_t> PacketTracer::leeway_of(const Packet& packet,
                                                              const Unsettled& others) const {
  // A NAK may name a packet that was lost before the capture point, or sent before it began. If
  // nothing was missed and there is only one flow, so may a faulty ACK.
  constexpr std::int32_t window_size = 128;
  const bool is_nak = packet.syndrome() > aeth::ack;
  return {is_nak ? window_size : 0,
          is_nak || (setup_.lossless && others.count == 1) ? window_size : 0};
}

bool PacketTracer::has_asked(const Flow& flow, const Packet& packet,
                             const Unsettled& others) const {
  const auto [before, after] = leeway_of(packet, others);
  return packet.psn - (flow.on_trial ? flow.first : flow.oldest) >= -before &&
         packet.psn - flow.reach < after;
}

std::optional<std::vector<PacketTracer::Flow*>> PacketTracer::askers_of(
    const Flow& responses, const Packet& packet, const Unsettled& others,
    Unsettled::Group group) const {
  constexpr std::size_t max_searched = 256;
  std::vector<Flow*> askers;
  const RangeIndex<Flow*>* index = entry_or_null(others.by_psn, group);
  if (index == nullptr) return askers;
  const auto [before, after] = leeway_of(packet, others);
  // A flow's PSNs may have wrapped since its first.
  const std::uint64_t start = (packet.psn + -after).value();
  const auto size = static_cast<std::uint64_t>(before) + static_cast<std::uint64_t>(after);
  if (!index->find_near(start, size, askers, max_searched) ||
      !index->find_near(start + Psn::modulus, size, askers, max_searched) ||
      (start + size >= Psn::modulus && !index->find_near(0, size, askers, max_searched)))
    return std::nullopt;
  std::erase_if(askers, [&](const Flow* flow) {
    return flow == &responses || !has_asked(*flow, packet, others);
  });
  std::ranges::sort(askers, {}, [](const Flow* flow) { return flow->key.dest_qp; });
  askers.erase(std::ranges::unique(askers).begin(), askers.end());
  return askers;
}

std::vector<PacketTracer::Flow*> PacketTracer::narrow_askers(Flow& responses, const Packet& packet,
                                                             Unsettled& others) {
  bool on_trial = false;
  auto askers = askers_of(responses, packet, others, {on_trial, std::nullopt});
  if (askers && askers->empty()) {
    on_trial = true;
    askers = askers_of(responses, packet, others, {on_trial, std::nullopt});
  }
  std::vector<Flow*> as_before;
  for (const Qpn qpn : std::exchange(responses.candidates, {}))
    as_before.push_back(find_flow({responses.key.destination, responses.key.source, qpn}));
  std::erase_if(as_before, [&](const Flow* flow) {
    return flow == nullptr || !flow->filing || flow->on_trial != on_trial ||
           !has_asked(*flow, packet, others);
  });
  const bool fits_again =
      !as_before.empty() || (responses.has_many_candidates && (!askers || !askers->empty()));
  responses.fit_count = fits_again ? responses.fit_count + 1 : 1;
  if (!as_before.empty()) askers = std::move(as_before);
  responses.has_many_candidates = !askers;
  if (askers) {
    for (const Flow* flow : *askers) responses.candidates.push_back(flow->key.dest_qp);
  } else if (!packet.udp.empty()) {
    others.group_by_port();
    askers = askers_of(responses, packet, others, {on_trial, source_port_of(packet)});
  }
  return std::move(askers).value_or(std::vector<Flow*>());
}

PacketTracer::Flow* PacketTracer::asker_by_order(Flow& responses, const Packet& packet,
                                                 std::span<Flow* const> askers) {
  constexpr std::uint32_t beyond_chance = 8;
  if (packet.info.verb == Verb::read_response || packet.syndrome() > aeth::ack) return nullptr;
  // Only of its latest request is the time known.
  if (std::ranges::any_of(askers, [&](const Flow* flow) { return flow->next != packet.psn + 1; }))
    return nullptr;
  std::vector<Flow*> waiting(askers.begin(), askers.end());
  std::erase_if(waiting, [&](const Flow* flow) { return flow->presumed_answered == packet.psn; });
  if (waiting.empty()) return nullptr;
  Flow* first = *std::ranges::min_element(waiting, {}, &Flow::latest);
  first->presumed_answered = packet.psn;
  const bool is_tie = std::ranges::count(waiting, first->latest, &Flow::latest) > 1;
  const bool as_before =
      std::exchange(responses.presumed_asker, first->key.dest_qp) == first->key.dest_qp;
  responses.presumed_count = as_before && !is_tie ? responses.presumed_count + 1 : 0;
  return responses.presumed_count >= beyond_chance ? first : nullptr;
}

void PacketTracer::pair_by_psn(Flow& responses, const Packet& packet) {
  const auto others = unsettled_.find({responses.key.destination, responses.key.source});
  if (others == unsettled_.end()) return;
  // Many connections in step could make each response cost a search of them all.
  constexpr std::size_t searched_a_response = 16;
  if (packet.syndrome() <= aeth::ack && responses.responses_to_skip != 0) {
    --responses.responses_to_skip;
    return;
  }
  responses.responses_to_skip = others->second.count / searched_a_response;

  std::vector<Flow*> askers = narrow_askers(responses, packet, others->second);
  // Linux derives the UDP source port from both QP numbers, so the two directions share it.
  const auto shares_port = [&](const Flow* flow) {
    return flow->udp_port == source_port_of(packet);
  };
  if (!packet.udp.empty() && std::ranges::any_of(askers, shares_port))
    std::erase_if(askers, std::not_fn(shares_port));
  // The order is known only while no response is skipped.
  if (askers.size() > 1 && responses.responses_to_skip == 0)
    if (Flow* asker = asker_by_order(responses, packet, askers)) askers = {asker};
  if (askers.size() != 1) return;
  const Flow* rival = askers[0]->reverse;
  if (rival == nullptr || rival->fit_count < responses.fit_count)
    pair_on_trial(*askers[0], responses);
}

void PacketTracer::try_pair(Flow& responses, const Packet& packet) {
  // The first responses of a capture may answer requests that it lacks, and fit others by chance.
  constexpr std::uint32_t trial_length = 16;
  Flow& requests = *responses.reverse;
  if (requests.started && packet.psn - requests.reach < 0) {
    if (++responses.fit_count < trial_length) return;
    settle(requests);
    settle(responses);
    return;
  }
  const Unsettled* others =
      entry_or_null(unsettled_, {responses.key.destination, responses.key.source});
  if (packet.syndrome() > aeth::ack || others == nullptr) return;
  std::vector<Flow*> askers;
  for (const bool on_trial : {false, true}) {
    const auto found = askers_of(responses, packet, *others, {on_trial, std::nullopt});
    if (!found) return;
    askers.insert(askers.end(), found->begin(), found->end());
  }
  std::erase_if(askers, [&](const Flow* flow) {
    return flow == &requests || packet.psn - flow->oldest < 0 ||
           (flow->reverse != nullptr && flow->reverse->fit_count > responses.fit_count);
  });
  if (askers.size() != 1) return;
  responses.fit_count = 1;
  pair_on_trial(*askers[0], responses);
}

void PacketTracer::pair_on_trial(Flow& requests, Flow& responses) {
  separate(requests);
  separate(responses);
  requests.on_trial = responses.on_trial = true;
  join(requests, responses, {});
  join(responses, requests, {});
  for (Flow* flow : {&requests, &responses})
    if (flow->filing) file(*flow);
}

void PacketTracer::separate(Flow& flow) {
  for (Flow* end : {flow.reverse, &flow}) {
    if (end == nullptr || end->reverse == nullptr) continue;
    if (end->window.exists()) tracer_.destroy(std::exchange(end->window, {}));
    tracer_.set_state(end->target, names::unpaired);
    end->reverse = nullptr;
    end->on_trial = false;
    end->oldest = end->first;
    if (end->next - end->reach > 0) end->next = end->reach;
    if (end->filing) file(*end);
  }
}

void PacketTracer::Unsettled::group_by_port() {
  if (std::exchange(has_port_groups, true)) return;
  std::vector<Flow*> flows;
  for (const auto& [group, index] : by_psn) index.find_near(0, Psn::modulus, flows);
  for (Flow* flow : flows)
    if (const std::optional<Filing>& filing = flow->filing)
      by_psn[{filing->on_trial, flow->udp_port}].add(flow->first.value(), filing->psn_count, flow);
}

void PacketTracer::file(Flow& flow) {
  // Most flows are settled before they have used so many, and need not be moved as they grow.
  constexpr std::uint64_t least_count = 32;
  // Beyond this many, its oldest PSN moves on, and it may come to fit any response.
  constexpr std::uint32_t widest = Psn::modulus / 4;
  const std::uint32_t used = Psn(flow.reach.value() - flow.first.value()).value();
  const std::uint64_t needed = used > widest ? Psn::modulus : std::bit_ceil(used);
  const Filing filing{flow.on_trial,
                      std::max(needed, flow.filing ? flow.filing->psn_count : least_count)};
  if (flow.filing == filing) return;
  unfile(flow);
  flow.filing = filing;
  Unsettled& others = unsettled_[{flow.key.source, flow.key.destination}];
  ++others.count;
  const auto add_to = [&](std::optional<std::uint16_t> port) {
    others.by_psn[{filing.on_trial, port}].add(flow.first.value(), filing.psn_count, &flow);
  };
  add_to(std::nullopt);
  if (others.has_port_groups) add_to(flow.udp_port);
}

void PacketTracer::unfile(Flow& flow) {
  if (!flow.filing) return;
  const Filing filing = *flow.filing;
  flow.filing.reset();
  const auto found = unsettled_.find({flow.key.source, flow.key.destination});
  Unsettled& others = found->second;
  const auto remove_from = [&](std::optional<std::uint16_t> port) {
    others.by_psn[{filing.on_trial, port}].remove(flow.first.value(), filing.psn_count, &flow);
  };
  remove_from(std::nullopt);
  if (others.has_port_groups) remove_from(flow.udp_port);
  if (--others.count == 0) unsettled_.erase(found);
}

void PacketTracer::settle(Flow& flow) {
  flow.on_trial = false;
  unfile(flow);
}

void PacketTracer::join(Flow& own, Flow& answers, Path path) {
  path.local = own.key.source;
  path.remote = own.key.destination;
  path.qpn = answers.key.dest_qp;
  path.remote_qpn = own.key.dest_qp;
  own.reverse = &answers;
  own.candidates = std::vector<Qpn>();
  own.has_many_candidates = false;
  if (path.mtu != 0) own.mtu = path.mtu;
  announce_path(tracer_, {answers.target, own.target.id}, names::paired, path);
  if (path.send_psn) own.oldest = own.next = own.reach = *path.send_psn;
  if (path.send_psn || own.started) open_window(own, own.oldest, own.next);
}

}  // namespace fabscope::roce
