#include "fuzz/verify/recorded_failure.h"

#include <algorithm>

#include "replay/minimize/scenario_edits.h"
#include "replay/run/symptom.h"

namespace fabscope {

RecordedFailure::RecordedFailure(Verdict verdict, const Scenario& scenario)
    : verdict_(std::move(verdict)),
      scenario_(scenario),
      has_module_(module_line(scenario).has_value()) {}

void RecordedFailure::learn_signatures(const State& state) {
  for (const Symptom& symptom : symptoms_of({verdict_.unexpected}, state))
    signatures_.insert(symptom.signature);
}

Seq RecordedFailure::first_event() const {
  Seq first{UINT64_MAX};
  for (const Finding& finding : verdict_.unexpected) first = std::min(first, finding.seq);
  for (const Unmet& unmet : verdict_.unmet) {
    // Where it is not known even which line failed, no call can be asked to succeed again.
    if (unmet.line == 0 && unmet.seq == Seq::none) return Seq::none;
    if (unmet.seq != Seq::none) first = std::min(first, unmet.seq);
  }
  return first;
}

bool RecordedFailure::is_repeated(const Finding& finding) const {
  return std::ranges::any_of(verdict_.unexpected, [&](const Finding& old) {
    return old.rule == finding.rule && old.blame == finding.blame;
  });
}

bool RecordedFailure::is_repeated(const Unmet& unmet) const {
  // `expect no findings` failed because of the recorded error, and any other would fail it too.
  const bool follows_from_errors =
      !verdict_.unexpected.empty() &&
      std::ranges::any_of(scenario_.expectations, [&](const Expectation& it) {
        return it.line == unmet.line && it.about == Expectation::About::findings;
      });
  return !unmet.unreached && !follows_from_errors &&
         std::ranges::any_of(verdict_.unmet, [&](const Unmet& old) {
           return old.line == unmet.line || old.line == 0;
         });
}

bool RecordedFailure::is_scenarios_wait(const Finding& finding) const {
  return finding.rule == "stall.blocked" &&
         std::ranges::any_of(scenario_.threads, [&](const Scenario::ThreadPlan& thread) {
           return scenario_.variables[thread.variable].name == finding.blame;
         });
}

Verdict RecordedFailure::repeated_in(const Verdict& other) const {
  const auto repeats = [this](const auto& failure) { return is_repeated(failure); };
  Verdict part;
  std::ranges::copy_if(other.unexpected, std::back_inserter(part.unexpected), repeats);
  std::ranges::copy_if(other.unmet, std::back_inserter(part.unmet), repeats);
  return part;
}

Verdict RecordedFailure::related_in(const Verdict& other, const State* state) const {
  Verdict part = repeated_in(other);
  if (!has_module_ && state == nullptr) return part;
  part.unexpected = other.unexpected;
  std::erase_if(part.unexpected, [&](const Finding& finding) {
    return has_module_ ? is_scenarios_wait(finding) && !is_repeated(finding)
                       : !signatures_.contains(symptom_of(finding, *state).signature);
  });
  return part;
}

}  // namespace fabscope
