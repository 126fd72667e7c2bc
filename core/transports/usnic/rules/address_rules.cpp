// Address vectors, and the sources that `fi_cq_readfrom` finds in them.

#include <fmt/core.h>

#include "core/transports/usnic/rules/facts.h"

namespace fabscope::usnic {
namespace {

constexpr Rule wrong_source{
    "usnic.source", Severity::error, "fi_cq_readfrom gives the wrong sender",
    "It gives the newest entry of the endpoint's address vector with the datagram's source address "
    "and port, or FI_ADDR_NOTAVAIL.",
    Premise::honest_peers};
constexpr Rule vector_changed{
    "usnic.av-changed", Severity::error, "An address vector changes without being asked to",
    "Entries come only from an insert, and go only when a remove names them or the vector closes."};
constexpr Rule no_vector{
    "usnic.no-av", Severity::error,
    "fi_cq_readfrom completes a receive of an endpoint without an address vector",
    "Upstream follows a null pointer. The reference gives FI_ADDR_NOTAVAIL."};
constexpr Rule sources_misaligned{
    "usnic.sources-misaligned", Severity::warning, "fi_cq_readfrom gives a receive after a send",
    "The provider does not move on in the array of addresses for a send, so the addresses are no "
    "longer beside their entries. Read one entry at a time, or give sends a CQ of their own."};

const ThreadState::Frame* innermost_call(const Hearing& hearing) {
  const auto* thread = hearing.state.find<ThreadState>(hearing.event.thread);
  return thread == nullptr || thread->frames.empty() ? nullptr : &thread->frames.back();
}

void check_source(const Hearing& hearing, const EndpointFacts& endpoint, const QueueFacts& queue) {
  const ThreadState::Frame* call = innermost_call(hearing);
  const ObjectId caller = call == nullptr ? queue.owner : call->actor;
  if (endpoint.av == ObjectId::none)
    hearing.charge(no_vector, caller, hearing.state.name(endpoint.id) + " has no address vector");
  if (queue.send_count != 0)
    hearing.charge(sources_misaligned, caller,
                   fmt::format("the source of entry {} goes to place {} of the array",
                               queue.success_count, queue.success_count - queue.send_count));

  const Posting* receive = endpoint.rq.next_owed();
  if (receive == nullptr || !receive->arrival || receive->disturbed) return;
  std::uint64_t due = raw(addr_notavail);
  for (const auto& [id, entry] : hearing.facts.addresses)
    if (entry.vector == endpoint.av && entry.station.address == receive->arrival->source)
      due = raw(id);
  const std::uint64_t given = hearing.event.values[completion_event::fi_addr];
  if (given != due)
    hearing.charge(wrong_source, endpoint.provider,
                   fmt::format("a datagram from {} is given as from {:#x}, not {:#x}",
                               receive->arrival->source.text(), given, due));
}

void check_removal(const Hearing& hearing, const AddressFacts& entry) {
  const Object* vector = hearing.state.find(entry.vector);
  if (hearing.facts.removing != raw(hearing.event.object) && vector != nullptr &&
      vector->state != names::closed)
    hearing.charge(vector_changed, entry.provider,
                   fmt::format("{} is removed from {} unasked",
                               hearing.state.name(hearing.event.object), vector->name));
}

void hear_address(const Hearing& hearing) {
  const Event& event = hearing.event;
  const QueueFacts* queue = hearing.facts.reading;
  if (hearing.is(Action::delivered, names::completion) && hearing.endpoint != nullptr &&
      queue != nullptr && queue->with_sources &&
      (event.values[completion_event::flags] & fi::recv) != 0 &&
      event.values[completion_event::error] == 0)
    check_source(hearing, *hearing.endpoint, *queue);
  if (event.action == Action::created && event.layout == frame::layout) {
    const ThreadState::Frame* call = innermost_call(hearing);
    if (call != nullptr && call->name != names::av_insert)
      hearing.charge(vector_changed, event.actor,
                     fmt::format("{} inserts {}", call->name, event.name));
  }
  if (event.action != Action::destroyed) return;
  if (const auto entry = hearing.facts.addresses.find(event.object);
      entry != hearing.facts.addresses.end())
    check_removal(hearing, entry->second);
}

}  // namespace

RuleGroup address_rules() {
  return {{&wrong_source, &vector_changed, &no_vector, &sources_misaligned}, hear_address};
}

}  // namespace fabscope::usnic
