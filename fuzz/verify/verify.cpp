#include "fuzz/verify/verify.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/scenario/hosted_commands.h"
#include "fuzz/verify/preconditions.h"
#include "fuzz/verify/recorded_failure.h"
#include "fuzz/verify/trials.h"
#include "replay/minimize/scenario_edits.h"
#include "replay/run/capture_verdict.h"
#include "replay/run/recorded_choices.h"
#include "replay/run/story.h"

namespace fabscope {
namespace {

constexpr std::uint64_t max_searched_runs = 2000;
/// A long scenario gets fewer runs, but no fewer than one round of each kind.
constexpr std::uint64_t max_searched_work = 5'000'000;

class Verifier {
 public:
  Verifier(CaptureReader& capture, const RunConfig& config, const Registry& registry)
      : capture_(capture),
        registry_(registry),
        config_(config),
        scenario_(recorded_scenario(capture.metadata(), registry)),
        failure_(capture_verdict(capture, capture.findings(), registry), scenario_),
        missing_(read_recording()) {}

  ReplayResult run() {
    RunConfig mended = config_;
    mended.defects.clear();
    Milestones milestones(registry_);
    EventDigest digest;
    EventVisitor digester([&](const Event& event, const State&) { digest.add(event); });
    Observers followed({&milestones, &digester});
    const Outcome outcome = execute_recorded(capture_, mended, registry_, followed);
    const bool has_changed = digest.text() != capture_.metadata().digest || module_differs();
    missing_.meet(milestones);
    take_followed(outcome.verdict);
    take_gaps(outcome.findings);
    // What kept the recording from passing still does, unless this run shows otherwise.
    for (const std::string& gap : capture_.metadata().reasons.unexamined)
      if (!recorded_.failed() &&
          (hosts_programs(scenario_) || std::ranges::count(outcome.verdict.unexamined, gap) != 0))
        verdict_.add({.unexamined = {gap}});
    verdict_.add(verdict_on_condition(capture_));
    if (verdict_.failed() || !is_whole()) {
      verdict_.add(other_failures_);
      return result();
    }

    if (!config_.defects.empty() && !missing_.are_met()) try_with_defects();
    if (hosts_programs(scenario_))
      note_programs();
    else
      search(has_changed && (recorded_.failed() || has_module()) && !other_failures_.failed());
    if (!verdict_.failed()) conclude();
    return result();
  }

 private:
  Preconditions read_recording() {
    Milestones milestones(registry_, failure_.first_event());
    Observers observers({&milestones, &interleaving_});
    Checker folder({}, observers);
    capture_.read(folder);
    failure_.learn_signatures(folder.state());
    recorded_faults_ = milestones.faults();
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

  /// An `expect reached` may yet hold in another run. A failure unlike the recorded one may only
  /// come of not getting there, as when a thread waits for a pin that is now refused.
  void take_followed(Verdict verdict) {
    std::ranges::copy_if(verdict.unmet, std::back_inserter(unreached_), &Unmet::unreached);
    std::erase_if(verdict.unmet, std::mem_fn(&Unmet::unreached));
    const bool counts = !recorded_.failed() || failure_.related_in(verdict, nullptr).failed();
    (counts ? verdict_ : other_failures_) = {verdict.unexpected, verdict.unmet};
    verdict_.examined.emplace_back("followed the recorded schedule");
  }

  /// Where a driver could not be run as it is. What the recording had too did not stop its failure.
  void take_gaps(std::span<const Finding> findings) {
    if (!has_module()) return;
    for (const std::string& gap : verdict_on(findings, scenario_, registry_).unexamined)
      if (!recorded_.failed() || std::ranges::count(recorded_.unexamined, gap) == 0)
        verdict_.add({.unexamined = {gap}});
  }

  /// If the failure is back with the switches on, the run gets there, and what it no longer does
  /// with them off is the fix.
  void try_with_defects() {
    Milestones control(registry_);
    const Outcome outcome = execute_recorded(capture_, config_, registry_, control);
    missing_.meet(control);
    if (failure_.repeated_in(outcome.verdict).failed()) missing_.waive();
  }

  /// The calls are those that the programs made in one schedule, and fit no other.
  void note_programs() {
    verdict_.examined.emplace_back("made the programs' recorded calls, without the programs");
    for (const Unmet& unmet : recorded_.unmet)
      if (unmet.line == 0)
        verdict_.unexamined.push_back(
            fmt::format("{}; only 'fabscope host' can tell whether that is fixed", unmet.message));
  }

  /// Unless it `hunts` for the failure, it only goes on until all that is asked has been reached.
  void search(bool hunts) {
    const auto is_done = [&] {
      return verdict_.failed() || (!hunts && unreached_.empty() && missing_.are_met());
    };
    if (is_done()) return;
    interleaving_.choices = Story::of(capture_).choices;
    const double failure_at = std::min(1.0, static_cast<double>(raw(failure_.first_event())) /
                                                static_cast<double>(capture_.event_count()));
    Trials trials(scenario_, registry_, interleaving_, failure_at,
                  has_module() && !recorded_.unexpected.empty());
    std::vector<Choice> injections;
    std::ranges::copy_if(interleaving_.choices, std::back_inserter(injections),
                         [](const Choice& it) { return it.type == Choice::Type::injection; });
    while (!is_done() && trials.count() < max_searched_runs &&
           (work_ < max_searched_work || trials.count() < Trials::round_length))
      try_next(trials, injections);
    run_count_ += trials.count();
    verdict_.examined.push_back(trials.summary());
  }

  void try_next(Trials& trials, std::span<const Choice> injections) {
    Trial trial = trials.next();
    const bool has_moved_faults = trial.change == Trial::Change::moved_faults;
    Milestones milestones(registry_,
                          missing_.are_met() && !has_moved_faults ? Seq::none : Seq{UINT64_MAX});
    Interleaving interleaving;
    Observers observers({&milestones, &interleaving});
    Run run(std::move(trial.scenario), registry_, *trial.choices, observers);
    for (RecordedChoices injected(injections); injected.step(run);) {
    }
    work_ += raw(run.state().seq()) + run.step_count();
    trials.learn_from(trial, run);
    missing_.meet(milestones);
    if (has_moved_faults && std::ranges::includes(recorded_faults_, milestones.faults())) {
      // It struck the same call as before, so whatever goes wrong is on that error path.
      verdict_.unexpected = failure_.related_in(run.verdict(), nullptr).unexpected;
    } else if (has_moved_faults ||
               (trial.change == Trial::Change::long_preemption && run.state().time() != Time())) {
      verdict_.unexpected = failure_.repeated_in(run.verdict()).unexpected;
    } else {
      take_searched(run);
      take_gaps(run.findings());
      trials.offer_to_sweep(interleaving);
    }
    if (verdict_.failed())
      verdict_.examined.push_back(fmt::format("that does not show it, but {} does", trial.name));
  }

  void take_searched(const Run& run) {
    Verdict verdict = run.verdict();
    std::erase_if(unreached_, [&](const Unmet& goal) {
      return std::ranges::count(verdict.unmet, goal.line, &Unmet::line) == 0;
    });
    verdict_.add(failure_.related_in(verdict, &run.state()));
    std::erase_if(verdict.unmet, std::mem_fn(&Unmet::unreached));
    if (!verdict_.failed() && verdict.failed() && unrelated_count_++ == 0)
      first_unrelated_ = verdict.failures(config_.name).at(0);
  }

  void conclude() {
    if (missing_.are_met() || !recorded_.failed()) {
      verdict_.add(other_failures_);
      verdict_.add({.unmet = unreached_});
    }
    if (unrelated_count_ != 0)
      verdict_.examined.push_back(
          fmt::format("{} of them fail in another way than the recorded run, the first with {}",
                      unrelated_count_, first_unrelated_));
    if (!missing_.are_met())
      verdict_.unexamined.push_back(fmt::format(
          "{}: none of {} gets to where the recorded one {}: {}", capture_.path().string(),
          counted(run_count_, "run"), recorded_.failed() ? "failed" : "ended",
          fmt::join(missing_.clauses(), "; ")));
  }

  [[nodiscard]] ReplayResult result() const {
    if (!verdict_.unexpected.empty()) return {verdict_.unexpected[0].rule, verdict_};
    if (verdict_.failed()) return {"an expectation fails", verdict_};
    return {verdict_.passed() ? "verified in " + counted(run_count_, "schedule") : "not verified",
            verdict_};
  }

  CaptureReader& capture_;
  const Registry& registry_;
  const RunConfig& config_;
  const Scenario scenario_;
  RecordedFailure failure_;
  const Verdict& recorded_ = failure_.verdict();
  Interleaving interleaving_{failure_.first_event()};  ///< Of the recording.
  std::set<std::string> recorded_faults_;
  Preconditions missing_;         ///< That no run has met so far.
  Verdict other_failures_;        ///< Of the recorded schedule.
  std::vector<Unmet> unreached_;  ///< Each `expect reached` that no run has met so far.
  Verdict verdict_;
  std::uint64_t run_count_ = 1;
  std::uint64_t work_ = 0;  ///< The events and steps of the search.
  std::uint64_t unrelated_count_ = 0;
  std::string first_unrelated_;
};

}  // namespace

ReplayResult verify(const std::filesystem::path& path, const Registry& registry) {
  CaptureReader capture(path);
  const std::optional<RunConfig>& config = capture.metadata().config;
  if (!config) return replay(path, registry, ReplayMode::exact);
  return Verifier(capture, *config, registry).run();
}

}  // namespace fabscope
