#include "core/rules/checker.h"

namespace fabscope {

Checker::Checker(std::span<const RuleSet> rule_sets, TraceObserver& observer, TrafficSink* traffic)
    : observer_(observer),
      dispatcher_(
          rule_sets, state_, [this](Finding finding) { fresh_.push_back(std::move(finding)); },
          traffic) {}

void Checker::accept(const Event& event) {
  dispatcher_.dispatch(event);
  state_.apply(event);
  observer_.on_event(event, state_);
  if (!fresh_.empty()) pass_on_findings();
}

void Checker::finish() {
  for (Judge* judge : dispatcher_.judges()) judge->finish();
  pass_on_findings();
}

void Checker::pass_on_findings() {
  for (Finding& finding : std::exchange(fresh_, {})) {
    for (const Judge* judge : dispatcher_.judges()) judge->annotate(finding);
    observer_.on_finding(finding);
  }
}

}  // namespace fabscope
