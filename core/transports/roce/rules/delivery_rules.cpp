#include <deque>
#include <map>

#include "core/transports/roce/rules/facts.h"
#include "core/transports/roce/rules/rules.h"
#include "core/transports/roce/wire/path.h"

namespace fabscope::roce {
namespace {

constexpr Rule delivery{
    "roce.delivery", Severity::error, "A message is not delivered once, in order and intact",
    "Whatever the network loses, duplicates or reorders, the responder must execute exactly the "
    "messages that the requester was given, and nothing after its queue pair failed."};
constexpr Rule completion_order{
    "roce.completion", Severity::error, "A request does not complete once and in order",
    "Completions must come in the order of the requests, and one may report success only after the "
    "responder executed the message. A READ or atomic also needs all of its answer."};
constexpr Rule unauthorized{
    "roce.unauthorized", Severity::error,
    "A responder executes a request that its key does not allow",
    "A WRITE, READ or atomic has to lie within a live region with that R_Key and that right. "
    "Anything else gets NAK 0x62, and leaves memory unchanged."};
constexpr Rule needless_nak{
    "roce.needless-nak", Severity::error, "A responder calls a valid request invalid",
    "NAK 0x61 kills the connection, but the request was well formed and fitted its receive buffer. "
    "The responder has probably lost track of the message in progress."};
constexpr Rule psn_mismatch{
    "roce.psn-mismatch", Severity::error, "The two ends disagree about a first PSN",
    "Each side's first send PSN must be the PSN that the other side expects. Otherwise its first "
    "packets are taken as duplicates, or draw a NAK for a packet that never existed."};

class DeliveryRules final : public Judge {
 public:
  explicit DeliveryRules(const Court& court) : Judge(court) {
    on(own(Action::changed).named(names::registered), [this](const Event& event) {
      const auto region = event.as<RegionValues>();
      regions_[keys_[event.object] = {event.actor, region.key}] = region;
    });
    on(Interest(Action::destroyed).about(ObjectType::resource), [this](const Event& event) {
      if (const auto key = keys_.extract(event.object)) regions_.erase(key.mapped());
    });

    // The queue pairs themselves may be another transport's.
    constexpr auto pair = &DeliveryRules::pair_of;
    const auto at_pair = [](Interest it) { return it.about(ObjectType::queue_pair); };
    on(at_pair(Action::destroyed), [this](const Event& event) { ends_.erase(event.object); });
    on(at_pair(Action::changed), &DeliveryRules::on_state);
    on(Action::injected, pair, &DeliveryRules::distrust);
    on(own(Action::sent).named(names::request), pair, &DeliveryRules::note_request);
    on(at_pair(own(Action::dropped)).named(names::request), &DeliveryRules::note_overflow);
    on(at_pair(own(Action::delivered)).named(names::request), &DeliveryRules::check_delivery);
    on(own(Action::delivered).named(names::completion), pair, &DeliveryRules::check_completion);
  }

 private:
  using AdapterKey = std::pair<ObjectId, Key>;

  struct End {
    std::optional<Path> path;
    ObjectId device = ObjectId::none;
    std::optional<std::uint64_t> overflowed;  ///< The size of a receive buffer that was too short.
    std::deque<RequestValues> awaited;
    std::map<std::uint64_t, std::uint64_t> answer_sizes;  ///< Of its READs and atomics, by number.
    std::uint64_t delivered_count = 0;
    std::uint64_t completed_count = 0;
    ObjectId partner = ObjectId::none;  ///< The first that it named, or that named it.
    bool trusted = true;
  };

  [[nodiscard]] const QueuePairState* pair_of(const Event& event) const {
    return state_.find<QueuePairState>(event.object);
  }

  /// Forged packets make both directions unpredictable.
  void distrust(const Event& event, const QueuePairState& pair) {
    ends_[event.object].trusted = false;
    if (End* peer = live_end(pair.peer)) peer->trusted = false;
  }

  void note_request(const Event& event, const QueuePairState& pair) {
    const auto request = event.as<RequestValues>();
    if (End* peer = live_end(pair.peer)) peer->awaited.push_back(request);
    if (awaits_data(request.verb)) ends_[event.object].answer_sizes[request.number] = request.size;
  }

  void note_overflow(const Event& event) {
    ends_[event.object].overflowed = *event.as<ReceiveOverflow>().capacity;
  }

  void check_rights(const Event& event, const RequestValues& request) {
    std::uint64_t right = access::remote_write;
    if (request.verb == Verb::read) right = access::remote_read;
    if (request.verb == Verb::atomic) right = access::remote_atomic;
    const RegionValues* region = entry_or_null(regions_, {event.actor, request.key});
    const bool is_allowed = region != nullptr && (region->access & right) != 0 &&
                            request.address >= region->address && request.size <= region->size &&
                            request.address - region->address <= region->size - request.size;
    if (request.size != 0 && !is_allowed)
      report(unauthorized, event,
             "{} executes a request for {} bytes at {:#x}, which R_Key {:#x} does not allow",
             state_.name(event.object), *request.size, *request.address, raw(*request.key));
  }

  End* live_end(ObjectId id) {
    return id == ObjectId::none || state_.is_dead(id) ? nullptr : &ends_[id];
  }

  /// A queue pair that is reset numbers its messages afresh, while old ones may be on their way.
  void note_reset(const Event& event) {
    End* end = entry_or_null(ends_, event.object);
    if (end == nullptr || !end->path || event.as<StateChange>().halted) return;
    if (End* peer = live_end(end->partner)) peer->trusted = false;
    *end = {.trusted = false};
  }

  /// Delivery can be judged only between two queue pairs that name each other, and no third.
  void note_partners(ObjectId id, ObjectId peer) {
    const auto is_free_for = [this](ObjectId one, ObjectId other) {
      End* end = live_end(one);
      if (end != nullptr && end->partner == ObjectId::none) end->partner = other;
      return end != nullptr && end->partner == other;
    };
    const bool is_free = is_free_for(id, peer);
    if (is_free_for(peer, id) && is_free) return;
    for (const ObjectId involved : {id, peer})
      if (End* end = live_end(involved)) {
        end->trusted = false;
        if (End* third = live_end(end->partner)) third->trusted = false;
      }
  }

  void on_state(const Event& event) {
    const std::optional<Path> path = Path::of(event);
    if (!path) {
      note_reset(event);
      return;
    }
    const auto change = event.as<PathChange>();
    End& end = ends_[event.object];
    const bool could_send = end.path && end.path->send_psn;
    end.path = path;
    if (const Object* port = state_.find(change.tap)) end.device = port->parent;
    note_partners(event.object, change.peer);
    End* peer = live_end(change.peer);
    if (peer == nullptr || !peer->path || !end.trusted || could_send) return;
    if (path->mtu != peer->path->mtu || path->local != peer->path->remote)
      end.trusted = peer->trusted = false;
    for (const auto& [sender, receiver] :
         {std::pair(*path, *peer->path), std::pair(*peer->path, *path)})
      if (sender.starts_apart_from(receiver)) {
        report(psn_mismatch, event, "one end of {} sends from PSN {}, but the other expects {}",
               state_.name(event.object), sender.send_psn.value_or(Psn()).value(),
               receiver.receive_psn.value_or(Psn()).value());
        end.trusted = peer->trusted = false;
      }
  }

  void check_delivery(const Event& event) {
    End& end = ends_[event.object];
    const auto request = event.as<RequestValues>();
    end.delivered_count = request.number;
    if (event.has<RequestValues>()) check_rights(event, request);
    if (!end.trusted) return;
    if (state_.find(event.object)->halted)
      report(delivery, event, "{} executes a message after it failed", state_.name(event.object));
    else if (end.awaited.empty() || pack(end.awaited.front()) != pack(request))
      report(delivery, event, "message {} at {} is not the next one that its peer sent",
             *request.number, state_.name(event.object));
    if (!end.awaited.empty()) end.awaited.pop_front();
  }

  void check_completion(const Event& event, const QueuePairState& pair) {
    const End* peer = live_end(pair.peer);
    End& end = ends_[event.object];
    const auto completion = event.as<CompletionValues>();
    const std::uint64_t number = completion.number;
    const std::uint64_t due = std::exchange(end.completed_count, number) + 1;
    if (number != due)
      report(completion_order, event, "request {} of {} completes where {} is due", number,
             state_.name(event.object), due);
    else if (completion.status == Status::success && end.trusted && peer != nullptr &&
             peer->delivered_count < number)
      report(completion_order, event, "request {} of {} succeeds, but was not delivered", number,
             state_.name(event.object));
    const auto answer = end.answer_sizes.extract(number);
    if (!answer.empty() && completion.status == Status::success &&
        *completion.size != answer.mapped())
      report(completion_order, event, "request {} of {} succeeds with {} of its {} bytes", number,
             state_.name(event.object), *completion.size, answer.mapped());
    if (completion.status == Status::remote_invalid_request) check_refusal(event, peer);
  }

  void check_refusal(const Event& event, const End* peer) {
    if (peer == nullptr || !peer->trusted || peer->awaited.empty()) return;
    const RequestValues& request = peer->awaited.front();
    const bool too_long = peer->overflowed && request.size > *peer->overflowed;
    const bool misaligned = request.verb == Verb::atomic && request.address % atomic_size != 0;
    if (!too_long && !misaligned)
      report(needless_nak, event, peer->device,
             "request {} of {} is valid, but is refused with NAK 0x61", *request.number,
             state_.name(event.object));
  }

  std::map<ObjectId, End> ends_;
  std::map<AdapterKey, RegionValues> regions_;
  std::map<ObjectId, AdapterKey> keys_;
};

}  // namespace

RuleSet delivery_rules() {
  return {{&delivery, &completion_order, &unauthorized, &needless_nak, &psn_mismatch},
          make_judge<DeliveryRules>};
}

}  // namespace fabscope::roce
