#include "core/rules/general/rules.h"

namespace fabscope {
namespace {

constexpr Rule ring_overrun{
    "ring.overrun", Severity::error, "A producer overwrites entries that were not consumed",
    "The producer pointer moved more than the ring's size ahead of the consumer, or backwards. "
    "Check the test for a full ring, and its arithmetic where the counters wrap."};
constexpr Rule ring_underrun{
    "ring.underrun", Severity::error, "A consumer takes entries that were not produced",
    "The consumer pointer passed the producer, or moved backwards, so it reads stale entries."};
constexpr Rule ring_jump{
    "ring.jump", Severity::error, "A ring pointer moves from somewhere it was not",
    "The move does not start where the last one ended: an entry is skipped or handled twice, as "
    "happens when two threads update one pointer without a lock."};

class RingRules final : public Judge {
 public:
  explicit RingRules(const Court& court) : Judge(court, {Action::produced, Action::consumed}) {}

  void judge(const Event& event) override {
    const auto* ring = state_.find<RingState>(event.object);
    if (ring == nullptr) return;
    const bool producing = event.action == Action::produced;
    const std::uint64_t at = producing ? ring->producer : ring->consumer;
    const std::uint64_t from = event.as<RingMove>().from;
    const std::uint64_t to = event.as<RingMove>().to;
    const std::uint64_t step = ring->distance(from, to);
    if (from != at)
      report(ring_jump, event, "{} of {} moves from {}, but was at {}", event.name,
             state_.name(event.object), from, at);
    else if (producing && ring->slots != 0 && ring->used() + step > ring->slots)
      report(ring_overrun, event, "{} of {} moves to {}, which puts {} entries in {} slots",
             event.name, state_.name(event.object), to, ring->used() + step, ring->slots);
    else if (!producing && step > ring->used())
      report(ring_underrun, event, "{} of {} moves to {}, past the producer at {}", event.name,
             state_.name(event.object), to, ring->producer);
  }
};

}  // namespace

RuleSet ring_rules() {
  return {{&ring_overrun, &ring_underrun, &ring_jump}, make_judge<RingRules>};
}

}  // namespace fabscope
