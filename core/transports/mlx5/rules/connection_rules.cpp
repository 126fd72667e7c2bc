#include <algorithm>
#include <cerrno>

#include "core/transports/mlx5/rules/facts.h"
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
                           "which it never mapped; the reference does not."};
constexpr Rule cleanup_busy{
    "mlx5.cleanup-busy", Severity::error, "The device is cleaned up while a connection exists",
    "Upstream would free the key and doorbell page that the connection uses. The reference refuses "
    "with -EBUSY."};

class ConnectionRules final : public Judge {
 public:
  explicit ConnectionRules(const Court& court) : Judge(court) {
    constexpr auto locate = &Facts::locate;
    on(own(Action::changed).named(names::active), &Facts::locate_at<&Parts::connection>,
       &ConnectionRules::check_activation);
    on(own(Action::changed).about(ObjectType::queue_pair),
       &Facts::locate_at<&Parts::host_queue_pair>, &ConnectionRules::check_transition);
    on(own(Action::entered).named(names::recv_cb), locate, &ConnectionRules::check_receive);
    on(own(Action::called).named(names::send), locate, &ConnectionRules::begin_send);
    on(own(Action::registered), locate, &ConnectionRules::count_completion);
    on(own(Action::returned).named(names::send), locate, &ConnectionRules::end_send);
    on(own(Action::returned).named(names::cleanup), &ConnectionRules::check_cleanup);
    on(own(Action::returned).named(names::create), &ConnectionRules::check_creation);
    on(connection_destroyed, [this](const Event& event) { sends_.erase(event.object); });
  }

 private:
  struct Send {
    ObjectId thread;
    bool active;
    std::uint32_t accepted_count = 0;
  };

  void check_cleanup(const Event& event) {
    if (event.as<CallReturn>().result == -EBUSY)
      report(cleanup_busy, event, "{} still has a connection", state_.name(event.object));
  }

  void check_creation(const Event& event) {
    const Parts* made = facts_.find(event.as<CallReturn>().handle);
    if (made == nullptr) return;
    const RingState& rq = facts_.ring(made->rq);
    if (const std::uint64_t posted = rq.distance(made->rq_start, rq.producer); posted < rq.slots)
      report(short_queue, {event.seq, made->rq}, owner_of(made->connection),
             "{} has {} of its {} receive buffers", state_.name(made->connection), posted,
             rq.slots);
  }

  void check_activation(const Event& event, const Parts& parts) {
    const Object* object = state_.find(parts.connection);
    if (object != nullptr && object->state == names::inactive)
      report(reactivated, event, "{} becomes active again", object->name);
  }

  void check_transition(const Event& event, const Parts& parts) {
    constexpr std::array order{names::rst, names::init, names::rtr, names::rts};
    const Object& pair = *state_.find(parts.host_queue_pair);
    const auto* from = std::ranges::find(order, pair.state);
    const bool is_next = order.end() - from > 1 && from[1] == event.name;
    if (!is_next && event.name != names::rst && event.name != names::err)
      report(qp_transition, event, "{} goes from {} to {}", pair.name, pair.state, event.name);
  }

  void check_receive(const Event& event, const Parts& parts) {
    if (!facts_.is_active(parts))
      report(inactive_traffic, event, "recv_cb runs on inactive {}", state_.name(parts.connection));
  }

  void begin_send(const Event& event, const Parts& parts) {
    sends_[parts.connection].push_back({event.thread, facts_.is_active(parts)});
    const auto call = event.by_name<SendCall>();
    if (call.first_size == 0U && call.buffer == ObjectId::none && call.second_size != 0U)
      report(segment_gap, event, "the second segment is not sent, because there is no first");
  }

  void count_completion(const Event& event, const Parts& parts) {
    std::vector<Send>& sends = sends_[parts.connection];
    const auto send = std::ranges::find(sends, event.thread, &Send::thread);
    if (send != sends.end()) ++send->accepted_count;
  }

  void end_send(const Event& event, const Parts& parts) {
    std::vector<Send>& sends = sends_[parts.connection];
    const auto send = std::ranges::find(sends, event.thread, &Send::thread);
    if (send == sends.end()) return;
    const std::int64_t result = event.as<CallReturn>().result;
    const Object* connection = state_.find(parts.connection);
    const ObjectId driver = connection == nullptr ? event.actor : connection->creator;
    if (result == 0 && !send->active)
      report(inactive_traffic, event, driver, "inactive {} accepts a send",
             state_.name(parts.connection));
    if (send->accepted_count != (result == 0 ? 1U : 0U))
      report(send_result, event, driver, "send gives {}, but owes {} completions", result,
             send->accepted_count);
    sends.erase(send);
  }

  const Facts& facts_ = facts<Facts>();
  ByConnection<std::vector<Send>> sends_;  ///< The calls in progress.
};

}  // namespace

RuleSet connection_rules() {
  return {{&reactivated, &inactive_traffic, &send_result, &qp_transition, &short_queue,
           &segment_gap, &cleanup_busy},
          make_judge<ConnectionRules>,
          transport_name};
}

}  // namespace fabscope::mlx5
