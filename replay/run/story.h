#pragma once

#include "replay/run/symptom.h"
#include "replay/store/capture_reader.h"

namespace fabscope {

/// A run held in memory. The configuration's seed chooses its schedule if it has one, and else
/// `choices`.
struct Story {
  RunConfig config;
  std::vector<Choice> choices;

  /// Throws InputError if the capture is an import.
  static Story of(CaptureReader& capture);

  /// Runs it while `go_on` holds, and gives the run to `look`. Throws InputError.
  void execute(const Registry& registry, TraceObserver& observer,
               const std::function<bool(const Run&)>& go_on,
               const std::function<void(const Run&)>& look) const;
};

/// What came of a story.
struct StoryResult {
  std::vector<Symptom> failures;
  std::vector<Symptom> findings;  ///< One for each rule and actor, whether or not it fails the run.
  std::vector<Choice> choices;    ///< As they were taken.
  std::uint64_t step_count = 0;
};

/// A run that is still going after `max_steps` is judged as far as it got. Throws InputError.
[[nodiscard]] StoryResult tell(const Story& story, const Registry& registry,
                               std::uint64_t max_steps);

}  // namespace fabscope
