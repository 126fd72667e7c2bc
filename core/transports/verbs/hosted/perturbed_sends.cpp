// What a search may do to a request of a send queue.

#include "core/transports/verbs/hosted/service.h"

namespace fabscope::verbs {

Leeway VerbsService::leeway_of_send(const ProgramCall& call) const {
  using enum Perturbation;
  // By Opcode.
  constexpr auto works = std::to_array<std::string_view>(
      {"WRITE", "WRITE", "SEND", "SEND", "READ", "compare-and-swap", "fetch-and-add"});
  const auto pair = adapter_.find<QueuePair>(call.values.as<calls::PostSend>().object);
  const auto request = call.values.as<SendRequest, calls::PostSend>();
  const Opcode opcode = request.opcode;
  if (!pair || raw(opcode) >= works.size()) return {};
  Leeway leeway{works[raw(opcode)], {late_transfer, lost_request, link_down, death}};
  const auto add_if = [&](bool is_possible, Perturbation choice) {
    if (is_possible) leeway.choices.push_back(choice);
  };
  const bool is_reliable = pair->setup.type == QpType::rc;
  add_if(pair->setup.signals_all || request.has_flag(send_flag::signaled), late_completion);
  add_if(takes_answer(opcode), late_watched);
  add_if(pair->setup.type == QpType::ud, late_datagram);
  add_if(is_reliable, lost_answer);
  add_if(is_reliable && uses_receive(opcode), not_ready);
  return leeway;
}

void VerbsService::perturb_send(const ServiceRequest<calls::PostSend>& request, QueuePair& pair,
                                QueuePair::Post& post) {
  using enum Perturbation;
  const Perturbation kind = request.call.perturbation;
  if (kind == not_ready) pair.make_peer_unready();
  if (kind != late_transfer && kind != late_watched && kind != late_completion) return;
  std::vector<Holds::Destination> destinations;
  destinations.reserve(post.sges.size());
  for (const Sge& sge : post.sges)
    destinations.push_back({{request.program.id, sge.address}, sge.length});
  (kind == late_completion ? post.completion_hold : post.start_hold) = request.program.holds->begin(
      request.call,
      [this, id = pair.subject.id] {
        if (const auto held = adapter_.find<QueuePair>(id)) held->resume();
      },
      std::move(destinations));
}

}  // namespace fabscope::verbs
