#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "core/transports/mlx5/rules/connection_judge.h"
#include "core/transports/mlx5/rules/rules.h"

namespace fabscope::mlx5 {
namespace {

constexpr Rule reactivated{
    "mlx5.reactivated", Severity::error, "An inactive connection becomes active again",
    "Its queue pair is in error or gone. There is no reconnect: destroy, then create."};
constexpr Rule inactive_traffic{
    "mlx5.inactive-traffic", Severity::error,
    "An inactive connection accepts a send or calls recv_cb",
    "While it is inactive, send must give -ENOTCONN and received buffers must be freed unseen."};
constexpr Rule send_result{
    "mlx5.send-result", Severity::error, "A send's result does not match what became of it",
    "After 0 exactly one completion follows, and after an error none. Otherwise the caller frees "
    "the buffer twice, or never."};
constexpr Rule qp_transition{
    "mlx5.qp-transition", Severity::error, "The host's queue pair makes an illegal transition",
    "It moves only from RST through INIT and RTR to RTS, or from anywhere to ERR or RST."};
constexpr Rule short_queue{
    "mlx5.short-receive-queue", Severity::warning,
    "A connection starts with too few receive buffers",
    "Create stops posting at the first failed allocation or mapping, and still succeeds. With an "
    "empty receive queue, the FPGA gets RNR NAKs for ever."};
constexpr Rule segment_gap{"mlx5.segment-gap", Severity::warning,
                           "A send has a second segment but no first",
                           "An empty message goes out. Upstream also unmaps the second segment, "
                           "which it never mapped; the "
                           "reference does not."};
constexpr Rule cleanup_busy{
    "mlx5.cleanup-busy", Severity::error, "The device is cleaned up while a connection exists",
    "Upstream would free the key and doorbell page that the connection uses. The reference refuses "
    "with -EBUSY."};

struct ConnectionNotes {
  struct Send {
    ObjectId thread;
    bool active;
    std::uint32_t accepted_count = 0;
  };

  std::vector<Send> sends;  ///< The calls in progress.
  ObjectId host_queue_pair = ObjectId::none;
};

class LifecycleRules final : public ConnectionJudge<ConnectionNotes> {
 public:
  explicit LifecycleRules(const Court& court)
      : ConnectionJudge(court,
                        {Kind::object, Kind::state, Kind::call, Kind::return_, Kind::callback}) {}

  void judge(const Event& event) override {
    ConnectionJudge::judge(event);
    if (event.action != Action::returned) return;
    if (event.name == names::cleanup && result_of(event) == -EBUSY)
      report(cleanup_busy, event,
             fmt::format("{} still has a connection", state_.name(event.object)));
    const Case* made =
        event.name == names::create ? find_case(event.object_at(call_return::handle)) : nullptr;
    if (made != nullptr && ring(made->rq).producer < ring(made->rq).slots)
      report(short_queue, {event.seq, made->rq}, owner_of(made->connection),
             fmt::format("{} has {} of its {} receive buffers", state_.name(made->connection),
                         ring(made->rq).producer, ring(made->rq).slots));
  }

 private:
  static std::int64_t result_of(const Event& event) {
    return static_cast<std::int64_t>(event.values[call_return::result]);
  }

  void judge_connection(const Event& event, Case& notes) override {
    // The host's queue pair is the first of the two.
    if (event.action == Action::created && notes.host_queue_pair == ObjectId::none &&
        event.values[creation::type] == raw(ObjectType::queue_pair))
      notes.host_queue_pair = event.object;
    if (event.action == Action::changed) on_state(event, notes);
    if (event.action == Action::entered && event.name == names::recv_cb && !is_active(notes))
      report(inactive_traffic, event,
             fmt::format("recv_cb runs on inactive {}", state_.name(notes.connection)));
    if (event.name == names::send || event.action == Action::registered) on_send(event, notes);
  }

  void on_state(const Event& event, const Case& notes) {
    const Object* object = state_.find(event.object);
    if (object == nullptr) return;
    if (event.object == notes.connection && event.name == names::active &&
        object->state == names::inactive)
      report(reactivated, event, fmt::format("{} becomes active again", object->name));
    if (event.object != notes.host_queue_pair || event.name == names::rst ||
        event.name == names::err)
      return;
    constexpr std::array order{names::rst, names::init, names::rtr, names::rts};
    const auto* from = std::ranges::find(order, object->state);
    if (from == order.end() || from + 1 == order.end() || from[1] != event.name)
      report(qp_transition, event,
             fmt::format("{} goes from {} to {}", object->name, object->state, event.name));
  }

  void on_send(const Event& event, Case& notes) {
    if (event.action == Action::called) {
      notes.sends.push_back({event.thread, is_active(notes)});
      if (event.value("bytes") == 0 && event.value("buffer") == 0 &&
          event.value("bytes2").value_or(0) != 0)
        report(segment_gap, event, "the second segment is not sent, because there is no first");
      return;
    }
    const auto send = std::ranges::find(notes.sends, event.thread, &ConnectionNotes::Send::thread);
    if (send == notes.sends.end()) return;
    if (event.action == Action::registered) ++send->accepted_count;
    if (event.action != Action::returned) return;
    const bool accepted = result_of(event) == 0;
    const ObjectId driver = state_.find(notes.connection) == nullptr
                                ? event.actor
                                : state_.find(notes.connection)->creator;
    if (accepted && !send->active)
      report(inactive_traffic, Evidence::of(event), driver,
             fmt::format("inactive {} accepts a send", state_.name(notes.connection)));
    if (send->accepted_count != (accepted ? 1U : 0U))
      report(send_result, Evidence::of(event), driver,
             fmt::format("send gives {}, but owes {} completions", result_of(event),
                         send->accepted_count));
    notes.sends.erase(send);
  }
};

}  // namespace

RuleSet connection_rules() {
  return {{&reactivated, &inactive_traffic, &send_result, &qp_transition, &short_queue,
           &segment_gap, &cleanup_busy},
          make_judge<LifecycleRules>,
          transport_name};
}

}  // namespace fabscope::mlx5
