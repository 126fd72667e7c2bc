#include "replay/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/trace/text.h"
#include "replay/comparer.h"
#include "replay/recorded_choices.h"
#include "replay/store/bookmarks.h"

namespace fabscope {
namespace {

using Condition = CaptureReader::Condition;

class Replayer {
 public:
  Replayer(const std::filesystem::path& path, const Registry& registry)
      : capture_(path), registry_(registry), choices_(capture_) {}

  ReplayResult run(ReplayMode mode) {
    const std::optional<Recipe>& recipe = capture_.metadata().recipe;
    ReplayResult result;
    if (!recipe && capture_.metadata().sources.empty() &&
        (capture_.event_count() != 0 || capture_.metadata().complete)) {
      result = {
          false, "the capture is damaged", {"it names neither a scenario nor an imported file"}};
    } else if (!recipe) {
      result = check_import();
    } else {
      recipe_ = *recipe;
      if (mode == ReplayMode::verify) recipe_.defects.clear();
      result = mode == ReplayMode::verify ? verify() : compare();
      if (!result.passed && mode >= ReplayMode::update)
        result = update(mode == ReplayMode::force_update);
    }
    if (capture_.condition() == Condition::incomplete) capture_.require_sound_start();
    if (capture_.condition() != Condition::whole) result.warnings.push_back(capture_.warning());
    return result;
  }

 private:
  /// Runs for as long as `step` returns true.
  Outcome execute(ChoiceSource& source, TraceObserver& observer,
                  const std::function<bool(Run&)>& step) const {
    try {
      Run run(prepare_scenario(recipe_, registry_), registry_, source, observer, recipe_.defects);
      while (step(run)) {
      }
      return Outcome::of(run);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: cannot execute the recorded run: {}",
                                   capture_.path().string(), error.what()));
    }
  }

  [[nodiscard]] ReplayResult damaged() const {
    return {false,
            "the capture is damaged",
            {fmt::format("first difference at event {}: it cannot be read",
                         capture_.event_count() + 1)}};
  }

  ReplayResult compare() {
    Comparer comparer(capture_, registry_.layouts());
    execute(choices_, comparer, [&](Run& run) { return choices_.step(run) && !comparer.done(); });
    comparer.finish();
    if (const auto& difference = comparer.difference()) {
      ReplayResult result{false, difference->summary, difference->details};
      const Metadata current = metadata_for(recipe_, registry_);
      for (const auto& [model, revision] : capture_.metadata().revisions)
        if (current.revisions.contains(model) && current.revisions.at(model) != revision)
          result.details.push_back(
              fmt::format("the {} model has gone from revision {} to {}; try --verify or --update",
                          model, revision, current.revisions.at(model)));
      return result;
    }
    if (capture_.condition() == Condition::damaged) return damaged();
    if (capture_.condition() == Condition::whole && comparer.digest() != capture_.metadata().digest)
      return {false, "the stored digest is not that of the events"};
    return {true, fmt::format("reproduced {}", counted(capture_.event_count(), "event"))};
  }

  ReplayResult verify() {
    TraceObserver nobody;
    const Outcome outcome = execute(choices_, nobody, [&](Run& run) { return choices_.step(run); });
    const Verdict& verdict = outcome.verdict;
    // Choices that cannot be read may be the ones that showed the bug.
    if (verdict.passed() && capture_.condition() == Condition::damaged) return damaged();
    if (verdict.passed())
      return {true, fmt::format("verified in {}", counted(outcome.event_count, "event"))};
    return {false, verdict.unexpected.empty() ? "an expectation fails" : verdict.unexpected[0].rule,
            describe(verdict, recipe_.name)};
  }

  ReplayResult update(bool force) {
    if (capture_.condition() == Condition::damaged && !force) return damaged();
    RecordedChoices choices(capture_);
    CaptureWriter writer(capture_.path(), Overwrite::allow, metadata_for(recipe_, registry_),
                         registry_.layouts());
    const Outcome outcome = execute(choices, writer, [&](Run& run) { return choices.step(run); });
    const std::string& before = capture_.metadata().verdict;
    if (outcome.verdict_text() != before && !force)
      return {false,
              "not updated, because the verdict changes; give --force to accept that",
              {"recorded: " + (before.empty() ? "none" : before),
               "now:      " + outcome.verdict_text()}};
    const Bookmarks bookmarks = read_bookmarks(capture_.path());
    writer.finish(outcome.verdict_text());
    write_bookmarks(capture_.path(), bookmarks);
    return {true, fmt::format("updated, now {}", counted(outcome.event_count, "event"))};
  }

  ReplayResult check_import() {
    EventDigest digest;
    EventVisitor visitor([&](const Event& event, const State&) { digest.add(event); });
    FindingCollector collector(&visitor);
    Checker checker(registry_.rule_sets(), collector);
    capture_.read(checker);
    checker.finish();
    if (capture_.condition() == Condition::damaged) return damaged();
    if (capture_.condition() == Condition::whole && digest.text() != capture_.metadata().digest)
      return {false, "the stored digest is not that of the events"};
    ReplayResult result{
        true, fmt::format("imported; checked {}", counted(capture_.event_count(), "event"))};
    for (const Finding& finding : in_event_order(std::move(collector.findings))) {
      if (finding.severity != Severity::error) continue;
      if (std::exchange(result.passed, false)) result.summary = finding.rule;
      result.details.push_back(describe(finding));
    }
    return result;
  }

  CaptureReader capture_;
  const Registry& registry_;
  RecordedChoices choices_;
  Recipe recipe_;
};

}  // namespace

ReplayResult replay(const std::filesystem::path& path, const Registry& registry, ReplayMode mode) {
  return Replayer(path, registry).run(mode);
}

std::string describe(const Finding& finding) {
  return fmt::format("event {}{}: {} {}, blames {}: {}", raw(finding.seq),
                     finding.frame == 0 ? "" : fmt::format(" (frame {})", finding.frame),
                     name_of(finding.severity), finding.rule, finding.blame, finding.message);
}

std::vector<std::string> describe(const Verdict& verdict, std::string_view scenario_name) {
  std::vector<std::string> lines;
  for (const Finding& finding : in_event_order(verdict.unexpected))
    lines.push_back(describe(finding));
  for (const Unmet& unmet : verdict.unmet)
    lines.push_back(fmt::format("{}:{}: {}", scenario_name, unmet.line, unmet.message));
  return lines;
}

}  // namespace fabscope
