#include "fuzz/verify/verify.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/scenario/hosted_commands.h"
#include "core/trace/text.h"
#include "fuzz/exploration.h"
#include "fuzz/verify/nearby_choices.h"
#include "fuzz/verify/preconditions.h"
#include "replay/capture_verdict.h"
#include "replay/recorded_choices.h"
#include "replay/scenario_edits.h"
#include "replay/story.h"

namespace fabscope {
namespace {

constexpr std::uint64_t max_searched_runs = 2000;
/// A long scenario gets fewer runs, but no fewer than one of each kind.
constexpr std::uint64_t max_searched_events = 5'000'000;
constexpr std::uint64_t kinds_of_run = 8;

/// Passes a run on to its milestones, and sums its events up.
class SurveyedRun final : public TraceObserver {
 public:
  void on_event(const Event& event, const State& state) override {
    milestones.on_event(event, state);
    digest.add(event);
  }

  Milestones milestones;
  EventDigest digest;
};

/// The end of the run, unless one event shows the failure.
Seq first_failure_of(const Verdict& verdict) {
  Seq first{UINT64_MAX};
  for (const Finding& finding : verdict.unexpected) first = std::min(first, finding.seq);
  for (const Unmet& unmet : verdict.unmet) {
    // Where it is not known even which line failed, no call can be asked to succeed again.
    if (unmet.line == 0 && unmet.seq == Seq::none) return Seq::none;
    if (unmet.seq != Seq::none) first = std::min(first, unmet.seq);
  }
  return first;
}

class Verifier {
 public:
  Verifier(CaptureReader& capture, const Recipe& recipe, const Registry& registry)
      : capture_(capture),
        registry_(registry),
        recipe_(recipe),
        scenario_(recorded_scenario(capture.metadata(), registry)),
        recorded_(capture_verdict(capture, capture.findings(), registry)),
        preconditions_(read_recording()) {}

  ReplayResult run() {
    Recipe mended = recipe_;
    mended.defects.clear();
    SurveyedRun followed;
    const Outcome outcome = execute_recorded(capture_, mended, registry_, followed);
    const bool is_same_run = followed.digest.text() == capture_.metadata().digest;
    preconditions_.meet(followed.milestones);
    take_followed(outcome.verdict);
    verdict_.add(verdict_on_condition(capture_));
    if (verdict_.failed() || !is_whole()) return result();

    if (!recipe_.defects.empty() && !preconditions_.are_met()) try_with_defects();
    if (hosts_programs(scenario_))
      note_programs();
    else
      search((!is_same_run || module_differs()) && (recorded_.failed() || has_module()));
    if (!verdict_.failed()) conclude();
    return result();
  }

 private:
  Preconditions read_recording() {
    Milestones milestones(first_failure_of(recorded_));
    Checker folder({}, milestones);
    capture_.read(folder);
    if (capture_.condition() == CaptureReader::Condition::incomplete)
      capture_.require_sound_start();
    return Preconditions(milestones);
  }

  [[nodiscard]] bool is_whole() const {
    return capture_.condition() == CaptureReader::Condition::whole;
  }
  [[nodiscard]] bool has_module() const { return module_line(scenario_).has_value(); }
  [[nodiscard]] bool module_differs() const {
    return has_module() && registry_.module.hash != capture_.metadata().module_hash;
  }

  /// Here any failure counts, but for an `expect reached`, which another run may meet.
  void take_followed(const Verdict& verdict) {
    verdict_.unexpected = verdict.unexpected;
    for (const Unmet& unmet : verdict.unmet)
      (unmet.unreached ? unreached_ : verdict_.unmet).push_back(unmet);
    verdict_.examined.emplace_back("followed the recorded schedule");
  }

  /// If the failure is back with the switches on, the run gets there, and what it no longer does
  /// with them off is the fix.
  void try_with_defects() {
    Milestones control;
    const Outcome outcome = execute_recorded(capture_, recipe_, registry_, control);
    preconditions_.meet(control);
    if (related_part(outcome.verdict, true).failed()) preconditions_.waive();
  }

  /// The calls are those that the programs made in one schedule, and fit no other.
  void note_programs() {
    verdict_.examined.emplace_back("made the programs' recorded calls, without the programs");
    for (const Unmet& unmet : recorded_.unmet)
      if (unmet.line == 0)
        verdict_.unexamined.push_back(
            fmt::format("{}; only 'fabscope host' can tell whether that is fixed", unmet.message));
  }

  /// A scenario need not hold in schedules other than its capture's, so only a failure like the
  /// recorded one counts there. A driver, though, must be right in all.
  [[nodiscard]] Verdict related_part(Verdict verdict, bool needs_same_rule) const {
    std::erase_if(verdict.unexpected, [&](const Finding& finding) {
      return (needs_same_rule || !has_module()) &&
             std::ranges::none_of(recorded_.unexpected, [&](const Finding& old) {
               return old.blame == finding.blame && (!needs_same_rule || old.rule == finding.rule);
             });
    });
    std::erase_if(verdict.unmet, [&](const Unmet& unmet) {
      return unmet.unreached || std::ranges::none_of(recorded_.unmet, [&](const Unmet& old) {
               return old.line == unmet.line || old.line == 0;
             });
    });
    return {std::move(verdict.unexpected), std::move(verdict.unmet)};
  }

  /// An edit can hide a failure from the scenario as it is written: by a sleep that outlasts any
  /// usual preemption, or by one more allocation before the one that is made to fail. Gives the
  /// change that undoes such an edit, or nothing.
  std::string stretch(Scenario& scenario, std::uint64_t round) const {
    constexpr Time long_preemption = std::chrono::milliseconds(500);
    constexpr auto shifts = std::to_array<std::int64_t>({1, -1, 2, -2, 3, 4});
    if (recorded_.unexpected.empty() || !has_module()) return {};
    const bool has_counted_fault = std::ranges::any_of(
        scenario.faults, [](const FaultSpec& it) { return it.first != 1 || it.times != 0; });
    if (!has_counted_fault || round % 2 == 0) {
      scenario.limits.preempt = std::max(scenario.limits.preempt, long_preemption);
      return fmt::format("limit preempt={}", format_duration(scenario.limits.preempt));
    }
    const std::int64_t shift = shifts[round / 2 % shifts.size()];
    for (FaultSpec& fault : scenario.faults)
      if (fault.first != 1 || fault.times != 0)
        fault.first = static_cast<std::uint64_t>(
            std::max<std::int64_t>(1, static_cast<std::int64_t>(fault.first % INT32_MAX) + shift));
    return fmt::format("each fault's nth moved by {}", shift);
  }

  /// Unless it `hunts` for the failure, it only goes on until all that is asked has been reached.
  void search(bool hunts) {
    const auto is_done = [&] {
      return verdict_.failed() || (!hunts && unreached_.empty() && preconditions_.are_met());
    };
    if (is_done()) return;
    const Story story = Story::of(capture_);
    const RecordedTurns turns(story.choices);
    std::vector<Choice> injections;
    std::ranges::copy_if(story.choices, std::back_inserter(injections),
                         [](const Choice& it) { return it.type == Choice::Type::injection; });
    const double failure_at = std::min(1.0, static_cast<double>(raw(first_failure_of(recorded_))) /
                                                static_cast<double>(capture_.event_count()));
    Explorer explorer(scenario_, registry_, {});
    std::uint64_t nearby_count = 0;
    std::uint64_t fresh_count = 0;
    for (std::uint64_t index = 0; index < max_searched_runs && !is_done() &&
                                  (event_count_ < max_searched_events || index < kinds_of_run);
         ++index) {
      const std::uint64_t kind = index % kinds_of_run;
      Scenario scenario = scenario_;
      // The last two of each round, a nearby and a fresh one.
      const std::string change =
          kind + 2 >= kinds_of_run ? stretch(scenario, index / kinds_of_run) : "";
      const bool is_nearby = kind % 2 == 0 && kind != 2;
      const Schedule fresh = SearchPlan().schedule_at(fresh_count);
      const std::unique_ptr<ChoiceSource> choices =
          is_nearby ? std::make_unique<NearbyChoices>(turns, failure_at, index)
                    : explorer.choices_for(fresh);
      ++(is_nearby ? nearby_count : fresh_count);
      try_schedule(std::move(scenario), *choices, injections, !change.empty());
      if (verdict_.failed())
        verdict_.examined.push_back(fmt::format("the recorded schedule passes, but {} fails{}",
                                                is_nearby ? "one near it" : fresh.text(),
                                                change.empty() ? "" : ", with " + change));
    }
    run_count_ += nearby_count + fresh_count;
    verdict_.examined.push_back(fmt::format("searched {} near it, and {} afresh",
                                            counted(nearby_count, "schedule"), fresh_count));
  }

  void try_schedule(Scenario scenario, ChoiceSource& choices, std::span<const Choice> injections,
                    bool is_stretched) {
    Milestones milestones(preconditions_.are_met() ? Seq::none : Seq{UINT64_MAX});
    Run run(std::move(scenario), registry_, choices, milestones);
    for (RecordedChoices injected(injections); injected.step(run);) {
    }
    event_count_ += raw(run.state().seq());
    preconditions_.meet(milestones);
    Verdict verdict = run.verdict();
    if (is_stretched) {
      verdict_.unexpected = related_part(verdict, true).unexpected;
      return;
    }
    std::erase_if(unreached_, [&](const Unmet& goal) {
      return std::ranges::count(verdict.unmet, goal.line, &Unmet::line) == 0;
    });
    verdict_.add(related_part(verdict, false));
    std::erase_if(verdict.unmet, std::mem_fn(&Unmet::unreached));
    if (!verdict_.failed() && verdict.failed() && unrelated_count_++ == 0)
      first_unrelated_ = verdict.failures(recipe_.name).at(0);
  }

  void conclude() {
    verdict_.unmet = unreached_;
    if (unrelated_count_ != 0)
      verdict_.examined.push_back(
          fmt::format("{} of them fail in another way than the recorded run, the first with {}",
                      unrelated_count_, first_unrelated_));
    if (!preconditions_.are_met())
      verdict_.unexamined.push_back(fmt::format(
          "{}: none of {} gets to where the recorded one {}: {}", capture_.path().string(),
          counted(run_count_, "run"), recorded_.failed() ? "failed" : "ended",
          fmt::join(preconditions_.missing(), "; ")));
  }

  [[nodiscard]] ReplayResult result() const {
    if (!verdict_.unexpected.empty()) return {verdict_.unexpected[0].rule, verdict_};
    if (verdict_.failed()) return {"an expectation fails", verdict_};
    return {verdict_.passed() ? "verified in " + counted(run_count_, "schedule") : "not verified",
            verdict_};
  }

  CaptureReader& capture_;
  const Registry& registry_;
  const Recipe& recipe_;
  const Scenario scenario_;
  const Verdict recorded_;
  Preconditions preconditions_;
  std::vector<Unmet> unreached_;  ///< Each `expect reached` that no run has met so far.
  Verdict verdict_;
  std::uint64_t run_count_ = 1;
  std::uint64_t event_count_ = 0;  ///< Of the search.
  std::uint64_t unrelated_count_ = 0;
  std::string first_unrelated_;
};

}  // namespace

ReplayResult verify(const std::filesystem::path& path, const Registry& registry) {
  CaptureReader capture(path);
  const std::optional<Recipe>& recipe = capture.metadata().recipe;
  if (!recipe) return replay(path, registry, ReplayMode::exact);
  return Verifier(capture, *recipe, registry).run();
}

}  // namespace fabscope
