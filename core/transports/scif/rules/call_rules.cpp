// What a call owes before it returns.

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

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

class CallRules final : public Judge {
 public:
  explicit CallRules(const Court& court) : Judge(court) {
    on(own(Kind::call), &CallRules::begin);
    on(own(Action::injected).named(lie_fault), &CallRules::call_of, &CallRules::note_liar);
    on(own(Action::sent).named(names::data), &CallRules::honest_call_of,
       &CallRules::note_piece_sent);
    on(own(Action::delivered).named(names::data), &CallRules::honest_call_of,
       &CallRules::note_piece_taken);
    on(own(Kind::message).named(names::blast), &CallRules::honest_call_of, &CallRules::check_blast);
    on(own(Kind::message).named(names::nodemsg), &CallRules::honest_call_of,
       &CallRules::check_message);
    on(own(Action::mapped).named(names::pages), &CallRules::note_pin);
    on(own(Action::created), &CallRules::note_creation);
    on(own(Action::returned), &CallRules::call_of, &CallRules::check_return);
  }

 private:
  struct Call {
    std::optional<Opcode> owed;
    std::vector<ObjectId> made;
  };

  Call* call_of(const Event& event) { return entry_or_null(calls_, event.thread); }
  Call* honest_call_of(const Event& event) {
    return event.actor == liar_ ? nullptr : call_of(event);
  }

  void begin(const Event& event) { calls_[event.thread] = {}; }
  void note_liar(const Event& event, const Call& /*call*/) { liar_ = event.actor; }

  void note_pin(const Event& event) {
    if (Call* call = call_of(event)) call->made.push_back(event.object);
  }

  void note_creation(const Event& event) {
    Call* call = call_of(event);
    if (call == nullptr) return;
    const std::optional<Part> part = created_part(event);
    // A transfer holds its own pins, and outlasts a wait for it that times out.
    if (part == Part::transfer) call->made.clear();
    if (part == Part::port || part == Part::self_window || part == Part::mmap ||
        part == Part::endpoint || type_made_by(event) == ObjectType::queue_pair)
      call->made.push_back(event.object);
  }

  void check_return(const Event& event, Call& call) {
    demand_notice(event, call);
    if (event.as<CallReturn>().result < 0) check_residue(event, call);
    calls_.erase(event.thread);
  }

  void demand_notice(const Event& event, Call& call) const {
    if (const std::optional<Opcode> owed = std::exchange(call.owed, std::nullopt))
      report(missing_notice, event, "a piece has moved without its {}", opcode_text(*owed));
  }

  void note_piece_sent(const Event& event, Call& call) const {
    demand_notice(event, call);
    call.owed = Opcode::client_sent;
  }

  void note_piece_taken(const Event& event, Call& call) const {
    demand_notice(event, call);
    const Object* pair = state_.find(event.object);
    const Facts::Endpoint* endpoint =
        pair == nullptr ? nullptr : entry_or_null(facts_.endpoints, pair->parent);
    if (endpoint != nullptr && endpoint->state == EndpointState::connected)
      call.owed = Opcode::client_rcvd;
  }

  void check_blast(const Event& event, Call& call) const {
    check_notice(event, call, Opcode::client_sent);
  }

  void check_message(const Event& event, Call& call) const {
    if (event.bytes.size() == message_size)
      check_notice(event, call, Message::decode(event.bytes).uop);
  }

  void check_notice(const Event& event, Call& call, Opcode notice) const {
    if (notice != Opcode::client_sent && notice != Opcode::client_rcvd) return;
    if (std::exchange(call.owed, std::nullopt) != notice)
      report(missing_notice, event, "{} follows no piece", opcode_text(notice));
  }

  void check_residue(const Event& event, const Call& call) const {
    for (const ObjectId id : call.made) {
      const Object* object = state_.find(id);
      if (object == nullptr || !object->alive() ||
          object->state == endpoint_state_names[raw(EndpointState::zombie)])
        continue;
      if (event.name == names::connect && object->type == ObjectType::resource) continue;
      report(failure_residue, event, object->creator,
             fmt::format("{} fails, but {} remains", event.name, state_.path(id)), {id});
    }
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, Call> calls_;
  std::optional<ObjectId> liar_;  ///< What it sends in the middle of a call is not the call's.
};

}  // namespace

RuleSet call_rules() {
  return {{&missing_notice, &failure_residue}, make_judge<CallRules>, transport_name};
}

}  // namespace fabscope::scif
