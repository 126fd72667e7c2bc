#include "core/rules/checker.h"

#include "core/trace/prefetch.h"

namespace fabscope {

Checker::Checker(std::span<const RuleSet> rule_sets, TraceObserver& observer)
    : observer_(observer),
      court_{&state_, [this](Finding finding) { fresh_.push_back(std::move(finding)); }} {
  seats_.reserve(rule_sets.size());
  for (const RuleSet& set : rule_sets) seats_.push_back({&set});
  listeners_.reserve(seats_.size() * by_kind_.size());
  seat_judges_of({});
}

void Checker::seat_judges_of(std::string_view transport) {
  bool any_new = false;
  awaited_initials_.reset();
  for (auto& [set, judge] : seats_) {
    if (judge) continue;
    if (set->begins_with == transport) {
      judge = set->make_judge(court_);
      any_new = true;
    } else {
      awaited_initials_.set(as_bytes(set->begins_with)[0]);
    }
  }
  if (!any_new) return;
  listeners_.clear();
  for (std::size_t kind = 0; kind < by_kind_.size(); ++kind) {
    const std::size_t first = listeners_.size();
    for (const auto& [set, judge] : seats_)
      if (judge && judge->hears(static_cast<Kind>(kind))) listeners_.push_back(judge.get());
    by_kind_[kind] = std::span(listeners_).subspan(first);
  }
}

void Checker::accept(const Event& event) {
  if (!event.transport.empty() && awaited_initials_[as_bytes(event.transport)[0]])
    seat_judges_of(event.transport);
  if (event.action == Action::injected && event.name == lie_fault) court_.liar = event.actor;
  for (Judge* judge : by_kind_[raw(event.kind())]) judge->judge(event);
  state_.apply(event);
  observer_.on_event(event, state_);
  if (!fresh_.empty()) pass_on_findings();
}

void Checker::accept_all(std::span<const Event> events) {
  // With thousands of connections taking turns, most of the time would go in waiting for one line
  // of memory after another.
  for (; !events.empty(); events = events.subspan(1)) {
    // Another core may have decoded them.
    constexpr std::size_t lead = 28;
    if (events.size() > lead) {
      prefetch(events[lead]);
      if (const ByteView bytes = events[lead / 4].bytes; !bytes.empty())
        prefetch(bytes[0], std::min<std::size_t>(bytes.size(), 512));
    }
    state_.foresee(events);
    for (const Judge* judge : by_kind_[raw(Kind::message)]) judge->foresee(events);
    accept(events[0]);
  }
}

void Checker::finish() {
  for (const auto& [set, judge] : seats_)
    if (judge) judge->finish();
  pass_on_findings();
}

void Checker::pass_on_findings() {
  for (Finding& finding : std::exchange(fresh_, {})) {
    for (const auto& [set, judge] : seats_)
      if (judge) judge->annotate(finding);
    observer_.on_finding(finding);
  }
}

}  // namespace fabscope
