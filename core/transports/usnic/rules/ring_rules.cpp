// Credits, doorbells, and who may touch which slot of a WQ or RQ.

#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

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

class RingRules final : public Judge {
 public:
  explicit RingRules(const Court& court) : Judge(court) {
    on(own({Action::produced, Action::consumed}), &Facts::ring, &RingRules::check_credits);
    on(own(Action::published).named(names::posted_index), &Facts::ring, &RingRules::check_doorbell);
    on(own(Action::delivered).named(names::descriptor), &Facts::ring, &RingRules::check_fetch);
    on(own(Action::sent).named(names::descriptor), &Facts::ring, &RingRules::check_slot);
    for (const std::string_view call : {names::tx_size_left, names::rx_size_left})
      on(own(Action::returned).named(call), &Facts::endpoint, &RingRules::check_size_left);
    on(own(Action::returned), &Facts::poster, &RingRules::check_announced);
    on(own(Action::written), &RingRules::check_copy_slot);
  }

 private:
  void check_credits(const Event& event, const RingFacts& ring) const {
    const auto step = static_cast<std::int64_t>(ring.step(event));
    const std::int64_t due = ring.credits() + (event.action == Action::produced ? -step : step);
    const std::uint64_t stated = event.as<CreditMove>().credits;
    if (due < 0 || std::cmp_greater_equal(due, ring.size) || std::cmp_not_equal(due, stated))
      report(credit_count, event, ring.endpoint->provider,
             "{} has {} credits, and {} of its {} slots in use", state_.path(ring.id), stated,
             static_cast<std::int64_t>(ring.size - 1) - due, ring.size);
    const EndpointFacts& endpoint = *ring.endpoint;
    if (event.action == Action::consumed && endpoint.call && !endpoint.reclaimed_in_call)
      report(silent_credits, endpoint.call->call, endpoint.call->caller,
             "{} on {} finds {} credits, while {} are held by silent sends that are done",
             endpoint.call->name(), state_.name(endpoint.id), ring.credits(), step);
  }

  void check_doorbell(const Event& event, const RingFacts& ring) const {
    const std::uint64_t to = event.as<RingMove>().to;
    if (to != ring.posted % ring.size)
      report(doorbell_order, event, ring.endpoint->provider,
             "the doorbell says {}, but the next free slot is {}", to, ring.posted % ring.size);
  }

  void check_fetch(const Event& event, const RingFacts& ring) const {
    const std::uint64_t slot = event.as<RingEntry>().slot;
    if (ring.fetched >= ring.announced || slot != ring.fetched % ring.size)
      report(doorbell_order, event, "the NIC reads slot {}; it is at {}, and the doorbell at {}",
             slot, ring.fetched % ring.size, ring.announced % ring.size);
  }

  void check_slot(const Event& event, const RingFacts& ring) const {
    const std::uint64_t slot = event.as<RingEntry>().slot;
    if ((slot + ring.size - ring.fetched % ring.size) % ring.size < ring.posted - ring.fetched)
      report(slot_overwrite, event, ring.endpoint->provider,
             "slot {} of {} is written before the NIC has read it", slot, state_.path(ring.id));
  }

  void check_copy_slot(const Event& event) const {
    const Object* block = state_.find(event.object);
    const auto found = facts_.endpoints.find(block == nullptr ? ObjectId::none : block->parent);
    if (found == facts_.endpoints.end() || found->second.copy_slots.block != event.object) return;
    const RingFacts& ring = found->second.wq;
    const std::uint64_t slot = event.as<MemoryAccess>().offset / copy_slot_size;
    // Copy slot k serves the send that starts at descriptor k - 1.
    if ((slot + 2 * ring.size - 1 - ring.fetched % ring.size) % ring.size <
        ring.posted - ring.fetched)
      report(slot_overwrite, event, found->second.provider,
             "copy slot {} is written before the NIC has read it", slot);
  }

  void check_size_left(const Event& event, const EndpointFacts& endpoint) const {
    const std::string_view call = event.name;
    const RingFacts& ring = call == names::tx_size_left ? endpoint.wq : endpoint.rq;
    const auto cost = static_cast<std::int64_t>(ring.iov_limit + (endpoint.prefix == 0 ? 1 : 0));
    if (result_of(event) != (endpoint.enabled ? ring.credits() / cost : -fi::eopbadstate))
      report(size_left_promise, event, endpoint.provider,
             "{} gives {} with {} credits, of which a request can take {}", call, result_of(event),
             ring.credits(), cost);
  }

  void check_announced(const Event& event, const EndpointFacts& endpoint) const {
    if (result_of(event) != 0) return;
    const Posting& call = endpoint.post();
    const RingFacts& ring = endpoint.ring_for(call.verb);
    const bool withheld = call.verb == Verb::recvmsg && (call.arguments.flags & fi::more) != 0;
    if (withheld == (ring.announced == ring.posted))
      report(doorbell_order, event, endpoint.provider, "{} {}", event.name,
             withheld ? "rings the doorbell despite FI_MORE" : "does not ring the doorbell");
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet ring_rules() {
  return {{&credit_count, &silent_credits, &size_left_promise, &doorbell_order, &slot_overwrite},
          make_judge<RingRules>,
          transport_name};
}

}  // namespace fabscope::usnic
