// What each request's completion has to say.

#include "core/scenario/errno_names.h"
#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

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
    "it needs. The caller would wait for ever, or never reuse the buffer.",
    Premise::honest_peers};
constexpr Rule reported_length{"usnic.length", Severity::error,
                               "A completion has an impossible length",
                               "A send reports the length that it was given. A receive never "
                               "reports more than was posted, whatever the frame or the NIC says."};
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
constexpr Rule receive_error{"usnic.receive-error", Severity::warning,
                             "A receive completes in error",
                             "The frame was longer than the buffers, or damaged. Reads give "
                             "-FI_EAVAIL until fi_cq_readerr has taken the error."};
constexpr Rule bad_entry{
    "usnic.bad-entry", Severity::error, "A NIC writes a CQ entry that no request has earned",
    "Upstream trusts its index and length. The reference gives FI_EOTHER for an entry that cannot "
    "be the next one of a posted request, and returns no credits.",
    Premise::honest_peers};

class CompletionRules final : public Judge {
 public:
  explicit CompletionRules(const Court& court) : Judge(court) {
    on(own(Action::returned).named(names::cq_read), &Facts::queue,
       &CompletionRules::check_empty_queue);
    on(completion_delivered, &Facts::endpoint, &CompletionRules::check_completion);
    on(completion_delivered, &Facts::queue, &CompletionRules::report_stray);
    on(own(Action::consumed), &Facts::ring, &CompletionRules::check_reclaim);
  }

 private:
  void check_reception(const Event& event, const EndpointFacts& endpoint, const Posting& receive,
                       const Arrival& arrival) const {
    const auto done = event.as<CompletionEvent>();
    const std::uint64_t error = done.error;
    const std::uint64_t room = receive.length() - endpoint.prefix;
    const bool undamaged = arrival.checksums_ok && arrival.lengths_agree;
    const std::string what =
        fmt::format("a {} frame with {} bytes of payload, in room for {}, gives {}",
                    undamaged ? "good" : "damaged", arrival.payload_size, room,
                    result_text(static_cast<std::int64_t>(0 - error)));
    if (error == EFAULT && facts_.reached_revoked) return;
    if (error != 0) report(receive_error, event, receive.caller, what);
    if (receive.disturbed) return;
    if (undamaged && error != (arrival.payload_size > room ? fi::etrunc : 0U)) {
      report(truncation, event, endpoint.provider, what);
    } else if (error == 0 && !arrival.checksums_ok && header_size + room >= shortest_frame) {
      // In a smaller buffer, truncation hides the checksums from upstream too.
      report(received_bytes, event, endpoint.provider, what);
    } else if (error == 0 && undamaged &&
               (done.length != endpoint.prefix + arrival.payload_size ||
                (done.checksum != unknown_checksum && done.checksum != arrival.checksum))) {
      report(received_bytes, event, endpoint.provider,
             "a receive reports {} bytes, which are not the frame's {}{}", *done.length,
             arrival.payload_size, endpoint.prefix == 0 ? "" : " and the prefix");
    }
  }

  void check_completion(const Event& event, const EndpointFacts& endpoint) const {
    const auto done = event.as<CompletionEvent>();
    const bool sent = (done.flags & fi::send) != 0;
    const RingFacts& ring = sent ? endpoint.wq : endpoint.rq;
    const Posting* request = ring.next_owed();
    const std::uint64_t context = done.context;
    if (request == nullptr || context != request->arguments.context ||
        done.flags != (fi::msg | (sent ? fi::send : fi::recv))) {
      report(completion_order, event, endpoint.provider,
             "context {} completes with flags {:#x}, but {}", context, *done.flags,
             request == nullptr ? "nothing is owed a completion"
                                : fmt::format("the {} with context {} is next", request->name(),
                                              *request->arguments.context));
      return;
    }
    const std::uint64_t length = done.length;
    if (sent ? length != request->length() : length > request->length())
      report(reported_length, event, endpoint.provider, "a {} of {} bytes reports {}",
             request->name(), request->length(), length);
    if (request->end() > ring.fetched)
      report(bad_entry, event, endpoint.nic,
             "the {} of event {} completes before the NIC has read it", request->name(),
             raw(request->call.seq));
    else if (request->arrival)
      check_reception(event, endpoint, *request, *request->arrival);
  }

  void check_empty_queue(const Event& event, const QueueFacts& queue) const {
    if (result_of(event) != -EAGAIN || queue.overflowed) return;
    for (const auto& [id, endpoint] : facts_.endpoints) {
      for (const auto& [ring, bound] :
           {std::pair{&endpoint.wq, endpoint.tx_cq}, {&endpoint.rq, endpoint.rx_cq}}) {
        const Posting* owed = bound == queue.id ? ring->next_owed() : nullptr;
        if (owed != nullptr && owed->end() <= ring->settled)
          report(completion_missing, event, endpoint.provider,
                 "{} is empty, but the {} of event {} has not completed", state_.name(queue.id),
                 owed->name(), raw(owed->call.seq));
      }
    }
  }

  void report_stray(const Event& event, const QueueFacts& queue) const {
    report(bad_entry, event, queue.nic, "an entry of {} belongs to no request",
           state_.name(queue.id));
  }

  void check_reclaim(const Event& event, const RingFacts& ring) const {
    const Posting* owed = ring.next_owed();
    if (owed != nullptr && owed->first < ring.reclaimed + ring.step(event))
      report(completion_missing, event, ring.endpoint->provider,
             "the {} of event {} is reclaimed, but has not completed", owed->name(),
             raw(owed->call.seq));
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet completion_rules() {
  return {{&completion_order, &completion_missing, &reported_length, &received_bytes, &truncation,
           &receive_error, &bad_entry},
          make_judge<CompletionRules>,
          transport_name};
}

}  // namespace fabscope::usnic
