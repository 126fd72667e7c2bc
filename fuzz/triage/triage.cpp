#include "fuzz/triage/triage.h"

#include <unistd.h>

#include "core/base/text.h"
#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/worker_command.h"
#include "replay/io/child.h"
#include "replay/io/progress.h"
#include "replay/minimize/scenario_edits.h"
#include "replay/run/record.h"
#include "replay/run/source_stacks.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view minimize_request = "--minimize";
constexpr std::uint64_t steps_before_a_crash = 20'000;  ///< A guess, for the minimiser's limits.
constexpr std::uint64_t max_story_steps = Scenario::Limits().steps + 1;

std::size_t operations_in(const RunConfig& config, const Registry& registry) {
  return operation_count(prepare_scenario(config, registry));
}

StoryRunner runner_here(const Registry& registry) {
  return [&registry](const Story& story, std::uint64_t max_steps) -> StoryResult {
    try {
      return tell(story, registry, max_steps);
    } catch (const InputError&) {
      return {};
    }
  };
}

/// It tells of crashes alone, and gives up on all after half a minute, since each run is a process.
StoryRunner runner_of_crashes(const Registry& registry) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  return [&registry, deadline](const Story& story, std::uint64_t max_steps) -> StoryResult {
    if (std::chrono::steady_clock::now() > deadline) return {};
    const auto crash = crash_of([&] { static_cast<void>(tell(story, registry, max_steps)); });
    return crash ? StoryResult{{*crash}} : StoryResult{};
  };
}

/// Two comments: what fails, and how to see it.
std::string heading(const Symptom& symptom, const RunConfig& config, const Registry& registry) {
  std::string message = symptom.message;
  std::ranges::replace(message, '\n', ' ');
  std::string advice =
      "It needs the schedule in its capture, or a search: fabscope run THIS_FILE --explore 10000";
  if (config.seed)
    advice = fmt::format("To see it: fabscope run THIS_FILE --seed {}", *config.seed);
  if (symptom.cause == "crash") {
    message.resize(std::min(message.size(), message.find(" (")));  // An address in one build.
    advice = "To see it under the sanitizers: fabscope fuzz THIS_FILE --dir DIR --stop-at-first";
  }
  for (const std::string& defect : config.defects) advice += " --defect " + defect;
  if (!registry.module.path.empty()) advice += " --module MODULE";
  return fmt::format("# {}: {}\n# {}\n", symptom.cause, message, advice);
}

const Symptom* goal_in(const StoryResult& outcome, std::string_view rule) {
  for (const auto* symptoms : {&outcome.failures, &outcome.findings})
    for (const Symptom& symptom : *symptoms)
      if (rule.empty() ? symptoms == &outcome.failures
                       : symptom.cause == rule || symptom.signature == rule)
        return &symptom;
  return nullptr;
}

/// False if nothing goes wrong in this program.
bool minimize_here(const Registry& registry, const fs::path& capture, const fs::path& output,
                   std::string_view rule, Patience patience) {
  CaptureReader reader(capture);
  const Story original = Story::of(reader);
  if (reader.event_count() == 0) throw InputError(reader.warning());
  // A step has an event or a choice, unless it is one of a few that wake a timer in vain.
  const std::uint64_t max_steps = reader.condition() == CaptureReader::Condition::whole
                                      ? max_story_steps
                                      : 4 * (reader.event_count() + original.choices.size()) + 1000;
  StoryRunner runner = runner_of_crashes(registry);
  StoryResult outcome = runner(original, max_steps);
  if (outcome.failures.empty()) {
    runner = runner_here(registry);
    outcome = tell(original, registry, max_steps);
  } else {
    outcome.step_count = steps_before_a_crash;
  }
  const Symptom* goal = goal_in(outcome, rule);
  if (goal == nullptr && reader.condition() == CaptureReader::Condition::damaged)
    throw InputError(reader.warning());
  if (goal == nullptr) return false;

  const StoryRunner reporting = [&runner, count = 0U](const Story& tried,
                                                      std::uint64_t limit) mutable {
    ++count;
    report_progress([&] { return fmt::format("Minimizing: try {}", count); });
    return runner(tried, limit);
  };
  Story story = minimize(original, outcome, *goal, registry, reporting, patience);
  // The heading moves the lines that an expectation's message names.
  Story headed = story;
  headed.config.text.insert(0, "#\n#\n");
  const StoryResult last = runner(headed, max_steps);
  const Symptom* shown = goal_in(last, goal->signature);
  story.config.text.insert(0, heading(shown == nullptr ? *goal : *shown, story.config, registry));
  record_guarded(std::bind_front(&Story::execute, std::cref(story), std::cref(registry)),
                 metadata_for(story.config, registry), output);
  return true;
}

bool minimize_in_worker(const fs::path& capture, const fs::path& output) {
  const TemporaryFolder folder;
  // Naming the functions of each stack would take longer than the run.
  return Child({"/usr/bin/env", "ASAN_OPTIONS=symbolize=0:detect_stack_use_after_return=1",
                worker_path(), std::string(minimize_request), capture, output},
               folder.path() / "log")
             .wait() == 0;
}

std::string why_not(const CaptureReader& capture, std::string_view rule) {
  std::string reason = "its run has no failure to keep; --rule keeps any finding";
  if (!rule.empty())
    reason = fmt::format("its run has no finding of {}", rule);
  else if (capture.metadata().verdict.starts_with("fail"))
    reason =
        "its failure does not come again, or is only an 'expect reached', which the empty scenario "
        "would fail too";
  const std::string warning = capture.warning();
  return fmt::format("{}: {}{}{}", capture.path().string(), reason, warning.empty() ? "" : "\n",
                     warning);
}

void copy_over(const fs::path& from, const fs::path& to) {
  OutputFile(to, Overwrite::allow).commit(read_whole(from));
}

}  // namespace

Minimized minimize_capture(const Registry& registry, const fs::path& capture,
                           const fs::path& output, std::string_view rule, Patience patience) {
  if (!minimize_here(registry, capture, output, rule, patience) &&
      (!rule.empty() || !minimize_in_worker(capture, output)))
    throw InputError(why_not(CaptureReader(capture), rule));
  const RunConfig before = CaptureReader(capture).metadata().config.value_or(RunConfig());
  const RunConfig after = CaptureReader(output).metadata().config.value_or(RunConfig());
  return {Failure::from_text(scenario_summary(after.text)), after.text,
          operations_in(before, registry), operations_in(after, registry)};
}

KeptFailure keep_failure(const Registry& registry, const Target& target, const Failure& failure,
                         ByteView input, std::string_view log, const fs::path& folder,
                         Patience patience) {
  // The name follows from the contents, so a file that is replaced is replaced by its like.
  const std::string stem =
      folder / fmt::format("{}-{}-{:08x}", target.name(), failure.cause, crc32(input));
  KeptFailure kept{failure, stem + ".input", stem + ".log"};
  OutputFile(kept.input, Overwrite::allow).commit(as_text(input));
  OutputFile(kept.log, Overwrite::allow).commit(log);
  if (!target.simulates()) return kept;

  const FuzzStory story = target.story_of(input);
  const TemporaryFolder scratch;
  const fs::path whole = scratch.path() / "whole.fabcap";
  const fs::path least = scratch.path() / "least.fabcap";
  const bool hangs = failure.signature.starts_with(hang_signature);
  record_guarded(
      [&](TraceObserver& observer, const auto& go_on, const auto& look) {
        Run run(prepare_scenario(story.config, registry), registry, *story.choices, observer,
                story.config.defects);
        while (run.step() && go_on(run)) {
        }
        look(run);
      },
      metadata_for(story.config, registry), whole, std::chrono::seconds(hangs ? 1 : 8));
  // If the minimiser meets another crash, or finds nothing to keep, the whole run is kept. So is a
  // hang, since each try would take seconds.
  // In a driver it may not be its run's first.
  const bool is_of_driver = target.goes_past_failures() || !stacks_in(failure.message).empty();
  const std::string goal = is_of_driver ? failure.signature : "";
  const bool minimized = !hangs && !crash_of([&] {
    minimize_capture(registry, whole, least, goal, patience);
  }) && fs::exists(least);
  RunConfig config = story.config;
  if (minimized) config = CaptureReader(least).metadata().config.value_or(config);
  if (minimized && failure.cause != "crash")
    kept.failure.message = Failure::from_text(scenario_summary(config.text)).message;
  kept.scenario = stem + ".fab";
  kept.operation_count = operations_in(config, registry);
  OutputFile(kept.scenario, Overwrite::allow).commit(config.text);
  if (fs::exists(whole)) copy_over(minimized ? least : whole, kept.capture = stem + ".fabcap");
  return kept;
}

void serve_triage(const Registry& registry, std::span<char* const> arguments) {
  if (arguments.size() == 4 && arguments[1] == minimize_request)
    std::_Exit(minimize_here(registry, arguments[2], arguments[3], {}, Patience::thorough) ? 0 : 1);
}

}  // namespace fabscope
