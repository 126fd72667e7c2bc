// What each request's completion has to say.

#include <fmt/core.h>

#include "core/scenario/errno_names.h"
#include "core/transports/usnic/rules/facts.h"

namespace fabscope::usnic {
namespace {

constexpr Rule completion_order{
    "usnic.completion", Severity::error,
    "A completion is not that of the oldest request that is owed one",
    "Each signalled send and each receive that took a frame completes exactly once, with its own "
    "context, in the order of its ring. Silent sends never do."};
constexpr Rule completion_missing{
    "usnic.completion-missing", Severity::error, "A request that is done has no completion",
    "Its credits return without one, or the CQ is empty although the NIC has had all the time that "
    "it "
    "needs. The caller would wait for ever, or never reuse the buffer.",
    Premise::honest_peers};
constexpr Rule reported_length{
    "usnic.length", Severity::error, "A completion has an impossible length",
    "A send reports the length that it was given. A receive never reports more than was posted, "
    "whatever the frame or the NIC says."};
constexpr Rule received_bytes{
    "usnic.received", Severity::error,
    "A receive succeeds with something other than its frame's payload",
    "It reports the payload's length, plus 64 in prefix mode, and the buffers hold those bytes. A "
    "frame with a bad checksum gives FI_ECRC.",
    Premise::honest_peers};
constexpr Rule truncation{
    "usnic.truncation", Severity::error,
    "An undamaged frame does not give FI_ETRUNC exactly when its payload is too long",
    "The padding that brings a frame to 60 bytes may be cut off without an error.",
    Premise::honest_peers};
constexpr Rule receive_error{
    "usnic.receive-error", Severity::warning, "A receive completes in error",
    "The frame was longer than the buffers, or damaged. Reads give -FI_EAVAIL until fi_cq_readerr "
    "has taken the error."};
constexpr Rule bad_entry{
    "usnic.bad-entry", Severity::error, "A NIC writes a CQ entry that no request has earned",
    "Upstream trusts its index and length. The reference gives FI_EOTHER for an entry that cannot "
    "be the next one of a posted request, and returns no credits.",
    Premise::honest_peers};

void check_reception(const Hearing& hearing, const Posting& receive, const Arrival& arrival) {
  const EndpointFacts& endpoint = *hearing.endpoint;
  const EventValues& values = hearing.event.values;
  const std::uint64_t error = values[completion_event::error];
  const std::uint64_t room = receive.length() - endpoint.prefix;
  const bool undamaged = arrival.checksums_ok && arrival.lengths_agree;
  const std::string what =
      fmt::format("a {} frame with {} bytes of payload, in room for {}, gives {}",
                  undamaged ? "good" : "damaged", arrival.payload_size, room,
                  result_text(static_cast<std::int64_t>(0 - error)));
  if (error == EFAULT && hearing.facts.reached_revoked) return;
  if (error != 0) hearing.charge(receive_error, receive.caller, what);
  if (receive.disturbed) return;
  if (undamaged && error != (arrival.payload_size > room ? fi::etrunc : 0U)) {
    hearing.charge(truncation, endpoint.provider, what);
  } else if (error == 0 && !arrival.checksums_ok && header_size + room >= shortest_frame) {
    // In a smaller buffer, truncation hides the checksums from upstream too.
    hearing.charge(received_bytes, endpoint.provider, what);
  } else if (error == 0 && undamaged &&
             (values[completion_event::length] != endpoint.prefix + arrival.payload_size ||
              (values[completion_event::checksum] != unknown_checksum &&
               values[completion_event::checksum] != arrival.checksum))) {
    hearing.charge(received_bytes, endpoint.provider,
                   fmt::format("a receive reports {} bytes, which are not the frame's {}{}",
                               values[completion_event::length], arrival.payload_size,
                               endpoint.prefix == 0 ? "" : " and the prefix"));
  }
}

void check_completion(const Hearing& hearing, const EndpointFacts& endpoint) {
  const EventValues& values = hearing.event.values;
  const bool sent = (values[completion_event::flags] & fi::send) != 0;
  const RingFacts& ring = sent ? endpoint.wq : endpoint.rq;
  const Posting* request = ring.next_owed();
  const std::uint64_t context = values[completion_event::context];
  if (request == nullptr || context != request->values[post_call::context] ||
      values[completion_event::flags] != (fi::msg | (sent ? fi::send : fi::recv))) {
    hearing.charge(completion_order, endpoint.provider,
                   fmt::format("context {} completes with flags {:#x}, but {}", context,
                               values[completion_event::flags],
                               request == nullptr
                                   ? "nothing is owed a completion"
                                   : fmt::format("the {} with context {} is next", request->name(),
                                                 request->values[post_call::context])));
    return;
  }
  const std::uint64_t length = values[completion_event::length];
  if (sent ? length != request->length() : length > request->length())
    hearing.charge(
        reported_length, endpoint.provider,
        fmt::format("a {} of {} bytes reports {}", request->name(), request->length(), length));
  if (request->end() > ring.fetched)
    hearing.charge(bad_entry, endpoint.nic,
                   fmt::format("the {} of event {} completes before the NIC has read it",
                               request->name(), raw(request->call.seq)));
  else if (request->arrival)
    check_reception(hearing, *request, *request->arrival);
}

void check_empty_queue(const Hearing& hearing, const QueueFacts& queue) {
  for (const auto& [id, endpoint] : hearing.facts.endpoints) {
    for (const auto& [ring, bound] :
         {std::pair{&endpoint.wq, endpoint.tx_cq}, {&endpoint.rq, endpoint.rx_cq}}) {
      const Posting* owed = bound == queue.id ? ring->next_owed() : nullptr;
      if (owed != nullptr && owed->end() <= ring->settled)
        hearing.charge(
            completion_missing, endpoint.provider,
            fmt::format("{} is empty, but the {} of event {} has not completed",
                        hearing.state.name(queue.id), owed->name(), raw(owed->call.seq)));
    }
  }
}

void hear_completion(const Hearing& hearing) {
  if (hearing.is(Action::returned, names::cq_read) && hearing.result() == -EAGAIN &&
      hearing.queue != nullptr && !hearing.queue->overflowed)
    check_empty_queue(hearing, *hearing.queue);
  if (hearing.is(Action::delivered, names::completion)) {
    if (hearing.endpoint != nullptr) check_completion(hearing, *hearing.endpoint);
    if (hearing.queue != nullptr)
      hearing.charge(bad_entry, hearing.queue->nic,
                     fmt::format("an entry of {} belongs to no request",
                                 hearing.state.name(hearing.queue->id)));
  }
  if (hearing.ring == nullptr || hearing.event.action != Action::consumed) return;
  const Posting* owed = hearing.ring->next_owed();
  if (owed != nullptr && owed->first < hearing.ring->reclaimed + hearing.ring->step(hearing.event))
    hearing.charge(completion_missing, hearing.endpoint->provider,
                   fmt::format("the {} of event {} is reclaimed, but has not completed",
                               owed->name(), raw(owed->call.seq)));
}

}  // namespace

RuleGroup completion_rules() {
  return {{&completion_order, &completion_missing, &reported_length, &received_bytes, &truncation,
           &receive_error, &bad_entry},
          hear_completion};
}

}  // namespace fabscope::usnic
