// What a call owes before it returns.

#include "core/transports/scif/rules/watch.h"

namespace fabscope::scif {
namespace {

constexpr Rule missing_notice{
    "scif.missing-notice", Severity::error, "A piece of a stream and its notice do not pair up",
    "Each piece that send commits is followed by one CLIENT_SENT or a blast, and each that recv "
    "releases by one CLIENT_RCVD. They carry no length, but nothing else wakes the other end."};
constexpr Rule failure_residue{
    "scif.failure-residue", Severity::error, "A call that fails leaves something behind",
    "Ports, offsets and pins must be as they were, because the caller has nothing by which to "
    "release them. Only the port that connect binds by itself stays."};

class CallRules final : public Watch {
 public:
  using Watch::Watch;

  void see(const Event& event) override {
    if (event.kind() == Kind::call) calls_[event.thread] = {};
    Call* call = entry_of(calls_, event.thread);
    if (call == nullptr) return;
    if (event.action == Action::injected && event.name == lie_fault) liar_ = event.actor;
    if (event.kind() == Kind::message && event.actor != liar_) track_notices(event, *call);
    if (event.action == Action::mapped && event.name == names::pages)
      call->made.push_back(event.object);
    const std::optional<Part> part = created_part(event);
    // A transfer holds its own pins, and outlasts a wait for it that times out.
    if (part == Part::transfer) call->made.clear();
    if (part == Part::port || part == Part::self_window || part == Part::mmap ||
        part == Part::endpoint ||
        (event.action == Action::created &&
         event.values[creation::type] == raw(ObjectType::queue_pair)))
      call->made.push_back(event.object);
    if (event.action != Action::returned) return;
    demand_notice(event, *call);
    if (static_cast<std::int64_t>(event.values[call_return::result]) < 0)
      check_residue(event, *call);
    calls_.erase(event.thread);
  }

 private:
  struct Call {
    std::optional<Opcode> owed;
    std::vector<ObjectId> made;
  };

  void demand_notice(const Event& event, Call& call) const {
    if (const std::optional<Opcode> owed = std::exchange(call.owed, std::nullopt))
      judge_.report(missing_notice, event,
                    fmt::format("a piece has moved without its {}", opcode_text(*owed)));
  }

  void track_notices(const Event& event, Call& call) const {
    if (event.name == names::data) {
      demand_notice(event, call);
      const Object* pair = state_.find(event.object);
      const Facts::Endpoint* endpoint =
          pair == nullptr ? nullptr : entry_of(facts_.endpoints, pair->parent);
      if (event.action == Action::sent)
        call.owed = Opcode::client_sent;
      else if (endpoint != nullptr && endpoint->state == EndpointState::connected)
        call.owed = Opcode::client_rcvd;
      return;
    }
    Opcode notice = event.name == names::blast ? Opcode::client_sent : Opcode::bad;
    if (event.name == names::nodemsg && event.bytes.size() == message_size)
      notice = Message::decode(event.bytes).uop;
    if (notice != Opcode::client_sent && notice != Opcode::client_rcvd) return;
    if (std::exchange(call.owed, std::nullopt) != notice)
      judge_.report(missing_notice, event, fmt::format("{} follows no piece", opcode_text(notice)));
  }

  void check_residue(const Event& event, const Call& call) const {
    for (const ObjectId id : call.made) {
      const Object* object = state_.find(id);
      if (object == nullptr || !object->alive() ||
          object->state == endpoint_state_names[raw(EndpointState::zombie)])
        continue;
      if (event.name == names::connect && object->type == ObjectType::resource) continue;
      judge_.report(failure_residue, Evidence::of(event), object->creator,
                    fmt::format("{} fails, but {} remains", event.name, state_.path(id)), {id});
    }
  }

  std::map<ObjectId, Call> calls_;
  std::optional<ObjectId> liar_;  ///< What it sends in the middle of a call is not the call's.
};

}  // namespace

WatchSet call_rules() { return {{&missing_notice, &failure_residue}, make_watch<CallRules>}; }

}  // namespace fabscope::scif
