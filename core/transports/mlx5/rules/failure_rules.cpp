#include <set>

#include "core/rules/general/strikes.h"
#include "core/scenario/errno_names.h"
#include "core/transports/mlx5/rules/facts.h"
#include "core/transports/mlx5/rules/rules.h"

namespace fabscope::mlx5 {
namespace {

constexpr Rule needless_error{
    "mlx5.needless-error", Severity::error, "A call fails, and nothing explains that",
    "It lacks memory although no allocation, mapping or command was left to fail, or a send finds "
    "an active connection closed. One such fault explains one failed call."};
constexpr Rule needless_inactive{
    "mlx5.needless-inactive", Severity::error, "The driver gives up a connection for no reason",
    "Only a completion with an error, or one that cannot be right, makes the handler give up."};

class FailureRules final : public Judge {
 public:
  explicit FailureRules(const Court& court) : Judge(court) {
    on(own(Action::called).named(names::send), &FailureRules::note_send);
    on(own(Action::returned), &FailureRules::check_result);
    on(own(Action::delivered), &Facts::locate_at<&Parts::cq>, &FailureRules::note_completion);
    on(own(Action::changed).named(names::inactive), &Facts::locate_at<&Parts::connection>,
       &FailureRules::check_giving_up);
    on(connection_destroyed, [this](const Event& event) { has_error_.erase(event.object); });
  }

 private:
  void note_send(const Event& event) {
    if (is_borrowed(state_, event.by_name<SendCall>().buffer)) borrowers_.insert(event.thread);
  }

  void check_result(const Event& event) {
    const bool has_borrowed = event.name == names::send && borrowers_.erase(event.thread) != 0;
    const std::int64_t result = event.as<CallReturn>().result;
    const Object* object = state_.find(event.object);
    if (result >= 0 || object == nullptr || strikes_.has_lie) return;
    const Parts* parts = facts_.find(event.object);
    const bool is_open = event.name == names::send && parts != nullptr &&
                         facts_.is_active(*parts) && !object->closing;
    const bool is_refusal =
        (result == -ENOMEM && !has_borrowed) || (result == -EIO && !strikes_.has_outage);
    if (is_refusal ? !refusals_.spend() : result == -ENOTCONN && is_open)
      report(needless_error, event, parts == nullptr ? object->id : object->creator,
             "{} on {} gives {} for no reason", event.name, object->name, result_text(result));
  }

  void note_completion(const Event& event, const Parts& parts) {
    if (event.layout == cqe::layout && event.bytes.size() == cqe::size &&
        cqe::is_error(cqe::opcode.get(event.bytes)))
      has_error_[parts.connection] = true;
  }

  void check_giving_up(const Event& event, const Parts& parts) {
    const auto* thread = state_.find<ThreadState>(event.thread);
    const bool is_polling =
        thread != nullptr && !thread->frames.empty() && thread->frames.back().object == parts.cq;
    if (is_polling && !has_error_.contains(parts.connection) && !strikes_.has_lie)
      report(needless_inactive, event, "{} goes inactive after completions with no error",
             state_.name(parts.connection));
  }

  const Facts& facts_ = facts<Facts>();
  const Strikes& strikes_ = facts<Strikes>();
  RefusalBudget refusals_{strikes_};
  ByConnection<bool> has_error_;
  std::set<ObjectId> borrowers_;  ///< The threads that are sending borrowed memory.
};

}  // namespace

RuleSet failure_rules() {
  return {{&needless_error, &needless_inactive}, make_judge<FailureRules>, transport_name};
}

}  // namespace fabscope::mlx5
