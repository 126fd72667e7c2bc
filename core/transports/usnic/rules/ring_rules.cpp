// Credits, doorbells, and who may touch which slot of a WQ or RQ.

#include <fmt/core.h>

#include "core/transports/usnic/rules/facts.h"

namespace fabscope::usnic {
namespace {

constexpr Rule credit_count{
    "usnic.credits", Severity::error, "A ring's credits and descriptors do not add up",
    "Credits and the descriptors that are posted and not yet reclaimed always make one less than "
    "the ring's size, and neither is negative."};
constexpr Rule silent_credits{
    "usnic.silent-credits", Severity::warning, "Silent sends have used up the credits",
    "Upstream gets the credits of injected and other silent sends back only with a later "
    "completion, so here it would run out, and could lose a ring's worth for good. The reference "
    "takes back those that the NIC has read. Ask for a completion now and then, and read it."};
constexpr Rule size_left_promise{
    "usnic.size-left", Severity::error, "size_left gives another number than the credits allow",
    "It is the credits divided by the most that a request within iov_limit takes. More lets a "
    "careful caller overrun the ring."};
constexpr Rule doorbell_order{
    "usnic.doorbell", Severity::error, "The doorbell and the descriptors disagree",
    "Each post ends by writing the next free slot to posted_index, unless it is a receive with "
    "FI_MORE, and the NIC reads no further than that.",
    Premise::honest_peers};
constexpr Rule slot_overwrite{
    "usnic.overwrite", Severity::error, "Software rewrites a slot that the NIC has yet to read",
    "A descriptor and its copy slot belong to the NIC from the post until it has read them.",
    Premise::honest_peers};

void check_credits(const Hearing& hearing, const RingFacts& ring) {
  const Event& event = hearing.event;
  const auto step = static_cast<std::int64_t>(ring.step(event));
  const std::int64_t due = ring.credits() + (event.action == Action::produced ? -step : step);
  const std::uint64_t stated = event.values[credit_move::credits];
  if (due < 0 || std::cmp_greater_equal(due, ring.size) || std::cmp_not_equal(due, stated))
    hearing.charge(
        credit_count, hearing.endpoint->provider,
        fmt::format("{} has {} credits, and {} of its {} slots in use", hearing.state.path(ring.id),
                    stated, static_cast<std::int64_t>(ring.size - 1) - due, ring.size));
  const EndpointFacts& endpoint = *hearing.endpoint;
  if (event.action == Action::consumed && endpoint.call && !endpoint.reclaimed_in_call)
    hearing.judge.report(
        silent_credits, endpoint.call->call, endpoint.call->caller,
        fmt::format("{} on {} finds {} credits, while {} are held by silent sends that are done",
                    endpoint.call->name(), hearing.state.name(endpoint.id), ring.credits(), step));
}

void check_ring_event(const Hearing& hearing, const RingFacts& ring) {
  const Event& event = hearing.event;
  const EndpointFacts& endpoint = *hearing.endpoint;
  if (event.action == Action::produced || event.action == Action::consumed)
    check_credits(hearing, ring);
  if (hearing.is(Action::published, names::posted_index) &&
      event.values[ring_move::to] != ring.posted % ring.size)
    hearing.charge(doorbell_order, endpoint.provider,
                   fmt::format("the doorbell says {}, but the next free slot is {}",
                               event.values[ring_move::to], ring.posted % ring.size));
  const std::uint64_t slot = event.values[ring_entry::slot];
  if (hearing.is(Action::delivered, names::descriptor) &&
      (ring.fetched >= ring.announced || slot != ring.fetched % ring.size))
    hearing.charge(doorbell_order, event.actor,
                   fmt::format("the NIC reads slot {}; it is at {}, and the doorbell at {}", slot,
                               ring.fetched % ring.size, ring.announced % ring.size));
  if (hearing.is(Action::sent, names::descriptor) &&
      (slot + ring.size - ring.fetched % ring.size) % ring.size < ring.posted - ring.fetched)
    hearing.charge(slot_overwrite, endpoint.provider,
                   fmt::format("slot {} of {} is written before the NIC has read it", slot,
                               hearing.state.path(ring.id)));
}

void check_copy_slot(const Hearing& hearing) {
  const Object* block = hearing.state.find(hearing.event.object);
  const auto found =
      hearing.facts.endpoints.find(block == nullptr ? ObjectId::none : block->parent);
  if (found == hearing.facts.endpoints.end() ||
      found->second.copy_slots.block != hearing.event.object)
    return;
  const RingFacts& ring = found->second.wq;
  const std::uint64_t slot = hearing.event.values[memory_access::offset] / copy_slot_size;
  // Copy slot k serves the send that starts at descriptor k - 1.
  if ((slot + 2 * ring.size - 1 - ring.fetched % ring.size) % ring.size <
      ring.posted - ring.fetched)
    hearing.charge(slot_overwrite, found->second.provider,
                   fmt::format("copy slot {} is written before the NIC has read it", slot));
}

void check_return(const Hearing& hearing, EndpointFacts& endpoint) {
  const std::string_view call = hearing.event.name;
  if (call == names::tx_size_left || call == names::rx_size_left) {
    const RingFacts& ring = call == names::tx_size_left ? endpoint.wq : endpoint.rq;
    const auto cost = static_cast<std::int64_t>(ring.iov_limit + (endpoint.prefix == 0 ? 1 : 0));
    if (hearing.result() != (endpoint.enabled ? ring.credits() / cost : -fi::eopbadstate))
      hearing.charge(size_left_promise, endpoint.provider,
                     fmt::format("{} gives {} with {} credits, of which a request can take {}",
                                 call, hearing.result(), ring.credits(), cost));
  }
  if (!endpoint.call || hearing.result() != 0) return;
  const RingFacts& ring = endpoint.ring_for(endpoint.call->verb);
  const bool withheld = endpoint.call && endpoint.call->verb == Verb::recvmsg &&
                        (endpoint.call->values[post_call::flags] & fi::more) != 0;
  if (withheld == (ring.announced == ring.posted))
    hearing.charge(doorbell_order, endpoint.provider,
                   fmt::format("{} {}", call,
                               withheld ? "rings the doorbell despite FI_MORE"
                                        : "does not ring the doorbell"));
}

void hear_ring(const Hearing& hearing) {
  if (hearing.ring != nullptr)
    check_ring_event(hearing, *hearing.ring);
  else if (hearing.endpoint != nullptr && hearing.event.action == Action::returned)
    check_return(hearing, *hearing.endpoint);
  else if (hearing.event.action == Action::written)
    check_copy_slot(hearing);
}

}  // namespace

RuleGroup ring_rules() {
  return {{&credit_count, &silent_credits, &size_left_promise, &doorbell_order, &slot_overwrite},
          hear_ring};
}

}  // namespace fabscope::usnic
