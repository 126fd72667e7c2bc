// The names that transports list, against those that their events have.

#include "core/scenario/event_names.h"

#include "fuzz/targets/target_list.h"
#include "replay/run/builtin_scenarios.h"
#include "replay/run/record.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

/// Adds the names of the run's events that its scenario is not known to have.
void add_unlisted(std::set<std::string>& unlisted, const RunConfig& config, ChoiceSource& choices) {
  constexpr Seq enough{5000};
  const Scenario scenario = prepare_scenario(config, registry());
  const EventNames names(scenario, registry());
  ASSERT_TRUE(names.is_complete()) << config.name;
  std::set<std::string> seen;
  EventVisitor visitor([&](const Event& event, const State&) {
    // A wait is named after its filter.
    if (event.kind() != Kind::wait && !event.name.empty()) seen.emplace(event.name);
  });
  for (fabscope::Run run(scenario, registry(), choices, visitor);
       run.step() && run.state().seq() < enough;) {
  }
  for (const std::string& name : seen)
    if (!names.contains(name)) unlisted.insert(name);
}

TEST(EventNames, CoverAllThatScenariosAndTheCorpusShow) {
  std::set<std::string> unlisted;
  for (const auto& [name, text] : builtin_scenarios()) {
    SeededChoices choices(1);
    add_unlisted(unlisted, {std::string(name), std::string(text)}, choices);
  }
  for (const TargetInfo& info : list_targets(registry())) {
    const auto target = make_target(registry(), info.name);
    if (!target->simulates()) continue;
    for (const auto& file :
         std::filesystem::directory_iterator(FABSCOPE_SOURCE_DIR "/fuzz/corpus/" + info.name)) {
      const FuzzStory story = target->story_of(read_head(file.path(), file.file_size()));
      add_unlisted(unlisted, story.config, *story.choices);
    }
  }
  EXPECT_THAT(unlisted, IsEmpty());
}

TEST(EventNames, OfAHostedProgramAreMistakesOnlyNearAKnownOne) {
  const Scenario scenario = parse_scenario(
      "node a\nprocess command on a\nexpect never actor == a.bandwidth_test\nexpect never object "
      "== comand\n",
      "a.fab", registry());
  ASSERT_EQ(scenario.unknown_names.size(), 1U);
  EXPECT_THAT(scenario.unknown_names[0].complaint, HasSubstr("did you mean 'command'?"));
}

}  // namespace
}  // namespace fabscope::test
