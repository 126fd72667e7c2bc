#include "app/cli/report/run_report.h"

#include <fmt/format.h>

#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

std::vector<JsonObject> reached_json(const Exploration& search) {
  std::vector<JsonObject> items;
  const auto add = [&](std::string_view kind, std::string_view name, std::uint64_t count) {
    items.emplace_back().add("kind", kind).add("name", name).add("runs", count);
  };
  for (const auto& [name, count] : search.states) add("state", name, count);
  for (const auto& [name, count] : search.callbacks) add("callback", name, count);
  for (const auto& [name, count] : search.findings) add("finding", name, count);
  for (const auto& [line, goal] : search.goals) add("expectation", goal.filter, goal.run_count);
  return items;
}

}  // namespace

void add_counts(JsonObject& object, const Counts& counts) {
  for (std::size_t index = 0; const Counters::Counter& counter : counts.counters())
    object.add(counter.name, counts.numbers[index++]);
}

void add_outcome(JsonObject& object, const Outcome& outcome, std::string_view digest,
                 std::string_view scenario_name) {
  std::vector<JsonObject> findings;
  findings.reserve(outcome.findings.size());
  for (const Finding& finding : outcome.findings) findings.push_back(to_json(finding, {}));
  add_verdict(object, outcome.verdict, scenario_name)
      .add("events", outcome.event_count)
      .add("time_ns", outcome.duration.count())
      .add("digest", digest)
      .add("findings", findings);
}

std::string extent_of(const Outcome& outcome, std::string_view digest) {
  return fmt::format("{} in {} of virtual time, digest {}", counted(outcome.event_count, "event"),
                     format_duration(outcome.duration), digest);
}

void RunReport::print_as_json() const {
  JsonObject object;
  object.add("scenario", name);
  if (schedule.picks)
    object.add("preemptions", schedule.preemption_count)
        .add_flag("finished", search && search->is_finished == true);
  else
    object.add("seed", schedule.seed).add("schedule", strategy_names[raw(schedule.strategy)]);
  object.add("runs", search ? search->run_count() : 1);
  add_outcome(object, outcome, digest, name);
  if (search) object.add("distinct", search->distinct_count).add("reached", reached_json(*search));
  add_counts(object, counts);
  print_json(object);
}

void print_outcome(const Outcome& outcome, const std::string& scenario_name) {
  constexpr std::size_t max_shown = 100;
  const std::size_t shown = std::min(max_shown, outcome.findings.size());
  for (const Finding& finding : std::span(outcome.findings).first(shown))
    print_finding(finding, {});
  if (shown < outcome.findings.size())
    print_line("and {} more; 'fabscope check' on a capture prints them all",
               outcome.findings.size() - shown);
  for (const Unmet& unmet : outcome.verdict.unmet) print_line(describe(unmet, scenario_name));
  print_scope(outcome.verdict);
  print_line(outcome.verdict.summary(outcome.findings));
}

void RunReport::print_as_text() const {
  print_line("{}, {}: {}", name, schedule.text(), extent_of(outcome, digest));
  print_outcome(outcome, name);
}

TestCase RunReport::as_test_case() const {
  TestCase test{name,
                fmt::format("{}: {}", schedule.text(), outcome.verdict.summary(outcome.findings)),
                outcome.verdict};
  test.verdict.examined.push_back(extent_of(outcome, digest));
  return test;
}

}  // namespace fabscope::cli
