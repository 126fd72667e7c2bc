#include "core/sim/outside/uplink.h"
#include "core/transports/verbs/rules/facts.h"
#include "core/transports/verbs/rules/rules.h"

namespace fabscope::verbs {
namespace {

constexpr Rule completion_order{
    "verbs.completion", Severity::error, "A completion is not the one that is due",
    "Each receive, each signalled send and each request that fails completes once, and the sends "
    "of a queue pair do so in order. An unsignalled send that succeeds gives no completion."};
constexpr Rule not_connected{
    "verbs.not-connected", Severity::error, "A request fails, since its peer does not fit",
    "Status 12 or 9 alone does not say so. The two queue pairs have to name each other's numbers "
    "and GIDs, agree on the MTU, and be in RTR or RTS for as long as either sends."};
constexpr Rule misaligned{"verbs.misaligned", Severity::error,
                          "An atomic's remote address is not a multiple of 8",
                          "It completes with status 9, and both queue pairs go into error."};
constexpr Rule discarded{
    "verbs.discarded", Severity::warning, "An unreliable queue pair drops a message",
    "Nothing tells the sender or the receiver. Post receives before the peer can send, and give "
    "each datagram the Q_Key of the queue pair that it is for."};

class CompletionRules final : public Judge {
 public:
  explicit CompletionRules(const Court& court) : Judge(court) {
    const Interest completes = own(Action::delivered).named(names::cqe);
    on(completes, &CompletionRules::check_order);
    on(completes, &CompletionRules::explain_failure);
    for (const std::string_view reason : {roce::names::no_receive, roce::names::wrong_qkey})
      on(Interest(Action::dropped).from(roce::transport_name).named(reason),
         &CompletionRules::explain_discard);
    on(Interest(Action::created).named(Uplink::device_name),
       [this](const Event&) { has_uplink_ = true; });
  }

 private:
  void check_order(const Event& event) const {
    const auto completion = event.as<Completion>();
    const Facts::Requests& requests = facts_.requests_in(completion.ring);
    const auto is_it = [&](const PostedRequest& it) { return it.id == *completion.id; };
    const auto is_signalled = [](const PostedRequest& it) {
      return (it.flags & send_flag::signaled) != 0;
    };
    bool is_due = false;
    if (completion.opcode >= wc::receive) {
      is_due = std::ranges::any_of(requests, is_it);
    } else if (completion.freed != 0 && completion.freed <= requests.size()) {
      const auto last = requests.begin() + (completion.freed - 1);
      is_due = is_it(*last) && (is_signalled(*last) || completion.status != Status::success) &&
               std::none_of(requests.begin(), last, is_signalled);
    }
    if (!is_due)
      report(completion_order, event, "request {:#x} of {} completes out of turn", *completion.id,
             state_.path(completion.ring));
  }

  /// What is wrong with the other end of a reliable queue pair; empty if nothing is.
  [[nodiscard]] std::string misfit(ObjectId id, const roce::Path& path, Status status) const {
    const ObjectId peer = facts_.peer_of(id);
    // Nothing is known of the queue pairs outside.
    if (peer == ObjectId::none && has_uplink_) return {};
    if (peer == ObjectId::none)
      return fmt::format("no queue pair at {} had its dest_qp_num {:#x}", path.remote.text(),
                         raw(path.remote_qpn));
    const std::string name = state_.path(peer);
    const Object* object = state_.find(peer);
    const Facts::Pair* other = entry_or_null(facts_.pairs, peer);
    if (status == Status::remote_invalid_request)
      return other == nullptr || !other->path || other->path->mtu == path.mtu
                 ? ""
                 : fmt::format("its path MTU is {}, but that of {} is {}", path.mtu, name,
                               other->path->mtu);
    if (object == nullptr || other == nullptr) return fmt::format("{} has been destroyed", name);
    if (other->queues.type != QpType::rc) return fmt::format("{} is not an RC queue pair", name);
    if (!other->path || object->halted) return fmt::format("{} is in {}", name, object->state);
    if (other->path->remote_qpn != path.qpn || other->path->remote != path.local ||
        other->path->local != path.remote)
      return fmt::format("it is {:#x} at {} and sends to {}, but {} at {} expects {:#x} at {}",
                         raw(path.qpn), path.local.text(), path.remote.text(), name,
                         other->path->local.text(), raw(other->path->remote_qpn),
                         other->path->remote.text());
    return {};
  }

  void explain_failure(const Event& event) const {
    const auto completion = event.as<Completion>();
    const Status status = completion.status;
    if (status != Status::retry_exceeded && status != Status::remote_invalid_request) return;
    const Object* ring = state_.find(completion.ring);
    const Facts::Pair* pair = ring == nullptr ? nullptr : entry_or_null(facts_.pairs, ring->parent);
    if (pair == nullptr || !pair->path) return;
    const std::string lead = fmt::format("request {:#x} of {} fails with status {}", *completion.id,
                                         state_.name(ring->parent), raw(status));
    const ObjectId owner = owner_of(ring->parent);
    if (status == Status::remote_invalid_request &&
        completion.opcode >= wc::opcode_of_request[raw(Opcode::compare_swap)])
      report(misaligned, event, owner, "{}: its remote address is not a multiple of 8", lead);
    else if (const std::string why = misfit(ring->parent, *pair->path, status); !why.empty())
      report(not_connected, event, owner, "{}: {}", lead, why);
  }

  void explain_discard(const Event& event) const {
    // The first of each run of them is enough.
    if (const auto* pair = entry_or_null(facts_.pairs, event.object);
        pair != nullptr && pair->discard == event.name)
      return;
    const auto values = event.as<roce::Discard>();
    report(
        discarded, event, owner_of(event.object), "{} drops a message, since {}",
        state_.name(event.object),
        event.name == roce::names::no_receive
            ? "no receive is posted"
            : fmt::format("its Q_Key is {:#x} and not {:#x}", *values.qkey, *values.expected_qkey));
  }

  const Facts& facts_ = facts<Facts>();
  bool has_uplink_ = false;
};

}  // namespace

RuleSet completion_rules() {
  return {{&completion_order, &not_connected, &misaligned, &discarded},
          make_judge<CompletionRules>,
          transport_name};
}

}  // namespace fabscope::verbs
