// Why a hosted program hangs.

#include <map>

#include "core/base/text.h"
#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

constexpr Rule hang_after_loss{
    "usnic.hang-after-loss", Severity::error, "A program waits for ever after a datagram was lost",
    "Datagrams are unreliable, and nobody is told of a loss. The finding is at the last drop. A "
    "program has to time out and send again, or use a reliable endpoint."};

class ProgramRules final : public Judge {
 public:
  explicit ProgramRules(const Court& court) : Judge(court) {
    on(own(Action::dropped), &ProgramRules::note_loss);
    on(own(Action::changed), &ProgramRules::note_owner);
    on(machine_becomes(machine_state::finished), &ProgramRules::check_waiters);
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

  std::map<std::pair<std::uint64_t, std::uint64_t>, ObjectId> owners_;  ///< By address and port.
  std::uint64_t loss_count_ = 0;
  Evidence loss_;
  ObjectId loser_ = ObjectId::none;
  SocketAddress source_;
  SocketAddress destination_;
  std::size_t size_ = 0;
};

}  // namespace

RuleSet program_rules() { return {{&hang_after_loss}, make_judge<ProgramRules>, transport_name}; }

}  // namespace fabscope::usnic
