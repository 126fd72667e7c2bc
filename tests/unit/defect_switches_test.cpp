// A defect counts as exercised where it acts, so that a run which never gets there is no pass.

#include "replay/run/builtin_scenarios.h"
#include "replay/run/record.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

struct SwitchedRun {
  std::string digest;
  bool exercised = false;
};

SwitchedRun run_switched(const Scenario& scenario, const std::vector<std::string>& defects) {
  EventDigest digest;
  EventVisitor digester([&](const Event& event, const State&) { digest.add(event); });
  SeededChoices choices(1);
  Run run(scenario, registry(), choices, digester, defects);
  run.run_to_end();
  return {digest.text(), run.unexercised_defects().empty()};
}

// Runs each built-in scenario with each defect, and compares its events with those of a plain run.
TEST(DefectSwitches, AreExercisedJustWhereTheyChangeARun) {
  std::vector<std::string> names;
  for (const Transport& transport : registry().transports())
    for (const Defect& defect : transport.defects) names.emplace_back(defect.name);
  std::size_t changed_count = 0;
  std::vector<std::string> without_effect;
  for (const BuiltinScenario& builtin : builtin_scenarios()) {
    const Scenario scenario = parse_scenario(builtin.text, builtin.name, registry());
    const std::string plain = run_switched(scenario, {}).digest;
    for (const std::string& name : names) {
      const std::string pair = std::string(builtin.name) + " with " + name;
      const SwitchedRun run = run_switched(scenario, {name});
      if (run.digest != plain) {
        ++changed_count;
        EXPECT_TRUE(run.exercised) << pair;
      } else if (run.exercised) {
        without_effect.push_back(pair);
      }
    }
  }
  EXPECT_GT(changed_count, names.size());
  // There the wrong limit is used, and happens to give the same room.
  EXPECT_THAT(without_effect, ElementsAre("usnic-selective with usnic.iov-limit-ignored"));
}

}  // namespace
}  // namespace fabscope::test
