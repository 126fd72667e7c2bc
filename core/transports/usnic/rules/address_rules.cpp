// Address vectors, and the sources that `fi_cq_readfrom` finds in them.

#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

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

class AddressRules final : public Judge {
 public:
  explicit AddressRules(const Court& court) : Judge(court) {
    on(completion_delivered, &Facts::endpoint, &AddressRules::check_source);
    on(own(Action::created), &AddressRules::check_insertion);
    on(own(Action::destroyed), &Facts::address, &AddressRules::check_removal);
  }

 private:
  [[nodiscard]] const ThreadState::Frame* innermost_call(const Event& event) const {
    const auto* thread = state_.find<ThreadState>(event.thread);
    return thread == nullptr || thread->frames.empty() ? nullptr : &thread->frames.back();
  }

  void check_source(const Event& event, const EndpointFacts& endpoint) const {
    const auto done = event.as<CompletionEvent>();
    if (facts_.reading == nullptr || !facts_.reading->with_sources ||
        (done.flags & fi::recv) == 0 || done.error != 0)
      return;
    const QueueFacts& queue = *facts_.reading;
    const ThreadState::Frame* call = innermost_call(event);
    const ObjectId caller = call == nullptr ? queue.owner : call->actor;
    if (endpoint.av == ObjectId::none)
      report(no_vector, event, caller, state_.name(endpoint.id) + " has no address vector");
    if (queue.send_count != 0)
      report(sources_misaligned, event, caller,
             "the source of entry {} goes to place {} of the array", queue.success_count,
             queue.success_count - queue.send_count);

    const Posting* receive = endpoint.rq.next_owed();
    if (receive == nullptr || !receive->arrival || receive->disturbed) return;
    std::uint64_t due = raw(addr_notavail);
    for (const auto& [id, entry] : facts_.addresses)
      if (entry.vector == endpoint.av && entry.station.address == receive->arrival->source)
        due = raw(id);
    const std::uint64_t given = done.fi_addr;
    if (given != due)
      report(wrong_source, event, endpoint.provider,
             "a datagram from {} is given as from {:#x}, not {:#x}",
             receive->arrival->source.text(), given, due);
  }

  void check_removal(const Event& event, const AddressFacts& entry) const {
    const Object* vector = state_.find(entry.vector);
    if (facts_.removing != raw(event.object) && vector != nullptr && vector->state != names::closed)
      report(vector_changed, event, entry.provider, "{} is removed from {} unasked",
             state_.name(event.object), vector->name);
  }

  void check_insertion(const Event& event) const {
    const ThreadState::Frame* call =
        event.layout == frame::layout ? innermost_call(event) : nullptr;
    if (call != nullptr && call->name != names::av_insert)
      report(vector_changed, event, "{} inserts {}", call->name, event.name);
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet address_rules() {
  return {{&wrong_source, &vector_changed, &no_vector, &sources_misaligned},
          make_judge<AddressRules>,
          transport_name};
}

}  // namespace fabscope::usnic
