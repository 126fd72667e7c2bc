// The fuzzer's targets and generator, without libFuzzer.

#include <random>

#include "core/transports/builtin.h"
#include "fuzz/campaign/failure.h"
#include "replay/record.h"
#include "replay/store/capture_reader.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

Bytes random_input(std::mt19937_64& random) {
  Bytes input(random() % 300);
  for (std::uint8_t& byte : input) byte = static_cast<std::uint8_t>(random());
  return input;
}

TEST(FuzzTargets, PassOnRandomInput) {
  std::mt19937_64 random(seeds[0]);
  for (const TargetInfo& info : list_targets(registry())) {
    const Target target(registry(), info.name, {});
    for (int round = 0; round < 300; ++round) {
      const Bytes input = random_input(random);
      EXPECT_EQ(target.run(input).failure, std::nullopt) << info.name << ' ' << to_hex(input);
    }
  }
}

TEST(FuzzTargets, ACasePrintsAsAScenarioThatRunsTheSame) {
  std::mt19937_64 random(seeds[1]);
  int honest_count = 0;
  for (int round = 0; round < 200; ++round) {
    const Bytes input = random_input(random);
    const FuzzCase generated = generate_case(registry(), round % 4 == 0 ? "roce" : "mlx5", input);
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
    honest_count += generated.scenario.excused.size() <= 1 ? 1 : 0;
  }
  EXPECT_NEAR(honest_count, 100, 35);
}

TEST(FuzzTargets, ReachEachDefect) {
  for (const Transport& transport : registry().transports()) {
    for (const Defect& defect : transport.defects) {
      const Target target(registry(), std::string(defect.target), {std::string(defect.name)});
      std::mt19937_64 random(seeds[2]);
      int round = 0;
      while (round < 200 && !target.run(random_input(random)).failure) ++round;
      EXPECT_LT(round, 200) << defect.name;
    }
  }
}

TEST(FuzzTargets, ARunThatCrashesStillLeavesACapture) {
  std::vector<Transport> transports = builtin_transports();
  std::ranges::find(transports[0].operations, "roce.close", &Operation::name)->run_at_once =
      [](Call&) -> std::int64_t { std::_Exit(1); };
  const Registry crashing(std::move(transports));
  const TemporaryFolder folder;
  const FuzzFailure failure = keep_failure(crashing, Target(crashing, "roce-rnr", {}), {},
                                           "SUMMARY: AddressSanitizer: SEGV\n", folder.path());
  EXPECT_EQ(failure.cause, "crash");
  EXPECT_EQ(failure.message, "AddressSanitizer: SEGV");
  const CaptureReader capture(failure.capture);
  EXPECT_EQ(capture.condition(), CaptureReader::Condition::incomplete);
  EXPECT_THAT(capture.findings(), Contains(::testing::Field(&Finding::rule, "roce.rnr-exhausted")));
}

}  // namespace
}  // namespace fabscope::test
