// Why a hosted program hangs.

#include <map>

#include "core/base/lookup.h"
#include "core/base/text.h"
#include "core/rules/general/program_events.h"
#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

constexpr Rule hang_after_loss{
    "usnic.hang-after-loss", Severity::error, "A program waits for ever after a datagram was lost",
    "Datagrams are unreliable, and nobody is told of a loss. The finding is at the last drop. A "
    "program has to time out and send again, or use a reliable endpoint."};
constexpr Rule server_missed{
    .name = "usnic.server-missed",
    .severity = Severity::warning,
    .summary = "A server that was left waiting may have missed a datagram",
    .explanation =
        "Its clients have ended, and a datagram for it was dropped or never sent. Whether it waits "
        "for that one or for the next client cannot be seen from outside.",
    .inconclusive = true};

class ProgramRules final : public Judge {
 public:
  explicit ProgramRules(const Court& court) : Judge(court) {
    on(own(Action::dropped), &ProgramRules::note_loss);
    on(own(Action::changed), &ProgramRules::note_owner);
    on(machine_becomes(machine_state::finished), &ProgramRules::check_waiters);
    on(own(Action::changed).named(names::closed), &Facts::endpoint, &ProgramRules::note_unsent);
    on(own(Action::destroyed), &Facts::endpoint, &ProgramRules::note_unsent);
    on(program_trace::only_servers_left, &ProgramRules::check_servers);
  }

 private:
  void note_owner(const Event& event) {
    if (event.layout == settings::layout && event.bytes.size() == settings::size)
      owners_[{settings::ip.get(event.bytes), settings::port.get(event.bytes)}] =
          owner_of(event.object);
  }

  void note_loss(const Event& event) {
    if (event.layout != frame::layout) return;
    const Frame parts = Frame::of(event.bytes);
    ++loss_count_;
    loss_ = event;
    loser_ = event.actor;
    source_ = parts.source.address;
    destination_ = parts.destination.address;
    size_ = parts.payload.size();
    last_losses_[{destination_.ip, destination_.port}] = {event, event.actor};
  }

  void note_unsent(const Event& event, const EndpointFacts& endpoint) {
    for (const Posting& posting : endpoint.wq.postings)
      if (posting.end() > endpoint.wq.fetched && posting.destination)
        last_losses_[{posting.destination->address.ip, posting.destination->address.port}] = {
            event, posting.caller};
  }

  void check_servers(const Event& /*event*/) {
    for (const auto& [id, endpoint] : facts_.endpoints) {
      const SocketAddress& address = endpoint.station.address;
      if (const auto* loss = entry_or_null(last_losses_, {address.ip, address.port}))
        report(server_missed, loss->first, loss->second,
               "a datagram for {} is lost, and its server may wait for it", address.text());
    }
  }

  /// A program's process is in that of its command, and a scenario's is on a node.
  [[nodiscard]] bool is_hosted(const Object& thread) const {
    const Object* process = state_.find(thread.parent);
    const Object* command = process == nullptr ? nullptr : state_.find(process->parent);
    return command != nullptr && command->type == ObjectType::process;
  }

  void check_waiters(const Event& /*event*/) {
    if (loss_count_ == 0) return;
    const Object* receiver = state_.find(owners_[{destination_.ip, destination_.port}]);
    const Object* waiter = nullptr;
    for (const Object* object : state_.objects()) {
      const auto* thread = object->as<ThreadState>();
      const auto* wait = thread == nullptr ? nullptr : thread->blocked_on();
      const Object* awaited = wait == nullptr ? nullptr : state_.find(wait->object);
      if (awaited == nullptr || awaited->transport != transport_name || !is_hosted(*object))
        continue;
      if (waiter == nullptr || (receiver != nullptr && receiver->parent == object->parent))
        waiter = object;
    }
    if (waiter == nullptr) return;
    report(hang_after_loss, loss_, loser_,
           fmt::format("{} waits for ever because the datagram of {} from {} to {} was dropped at "
                       "event {}{}",
                       waiter->name, counted(size_, "byte"), source_.text(), destination_.text(),
                       raw(loss_.seq),
                       loss_count_ == 1 ? "" : fmt::format(", the last of {} lost", loss_count_)),
           {waiter->id});
  }

  using Socket = std::pair<std::uint64_t, std::uint64_t>;  ///< An address and a port.

  const Facts& facts_ = facts<Facts>();
  std::map<Socket, ObjectId> owners_;
  std::map<Socket, std::pair<Evidence, ObjectId>> last_losses_;  ///< With whom to blame.
  std::uint64_t loss_count_ = 0;
  Evidence loss_;
  ObjectId loser_ = ObjectId::none;
  SocketAddress source_;
  SocketAddress destination_;
  std::size_t size_ = 0;
};

}  // namespace

RuleSet program_rules() {
  return {{&hang_after_loss, &server_missed}, make_judge<ProgramRules>, transport_name};
}

}  // namespace fabscope::usnic
