#include "core/sim/machine.h"
#include "core/transports/mlx5/rules/facts.h"
#include "core/transports/mlx5/rules/rules.h"

namespace fabscope::mlx5 {
namespace {

constexpr Rule cqe_owner{
    "mlx5.cqe-owner", Severity::error, "The driver takes a completion that is not its turn",
    "The entry at cc mod size is ready only when its owner bit equals the parity of the lap. Any "
    "other entry is stale, or was handled before."};
constexpr Rule cqe_counter{
    "mlx5.cqe-counter", Severity::error, "A completion names another entry than the oldest",
    "Its wqe_counter must equal the low 16 bits of that queue's cc, and the queue must not be "
    "empty. Upstream trusts the counter and follows a null pointer; the reference goes inactive."};
constexpr Rule cqe_length{"mlx5.cqe-length", Severity::error,
                          "A completion claims more bytes than a receive buffer has",
                          "Upstream passes the length to recv_cb, which reads past 2048 bytes; the "
                          "reference goes inactive."};
constexpr Rule cqe_opcode{"mlx5.cqe-opcode", Severity::warning,
                          "A completion has an opcode that this connection never causes",
                          "The driver consumes it and moves no other counter."};
constexpr Rule poll_budget{"mlx5.poll-budget", Severity::error,
                           "One poll handles more than 64 completions",
                           "The rest must be left to the tasklet, or a busy connection keeps its "
                           "processor in the handler."};
constexpr Rule cq_unarmed{
    "mlx5.cq-unarmed", Severity::error, "An active connection's completion queue is left unwatched",
    "It must be armed, have an event pending, or have its tasklet scheduled. Otherwise no later "
    "completion is ever noticed."};

class CompletionRules final : public Judge {
 public:
  explicit CompletionRules(const Court& court) : Judge(court) {
    constexpr auto at_cq = &Facts::locate_at<&Parts::cq>;
    on(Interest(Action::created).named(network_actor),
       [this](const Event& event) { network_ = event.object; });
    on(own(Action::changed).named(names::active), &Facts::locate_at<&Parts::connection>,
       &CompletionRules::check_watched);
    on(own(Action::called), at_cq, &CompletionRules::begin_poll);
    on(own(Action::returned), at_cq, &CompletionRules::end_poll);
    on(own(Action::sent), &CompletionRules::locate_entry, &CompletionRules::on_written);
    on(own(Action::delivered), &CompletionRules::locate_entry, &CompletionRules::on_taken);
    on(connection_destroyed, [this](const Event& event) { notes_.erase(event.object); });
  }

 private:
  struct Notes {
    std::uint32_t handled_count = 0;
    ObjectId device = ObjectId::none;  ///< Who writes the entries.
  };

  [[nodiscard]] const Parts* locate_entry(const Event& event) const {
    return event.layout == cqe::layout && event.bytes.size() == cqe::size
               ? facts_.locate_at<&Parts::cq>(event)
               : nullptr;
  }

  void begin_poll(const Event& /*event*/, const Parts& parts) {
    notes_[parts.connection].handled_count = 0;
  }

  void end_poll(const Event& event, const Parts& parts) {
    if (facts_.is_active(parts)) check_watched(event, parts);
  }

  void check_watched(const Event& event, const Parts& parts) {
    const Object* cq = state_.find(parts.cq);
    if (cq != nullptr && cq->state != names::armed && cq->state != names::event_pending &&
        cq->state != names::tasklet_scheduled)
      report(cq_unarmed, event, event.actor,
             fmt::format("{} is neither armed nor left to the tasklet", state_.path(parts.cq)),
             {parts.cq});
  }

  void on_written(const Event& event, const Parts& parts) {
    notes_[parts.connection].device = event.actor;
    const std::uint64_t opcode = cqe::opcode.get(event.bytes);
    const cqe::Syndrome syndrome = cqe::find_syndrome(cqe::syndrome.get(event.bytes));
    if (!cqe::is_error(opcode) || syndrome.value == cqe::flush_error) return;
    report(error_completion, event,
           syndrome.value == cqe::retry_exceeded ? network_ : owner_of(parts.connection),
           fmt::format("{} {} of QP {:#x} fails with syndrome {:#04x}: {} (status {})",
                       cqe::is_for_send(opcode) ? "send" : "receive",
                       cqe::wqe_counter.get(event.bytes), cqe::qpn.get(event.bytes), syndrome.value,
                       syndrome.text, syndrome.verbs_status),
           {parts.connection});
  }

  void on_taken(const Event& event, const Parts& parts) {
    Notes& notes = notes_[parts.connection];
    const RingState& cq = facts_.ring(parts.cq);
    const std::uint64_t slot = event.as<RingEntry>().slot;
    if (cq.slots != 0 && (slot != cq.consumer % cq.slots ||
                          cqe::owner.get(event.bytes) != cq.consumer / cq.slots % 2)) {
      report(cqe_owner, event, "at cc {} the driver takes slot {} with owner bit {}", cq.consumer,
             slot, cqe::owner.get(event.bytes));
      return;
    }
    if (notes.handled_count++ == cq_budget)
      report(poll_budget, event, "a poll takes its 65th completion");

    const auto device_fault = [&](const Rule& rule, std::string message) {
      report(rule, event, notes.device, std::move(message), {parts.connection});
    };
    const std::uint64_t opcode = cqe::opcode.get(event.bytes);
    const std::uint64_t counter = cqe::wqe_counter.get(event.bytes);
    const ObjectId queue = cqe::is_for_send(opcode) ? parts.sq : parts.rq;
    if (!cqe::is_for_send(opcode) && !cqe::is_for_receive(opcode))
      device_fault(cqe_opcode, fmt::format("unexpected CQE opcode {}", opcode));
    else if (facts_.ring(queue).used() == 0 ||
             counter != (facts_.ring(queue).consumer & wqe_counter_mask))
      device_fault(cqe_counter,
                   fmt::format("a completion names entry {} of {}, where cc is {} and pc {}",
                               counter, state_.name(queue), facts_.ring(queue).consumer,
                               facts_.ring(queue).producer));
    else if (opcode == cqe::response_send && cqe::byte_count.get(event.bytes) > receive_size)
      device_fault(cqe_length, fmt::format("a completion claims {} bytes in a buffer of {}",
                                           cqe::byte_count.get(event.bytes), receive_size));
  }

  const Facts& facts_ = facts<Facts>();
  ByConnection<Notes> notes_;
  ObjectId network_ = ObjectId::none;
};

}  // namespace

RuleSet completion_rules() {
  return {{&error_completion, &cqe_owner, &cqe_counter, &cqe_length, &cqe_opcode, &poll_budget,
           &cq_unarmed},
          make_judge<CompletionRules>};
}

}  // namespace fabscope::mlx5
