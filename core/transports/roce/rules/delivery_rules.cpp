#include <fmt/core.h>

#include <deque>
#include <map>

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
  explicit DeliveryRules(const Court& court)
      : Judge(court, OldInterest{.of_any = {Action::sent, Action::delivered, Action::dropped,
                                            Action::changed, Action::created, Action::destroyed,
                                            Action::injected}}) {}

  void judge(const Event& event) override {
    if (event.transport == transport_name) follow_regions(event);
    const auto* pair = state_.find<QueuePairState>(event.object);
    if (pair == nullptr) return;
    if (event.action == Action::destroyed) {
      ends_.erase(event.object);
    } else if (const auto path = Path::of(event)) {
      on_path(event, *path);
    } else if (event.action == Action::injected) {
      // Forged packets make both directions unpredictable.
      ends_[event.object].trusted = false;
      if (End* peer = live_end(pair->peer)) peer->trusted = false;
    } else if (event.name == request_event::name) {
      if (event.action == Action::delivered) check_delivery(event);
      if (event.action == Action::dropped)
        ends_[event.object].overflowed = event.values[overflow_event::capacity];
      if (event.action == Action::sent) note_request(event, live_end(pair->peer));
    } else if (event.name == completion_event::name) {
      check_completion(event, live_end(pair->peer));
      if (event.values[completion_event::status] == raw(Status::remote_invalid_request))
        check_refusal(event, live_end(pair->peer));
    }
  }

 private:
  struct Registered {
    ObjectId adapter;
    EventValues values;
  };
  struct End {
    std::optional<Path> path;
    ObjectId device = ObjectId::none;
    std::optional<std::uint64_t> overflowed;  ///< The size of a receive buffer that was too short.
    std::deque<EventValues> awaited;
    std::map<std::uint64_t, std::uint64_t> answer_sizes;  ///< Of its READs and atomics, by number.
    std::uint64_t delivered_count = 0;
    std::uint64_t completed_count = 0;
    bool trusted = true;
  };

  static Verb verb_of(const Event& request) {
    return static_cast<Verb>(request.values[request_event::verb]);
  }

  void follow_regions(const Event& event) {
    if (event.action == Action::changed && event.name == region_event::name)
      regions_[event.object] = {event.actor, event.values};
    if (event.action == Action::destroyed) regions_.erase(event.object);
  }

  void note_request(const Event& event, End* peer) {
    if (peer != nullptr) peer->awaited.push_back(event.values);
    if (awaits_data(verb_of(event)))
      ends_[event.object].answer_sizes[event.values[request_event::number]] =
          event.values[request_event::size];
  }

  void check_rights(const Event& event) {
    const std::uint64_t key = event.values[request_event::key];
    const std::uint64_t address = event.values[request_event::address];
    const std::uint64_t size = event.values[request_event::size];
    std::uint64_t right = access::remote_write;
    if (verb_of(event) == Verb::read) right = access::remote_read;
    if (verb_of(event) == Verb::atomic) right = access::remote_atomic;
    const auto allows = [&](const auto& entry) {
      const EventValues& region = entry.second.values;
      const std::uint64_t start = region[region_event::address];
      return entry.second.adapter == event.actor && region[region_event::key] == key &&
             (region[region_event::access] & right) != 0 && address >= start &&
             size <= region[region_event::size] &&
             address - start <= region[region_event::size] - size;
    };
    if (size != 0 && std::ranges::none_of(regions_, allows))
      report(unauthorized, event,
             fmt::format(
                 "{} executes a request for {} bytes at {:#x}, which R_Key {:#x} does not allow",
                 state_.name(event.object), size, address, key));
  }

  End* live_end(ObjectId id) {
    return id == ObjectId::none || state_.is_dead(id) ? nullptr : &ends_[id];
  }

  void on_path(const Event& event, const Path& path) {
    ends_[event.object].path = path;
    if (const Object* port = state_.find(event.object_at(path_change::tap)))
      ends_[event.object].device = port->parent;
    const End* peer = live_end(event.object_at(state_change::peer));
    if (peer == nullptr || !peer->path) return;
    for (const auto& [sent, expected] : {std::pair(path.send_psn, peer->path->receive_psn),
                                         std::pair(peer->path->send_psn, path.receive_psn)})
      if (sent && expected && sent != expected)
        report(psn_mismatch, event,
               fmt::format("one end of {} sends from PSN {}, but the other expects {}",
                           state_.name(event.object), sent->value(), expected->value()));
  }

  void check_delivery(const Event& event) {
    End& end = ends_[event.object];
    const std::uint64_t number = event.values[request_event::number];
    end.delivered_count = number;
    if (event.shape.size() > request_event::verb) check_rights(event);
    if (!end.trusted) return;
    if (state_.find(event.object)->halted)
      report(delivery, event,
             fmt::format("{} executes a message after it failed", state_.name(event.object)));
    else if (end.awaited.empty() || end.awaited.front() != event.values)
      report(delivery, event,
             fmt::format("message {} at {} is not the next one that its peer sent", number,
                         state_.name(event.object)));
    if (!end.awaited.empty()) end.awaited.pop_front();
  }

  void check_completion(const Event& event, const End* peer) {
    End& end = ends_[event.object];
    const std::uint64_t number = event.values[completion_event::number];
    const std::uint64_t due = std::exchange(end.completed_count, number) + 1;
    if (number != due)
      report(completion_order, event,
             fmt::format("request {} of {} completes where {} is due", number,
                         state_.name(event.object), due));
    else if (event.values[completion_event::status] == 0 && end.trusted && peer != nullptr &&
             peer->delivered_count < number)
      report(completion_order, event,
             fmt::format("request {} of {} succeeds, but was not delivered", number,
                         state_.name(event.object)));
    const auto answer = end.answer_sizes.extract(number);
    if (!answer.empty() && event.values[completion_event::status] == 0 &&
        event.values[completion_event::size] != answer.mapped())
      report(completion_order, event,
             fmt::format("request {} of {} succeeds with {} of its {} bytes", number,
                         state_.name(event.object), event.values[completion_event::size],
                         answer.mapped()));
  }

  void check_refusal(const Event& event, const End* peer) {
    if (peer == nullptr || !peer->trusted || peer->awaited.empty()) return;
    const EventValues& request = peer->awaited.front();
    const bool too_long = peer->overflowed && request[request_event::size] > *peer->overflowed;
    const bool misaligned = request[request_event::verb] == raw(Verb::atomic) &&
                            request[request_event::address] % atomic_size != 0;
    if (!too_long && !misaligned)
      report(needless_nak, Evidence::of(event), peer->device,
             fmt::format("request {} of {} is valid, but is refused with NAK 0x61",
                         request[request_event::number], state_.name(event.object)));
  }

  std::map<ObjectId, End> ends_;
  std::map<ObjectId, Registered> regions_;
};

}  // namespace

RuleSet delivery_rules() {
  return {{&delivery, &completion_order, &unauthorized, &needless_nak, &psn_mismatch},
          make_judge<DeliveryRules>};
}

}  // namespace fabscope::roce
