// Whether a hosted server that is left waiting has missed anything.

#include <set>

#include "core/base/lookup.h"
#include "core/rules/general/program_events.h"
#include "core/transports/verbs/rules/facts.h"
#include "core/transports/verbs/rules/rules.h"

namespace fabscope::verbs {
namespace {

constexpr Rule server_missed{
    .name = "verbs.server-missed",
    .severity = Severity::warning,
    .summary = "A server that was left waiting has missed a message or a completion",
    .explanation =
        "Its clients have ended, so it may wait for that for ever, and not for the next client. A "
        "client has to wait for its completions before it disconnects. If a thread is seen to wait "
        "where the completion would have come, the run also fails as a hang.",
    .inconclusive = true};

class ServerRules final : public Judge {
 public:
  explicit ServerRules(const Court& court) : Judge(court) {
    on(own(Action::sent).about(ObjectType::ring), &ServerRules::note_post);
    on(own(Action::sent).named(names::queues), &ServerRules::note_queues);
    on(own(Action::delivered).named(names::cqe), &ServerRules::note_completion);
    on(Interest(Action::delivered).from(roce::transport_name).named(roce::names::request),
       [this](const Event& event) {
         if (auto* owed = entry_or_null(owed_, event.object); owed != nullptr && !owed->empty())
           owed->pop_front();
       });
    on(own(Action::destroyed), &ServerRules::note_end);
    on(program_trace::only_servers_left, &ServerRules::check_servers);
  }

 private:
  struct Message {
    Evidence post;
    ObjectId poster = ObjectId::none;
    Opcode opcode{};
  };

  void note_post(const Event& event) {
    const Object* ring = state_.find(event.object);
    const Facts::Pair* pair = ring == nullptr ? nullptr : entry_or_null(facts_.pairs, ring->parent);
    if (pair == nullptr || pair->queues.send_ring != event.object) return;
    const Opcode opcode = event.as<PostedRequest>().opcode;
    if (pair->queues.type != QpType::rc) {
      if (uses_receive(opcode)) ++unreliable_lost_count_;
    } else if (const ObjectId peer = facts_.peer_of(ring->parent); facts_.pairs.contains(peer)) {
      owed_[peer].push_back({event, event.actor, opcode});
    }
  }

  void note_queues(const Event& event) {
    const auto queues = event.as<QpQueues>();
    if (queues.type != QpType::rc) unreliable_rings_.insert(queues.receive_ring);
  }

  void note_completion(const Event& event) {
    const auto completion = event.as<Completion>();
    if (completion.status == Status::success && unreliable_rings_.contains(completion.ring))
      --unreliable_lost_count_;
  }

  void note_end(const Event& event) {
    owed_.erase(event.object);
    unreliable_rings_.erase(event.object);
  }

  [[nodiscard]] ObjectId creator_of(ObjectId id) const {
    const Object* object = state_.find(id);
    return object == nullptr ? ObjectId::none : object->creator;
  }

  /// Where a thread waits for a completion of that queue.
  [[nodiscard]] std::vector<ObjectId> places_of(ObjectId queue) const {
    const CqSetup* setup = entry_or_null(facts_.completion_queues, queue);
    if (setup == nullptr || setup->channel == ObjectId::none) return {queue};
    return {queue, setup->channel};
  }

  void check_servers(const Event& event) {
    for (const auto& [id, pair] : facts_.pairs)
      if (pair.queues.type == QpType::rc && !state_.is_halted(id))
        check_connection(event, id, pair);
    check_unreliable(event);
    for (const auto& [id, setup] : facts_.completion_queues) {
      const auto* ring = state_.find<RingState>(setup.ring);
      if (setup.channel != ObjectId::none && ring != nullptr && ring->used() != 0)
        report(server_missed, {event.seq, *setup.channel}, creator_of(id),
               "{} has {} that its server has not polled", state_.path(id),
               counted(ring->used(), "completion"));
    }
  }

  void check_connection(const Event& event, ObjectId id, const Facts::Pair& pair) {
    const std::deque<Message>& owed = owed_[id];
    auto lost = std::ranges::find_if(owed, uses_receive, &Message::opcode);
    const bool would_complete = lost != owed.end();
    if (!would_complete) lost = std::ranges::find_if_not(owed, takes_answer, &Message::opcode);
    if (lost != owed.end())
      report(
          server_missed, lost->post, lost->poster,
          fmt::format("this request never reached {}, whose server still waits", state_.path(id)),
          would_complete ? places_of(pair.queues.receive_cq) : std::vector<ObjectId>());
    for (const PostedRequest& request : facts_.requests_in(pair.queues.send_ring))
      if ((request.flags & send_flag::signaled) != 0) {
        report(server_missed, {event.seq, id}, creator_of(id),
               fmt::format("request {:#x} of {} never completes", *request.id, state_.path(id)),
               places_of(pair.queues.send_cq));
        return;
      }
  }

  /// A server of these may well expect losses, so no place is named where waiting is a hang.
  void check_unreliable(const Event& event) const {
    for (const auto& [id, pair] : facts_.pairs) {
      if (pair.queues.type == QpType::rc || state_.is_halted(id)) continue;
      // A WRITE has no completion to count.
      const bool may_lack_write = pair.queues.type == QpType::uc && facts_.last_loss != Seq::none;
      if (unreliable_lost_count_ <= 0 && !may_lack_write) continue;
      report(server_missed, {event.seq, id}, creator_of(id),
             "an unreliable message was lost, and the server of {} may wait for it",
             state_.path(id));
      return;
    }
  }

  const Facts& facts_ = facts<Facts>();
  /// What has been posted for each RC queue pair, and has yet to reach it.
  std::map<ObjectId, std::deque<Message>> owed_;
  std::set<ObjectId> unreliable_rings_;  ///< The receive queues of UC and UD.
  std::int64_t unreliable_lost_count_ = 0;
};

}  // namespace

RuleSet server_rules() { return {{&server_missed}, make_judge<ServerRules>, transport_name}; }

}  // namespace fabscope::verbs
