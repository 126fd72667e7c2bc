#include "replay/run/story.h"

#include <set>

#include "replay/run/record.h"
#include "replay/run/recorded_choices.h"

namespace fabscope {
namespace {

class ChoiceCollector final : public TraceObserver {
 public:
  void on_choice(const Choice& choice) override { choices.push_back(choice); }

  std::vector<Choice> choices;
};

}  // namespace

Story Story::of(CaptureReader& capture) {
  const std::optional<RunConfig>& config = capture.metadata().config;
  if (!config)
    throw InputError("{}: an imported trace has no scenario to run", capture.path().string());
  Story story{*config};
  story.config.seed.reset();
  for (auto batch = capture.batch_at(Seq{1}); batch; batch = capture.batch_at(batch->next_seq()))
    std::ranges::copy(batch->choices(), std::back_inserter(story.choices));
  return story;
}

void Story::execute(const Registry& registry, TraceObserver& observer,
                    const std::function<bool(const Run&)>& go_on,
                    const std::function<void(const Run&)>& look) const {
  RecordedChoices recorded(choices);
  SeededChoices seeded(config.seed.value_or(0));
  Run run(prepare_scenario(config, registry), registry,
          config.seed ? static_cast<ChoiceSource&>(seeded) : recorded, observer, config.defects);
  while (recorded.step(run) && go_on(run)) {
  }
  look(run);
}

StoryResult tell(const Story& story, const Registry& registry, std::uint64_t max_steps) {
  ChoiceCollector collector;
  StoryResult outcome;
  story.execute(
      registry, collector, [&](const Run& run) { return run.step_count() < max_steps; },
      [&](const Run& run) {
        Verdict verdict = run.verdict();
        // A count of events is not known before the end.
        if (!run.ended()) verdict.unmet.clear();
        outcome.failures = symptoms_of(verdict, run.state());
        outcome.findings = symptoms_of({run.findings()}, run.state());
        outcome.step_count = run.step_count();
      });
  outcome.choices = std::move(collector.choices);
  return outcome;
}

}  // namespace fabscope
