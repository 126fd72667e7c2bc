#include "app/cli/run_report.h"

#include <fmt/format.h>

#include "app/cli/output.h"
#include "core/trace/text.h"
#include "replay/replay.h"

namespace fabscope::cli {
namespace {

std::string schedule_text(const Schedule& schedule) {
  if (schedule.strategy == Strategy::random) return fmt::format("seed {}", schedule.seed);
  return fmt::format("seed {}, schedule {}", schedule.seed, strategy_names[raw(schedule.strategy)]);
}

std::string verdict_line(const Outcome& outcome) {
  const Verdict& verdict = outcome.verdict;
  std::string reasons;
  if (!verdict.unexpected.empty())
    reasons += "; " + counted(verdict.unexpected.size(), "unexpected error");
  if (!verdict.unmet.empty()) reasons += "; " + counted(verdict.unmet.size(), "failed expectation");
  return fmt::format("{}: {}{}", verdict.passed() ? "passed" : "FAILED", tally(outcome.findings),
                     reasons);
}

/// A line for the names of each transport. One that some runs missed has its count.
void print_reached(std::string_view what, const Exploration::Tally& tally,
                   std::uint64_t run_count) {
  std::map<std::string, std::vector<std::string>> lines;
  for (const auto& [key, count] : tally) {
    const std::size_t name_start = key.find(':') + 1;
    const std::string name = key.substr(name_start);
    lines[name_start == 0 ? "" : key.substr(0, name_start - 1) + ' '].push_back(
        count == run_count ? name : fmt::format("{} (in {})", name, count));
  }
  if (lines.empty()) print_line(fmt::format("  {}: none", what));
  for (const auto& [transport, names] : lines)
    print_line(fmt::format("  {}{}: {}", transport, what, fmt::join(names, ", ")));
}

void print_search(const RunReport& report, const Exploration& search) {
  print_line(fmt::format("{}: explored {} ({} random, {} pct), {}{} distinct", report.name,
                         counted(search.run_count(), "schedule"),
                         search.run_counts[raw(Strategy::random)],
                         search.run_counts[raw(Strategy::pct)],
                         search.distinct_count == Exploration::max_distinct ? "at least " : "",
                         search.distinct_count));
  print_reached("states", search.states, search.run_count());
  print_reached("callbacks", search.callbacks, search.run_count());
  print_reached("findings", search.findings, search.run_count());
  for (const auto& [line, count] : search.reached)
    print_line(fmt::format("  line {}: {}{}", line, report.goals.at(line),
                           count == search.run_count() ? "" : fmt::format(" (in {})", count)));
}

std::vector<JsonObject> reached_json(const RunReport& report, const Exploration& search) {
  std::vector<JsonObject> items;
  const auto add = [&](std::string_view kind, std::string_view name, std::uint64_t count) {
    items.emplace_back().add("kind", kind).add("name", name).add("runs", count);
  };
  for (const auto& [name, count] : search.states) add("state", name, count);
  for (const auto& [name, count] : search.callbacks) add("callback", name, count);
  for (const auto& [name, count] : search.findings) add("finding", name, count);
  for (const auto& [line, count] : search.reached) add("expectation", report.goals.at(line), count);
  return items;
}

}  // namespace

void add_pins(JsonObject& object, const PinCount& pins) {
  if (pins.has_module)
    object.add("pins", pins.pins)
        .add("persistent_pins", pins.persistent_pins)
        .add("callbacks", pins.callbacks);
}

void RunReport::print_as_json() const {
  std::vector<JsonObject> findings;
  findings.reserve(outcome.findings.size());
  for (const Finding& finding : outcome.findings) findings.push_back(to_json(finding, {}));
  JsonObject object;
  object.add("scenario", name)
      .add("seed", schedule.seed)
      .add("schedule", strategy_names[raw(schedule.strategy)])
      .add("runs", search ? search->run_count() : 1)
      .add_flag("passed", outcome.verdict.passed())
      .add("events", outcome.event_count)
      .add("time_ns", outcome.duration.count())
      .add("digest", digest)
      .add("findings", findings)
      .add("failures", describe(outcome.verdict, name));
  if (search)
    object.add("distinct", search->distinct_count).add("reached", reached_json(*this, *search));
  add_pins(object, pins);
  print_json(object);
}

void print_what_failed(const Outcome& outcome, const std::string& scenario_name) {
  constexpr std::size_t max_shown = 100;
  const std::size_t shown = std::min(max_shown, outcome.findings.size());
  for (const Finding& finding : std::span(outcome.findings).first(shown))
    print_finding(finding, {}, false);
  if (shown < outcome.findings.size())
    print_line(fmt::format("and {} more; 'fabscope check' on a capture prints them all",
                           outcome.findings.size() - shown));
  for (const std::string& line : describe(Verdict{.unmet = outcome.verdict.unmet}, scenario_name))
    print_line(line);
}

void RunReport::print_as_text() const {
  if (search) print_search(*this, *search);
  print_line(fmt::format("{}, {}: {} in {} of virtual time, digest {}", name,
                         schedule_text(schedule), counted(outcome.event_count, "event"),
                         format_duration(outcome.duration), digest));
  print_what_failed(outcome, name);
  if (pins.has_module)
    print_line(fmt::format("{}: {}", search ? "all schedules" : "this schedule", pins.text()));
  print_line(verdict_line(outcome));
}

JunitCase RunReport::as_junit_case() const {
  return {name, outcome.verdict.passed() ? JunitCase::Result::passed : JunitCase::Result::failure,
          fmt::format("{}: {}", schedule_text(schedule), verdict_line(outcome)),
          describe(outcome.verdict, name)};
}

}  // namespace fabscope::cli
