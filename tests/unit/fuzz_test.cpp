// The fuzzer's targets and generator, without libFuzzer.

#include "core/transports/builtin.h"
#include "fuzz/generator.h"
#include "fuzz/target_list.h"
#include "fuzz/triage.h"
#include "replay/record.h"
#include "replay/store/capture_reader.h"
#include "tests/support/fuzzing.h"

namespace fabscope::test {
namespace {

TEST(FuzzTargets, ACasePrintsAsAScenarioThatRunsTheSame) {
  std::mt19937_64 random(seeds[1]);
  std::vector<FuzzPlan> plans;
  for (const Transport& transport : registry().transports())
    for (const FuzzTarget& target : transport.targets)
      if (!target.stages.empty()) plans.emplace_back(registry(), transport.name, target);
  int honest_count = 0;
  for (std::size_t round = 0; round < 200; ++round) {
    const Bytes input = random_input(random);
    const FuzzCase generated = generate_case(registry(), plans[round % plans.size()], input);
    const std::string text = print_scenario(generated.scenario);
    const auto digest_of = [&](Scenario scenario) {
      EventDigest digest;
      EventVisitor visitor([&](const Event& event, const State&) { digest.add(event); });
      ByteChoices choices(generated.schedule);
      scenario.limits.steps = 500;
      fabscope::Run(std::move(scenario), registry(), choices, visitor).run_to_end();
      return digest.text();
    };
    EXPECT_EQ(digest_of(parse_scenario(text, "generated", registry())),
              digest_of(generated.scenario))
        << text;
    const Scenario& made = generated.scenario;
    honest_count +=
        std::ranges::count(made.excused, made.variables[made.threads[0].variable].name) == 0 ? 1
                                                                                             : 0;
  }
  EXPECT_NEAR(honest_count, 100, 35);
}

TEST(FuzzTargets, ARunThatCrashesStillLeavesACapture) {
  std::vector<Transport> transports = builtin_transports();
  std::ranges::find(std::ranges::find(transports, "roce", &Transport::name)->operations,
                    "roce.close", &Operation::name)
      ->run_at_once = [](Call&) -> std::int64_t { std::_Exit(1); };
  const Registry crashing(std::move(transports));
  const TemporaryFolder folder;
  const std::string_view log = "SUMMARY: AddressSanitizer: SEGV\n";
  const KeptFailure failure = keep_failure(crashing, *make_target(crashing, "roce-rnr"),
                                           crash_in(log), {}, log, folder.path());
  EXPECT_EQ(failure.failure.cause, "crash");
  EXPECT_EQ(failure.failure.message, "AddressSanitizer: SEGV");
  const CaptureReader capture(failure.capture);
  EXPECT_EQ(capture.condition(), CaptureReader::Condition::incomplete);
  EXPECT_THAT(capture.findings(), Contains(::testing::Field(&Finding::rule, "roce.rnr-exhausted")));
}

}  // namespace
}  // namespace fabscope::test
