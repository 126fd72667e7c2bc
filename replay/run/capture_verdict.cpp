#include "replay/run/capture_verdict.h"

#include "core/scenario/hosted_commands.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

/// The first release stored no failure but its findings and the word "fail".
std::vector<Unmet> unstored_failures(CaptureReader& capture, const Scenario& scenario,
                                     const Registry& registry) {
  std::vector<Unmet> failures;
  if (hosts_programs(scenario))
    failures = failed_commands(capture.state_at(Seq{capture.event_count()}));
  if (capture.metadata().verdict.starts_with("fail") &&
      capture.condition() == CaptureReader::Condition::whole &&
      !verdict_on(capture.findings(), scenario, registry).failed())
    failures.push_back({.message = "the recorded run failed an expectation; 'fabscope replay "
                                   "--verify' says which"});
  return failures;
}

}  // namespace

Verdict verdict_on_condition(const CaptureReader& capture) {
  if (capture.condition() == CaptureReader::Condition::whole) return {};
  const bool has_all_events =
      capture.metadata().complete && capture.event_count() == capture.metadata().event_count;
  return {.unexamined = {has_all_events ? capture.warning()
                                        : fmt::format("{}, so it is not checked beyond event {}",
                                                      capture.warning(), capture.event_count())}};
}

Verdict capture_verdict(CaptureReader& capture, std::span<const Finding> findings,
                        const Registry& registry) {
  const Scenario scenario = recorded_scenario(capture.metadata(), registry);
  Verdict verdict = verdict_on(findings, scenario, registry);
  verdict.add(capture.metadata().reasons);
  if (!capture.has_table_checksums())
    verdict.add({.unmet = unstored_failures(capture, scenario, registry)});
  verdict.add(verdict_on_condition(capture));
  return verdict;
}

}  // namespace fabscope
