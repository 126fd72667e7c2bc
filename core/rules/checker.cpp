#include "core/rules/checker.h"

#include "core/base/prefetch.h"

namespace fabscope {

Checker::Checker(std::span<const RuleSet> rule_sets, TraceObserver& observer)
    : observer_(observer),
      court_{&state_, [this](Finding finding) { fresh_.push_back(std::move(finding)); }} {
  while (!rule_sets.empty()) {
    const std::size_t count = std::min(rule_sets.size(), Panel::max_seats);
    panels_.emplace_back(rule_sets.first(count), court_);
    rule_sets = rule_sets.subspan(count);
  }
}

std::vector<Judge*> Checker::seated_judges() const {
  std::vector<Judge*> judges;
  judges.reserve(panels_.size() * Panel::max_seats);
  for (const Panel& panel : panels_)
    for (const auto& judge : panel.judges())
      if (judge) judges.push_back(judge.get());
  return judges;
}

void Checker::accept(const Event& event) {
  if (event.action == Action::injected && event.name == lie_fault) court_.liar = event.actor;
  for (Panel& panel : panels_) panel.show(event);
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
    for (const Panel& panel : panels_) panel.foresee(events);
    accept(events[0]);
  }
}

void Checker::finish() {
  for (Judge* judge : seated_judges()) judge->finish();
  pass_on_findings();
}

void Checker::pass_on_findings() {
  for (Finding& finding : std::exchange(fresh_, {})) {
    for (const Judge* judge : seated_judges()) judge->annotate(finding);
    observer_.on_finding(finding);
  }
}

}  // namespace fabscope
