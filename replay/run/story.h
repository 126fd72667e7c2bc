#pragma once

#include "replay/store/capture_reader.h"
#include "replay/run/symptom.h"

namespace fabscope {

/// A run held in memory. The recipe's seed chooses its schedule if it has one, and else `choices`.
struct Story {
  Recipe recipe;
  std::vector<Choice> choices;

  /// Throws InputError if the capture is an import.
  static Story of(CaptureReader& capture);

  /// Runs it while `go_on` holds, and gives the run to `look`. Throws InputError.
  void execute(const Registry& registry, TraceObserver& observer,
               const std::function<bool(const Run&)>& go_on,
               const std::function<void(const Run&)>& look) const;
};

/// What came of a story.
struct Telling {
  std::vector<Symptom> failures;
  std::vector<Symptom> findings;  ///< One for each rule and actor, whether or not it fails the run.
  std::vector<Choice> choices;    ///< As they were taken.
  std::uint64_t step_count = 0;
};

/// A run that is still going after `max_steps` is judged as far as it got. Throws InputError.
[[nodiscard]] Telling tell(const Story& story, const Registry& registry, std::uint64_t max_steps);

}  // namespace fabscope
