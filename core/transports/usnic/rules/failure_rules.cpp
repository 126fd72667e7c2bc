#include "core/rules/general/strikes.h"
#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

constexpr Rule needless_error{
    "usnic.needless-error", Severity::error, "Setting up lacks memory, and nothing explains that",
    "No allocation or mapping was left to fail. One such fault explains one failed call."};

class FailureRules final : public Judge {
 public:
  explicit FailureRules(const Court& court) : Judge(court) {
    // The results of posts and reads have rules of their own.
    for (const std::string_view call : {"usnic.av_open", "usnic.av_insert", "usnic.cq_open",
                                        "usnic.open", "usnic.bind_cq", "usnic.enable"})
      on(own(Action::returned).named(call), &FailureRules::check_result);
  }

 private:
  void check_result(const Event& event) {
    const Object* object = state_.find(event.object);
    if (result_of(event) != -ENOMEM || object == nullptr || refusals_.spend()) return;
    report(needless_error, event, object->type == ObjectType::device ? object->id : object->parent,
           "{} on {} gives -ENOMEM for no reason", event.name, object->name);
  }

  RefusalBudget refusals_{facts<Strikes>()};
};

}  // namespace

RuleSet failure_rules() { return {{&needless_error}, make_judge<FailureRules>, transport_name}; }

}  // namespace fabscope::usnic
