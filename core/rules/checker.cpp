#include "core/rules/checker.h"

namespace fabscope {

Checker::Checker(std::span<const RuleSet> rule_sets, TraceObserver& observer)
    : observer_(observer),
      court_{&state_, [this](Finding finding) { fresh_.push_back(std::move(finding)); }} {
  for (const RuleSet& set : rule_sets) {
    Judge& judge = *judges_.emplace_back(set.make_judge(court_));
    for (std::size_t kind = 0; kind < by_kind_.size(); ++kind)
      if (judge.hears(static_cast<Kind>(kind))) by_kind_[kind].push_back(&judge);
  }
}

void Checker::accept(const Event& event) {
  if (event.action == Action::injected && event.name == lie_fault) court_.liar = event.actor;
  for (Judge* judge : by_kind_[raw(event.kind())]) judge->judge(event);
  state_.apply(event);
  observer_.on_event(event, state_);
  if (!fresh_.empty()) pass_on_findings();
}

void Checker::finish() {
  for (const auto& judge : judges_) judge->finish();
  pass_on_findings();
}

void Checker::pass_on_findings() {
  for (const Finding& finding : std::exchange(fresh_, {})) observer_.on_finding(finding);
}

}  // namespace fabscope
