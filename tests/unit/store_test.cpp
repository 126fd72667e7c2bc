// Captures, through the library.

#include <random>

#include "core/transports/builtin.h"
#include "fuzz/verify/verify.h"
#include "replay/store/blob.h"
#include "replay/store/capture_reader.h"
#include "replay/store/snapshot.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

class Store : public ::testing::Test {
 protected:
  /// `drive` may stop the run early, which leaves the capture incomplete.
  void record(const RunConfig& config,
              const std::function<void(fabscope::Run&)>& drive = &fabscope::Run::run_to_end) const {
    CaptureWriter writer(path, Overwrite::allow, metadata_for(config, registry()));
    SeededChoices choices(3);
    fabscope::Run run(prepare_scenario(config, registry()), registry(), choices, writer,
                      config.defects);
    drive(run);
    if (run.ended()) writer.finish(Outcome::of(run).verdict);
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "a.fabcap";
};

std::vector<Object> objects_of(const State& state) {
  std::vector<Object> objects;
  for (const Object* object : state.objects()) objects.push_back(*object);
  return objects;
}

TEST_F(Store, SeekingGivesTheStateOfAFoldFromTheStart) {
  RunConfig config = find_scenario("mlx5-stream");
  config.settings["messages"] = "1700";
  record(config);
  ASSERT_GT(Database(path, Database::Access::read).number("SELECT count(*) FROM snapshots"), 0);
  CaptureReader reader(path);
  CaptureReader seeker(path);
  int compared_count = 0;
  EventVisitor compare([&](const Event& event, const State& state) {
    if (raw(event.seq) % 25'000 != 0 && raw(event.seq) != reader.event_count()) return;
    EXPECT_TRUE(objects_of(seeker.state_at(event.seq)) == objects_of(state)) << raw(event.seq);
    EXPECT_TRUE(objects_of(decode_snapshot(encode_snapshot(state))) == objects_of(state));
    ++compared_count;
  });
  Checker folding({}, compare);
  reader.read(folding);
  EXPECT_EQ(compared_count, 4);
}

TEST_F(Store, KeepsTheFindings) {
  record(find_scenario("mlx5-lossy"));
  const std::vector<Finding> stored = in_event_order(CaptureReader(path).findings());
  EXPECT_THAT(stored, Not(IsEmpty()));
  EXPECT_TRUE(stored == in_event_order(simulate("mlx5-lossy", 3)->findings));
}

TEST_F(Store, AnUnfinishedRecordingIsATruePrefixThatReplays) {
  record(find_scenario("mlx5-lossy"), [](fabscope::Run& run) {
    while (run.state().seq() < Seq{1000}) run.step();
  });
  const CaptureReader reader(path);
  EXPECT_EQ(reader.condition(), CaptureReader::Condition::incomplete);
  EXPECT_GT(reader.event_count(), 0);
  const ReplayResult result = replay(path, registry(), ReplayMode::exact);
  EXPECT_FALSE(result.verdict.failed()) << result.summary;
  EXPECT_THAT(result.verdict.unexamined, ElementsAre(HasSubstr("incomplete")));
}

TEST_F(Store, InjectedOperationsReplay) {
  record(find_scenario("mlx5-echo"), [](fabscope::Run& run) {
    while (run.state().seq() < Seq{300}) run.step();
    EXPECT_THAT(error_of([&] { run.inject("extra = mlx5.create card -> EWHAT"); }),
                HasSubstr("unknown result"));
    run.inject("extra = mlx5.create card peer=sink");
    run.step();
    run.inject("mlx5.send extra bytes=777");
    run.run_to_end();
  });
  int completed_count = 0;
  EventVisitor count([&](const Event& event, const State&) {
    completed_count +=
        event.action == Action::entered && event.as<CallbackEntry>().size == 777 ? 1 : 0;
  });
  Checker folding({}, count);
  CaptureReader(path).read(folding);
  EXPECT_EQ(completed_count, 1);
  EXPECT_TRUE(replay(path, registry(), ReplayMode::exact).verdict.passed());
}

/// The built-in transports, with a send that takes another default size.
std::vector<Transport> changed_model() {
  std::vector<Transport> transports = builtin_transports();
  Transport& roce = *std::ranges::find(transports, "roce", &Transport::name);
  ++roce.revision;
  std::ranges::find(roce.operations, "roce.send", &Operation::name)->arguments[2].fallback = 68;
  return transports;
}

TEST_F(Store, OtherErrorsOnTheSameEventsAreADivergence) {
  record(find_scenario("roce-access-error"));
  std::vector<Transport> transports = builtin_transports();
  std::ranges::find(transports, "roce", &Transport::name)->rule_sets[0].begins_with = "nothing";
  const ReplayResult result = replay(path, Registry(transports), ReplayMode::exact);
  EXPECT_THAT(result.verdict.failures(""),
              ElementsAre(HasSubstr("roce.access-error"), "replayed: no more"));
}

TEST_F(Store, AChangedModelDivergesVerifiesAndUpdates) {
  record(find_scenario("roce-go-back-n"));
  const Registry changed(changed_model());
  const std::size_t first_send = simulate("roce-go-back-n", 3)->find("name == roce.send") + 1;
  const ReplayResult result = replay(path, changed, ReplayMode::exact);
  const std::vector<std::string> details = result.verdict.failures("");
  EXPECT_THAT(details, Contains("first difference at event " + std::to_string(first_send)));
  EXPECT_THAT(details, Contains("bytes was 64, and is now 68"));
  EXPECT_THAT(details, Contains(HasSubstr("revision 1 to 2")));

  EXPECT_TRUE(verify(path, changed).verdict.passed());
  EXPECT_TRUE(replay(path, changed, ReplayMode::update).verdict.passed());
  EXPECT_TRUE(replay(path, changed, ReplayMode::exact).verdict.passed());
  EXPECT_FALSE(replay(path, registry(), ReplayMode::exact).verdict.passed());
}

// The checksum stops accidents. This is for a capture made to pass it.
TEST(Batches, CraftedOnesAreRefusedOrCheckedSafely) {
  BatchBuilder builder;
  const auto trace = simulate("mlx5-lost-packet");
  for (const KeptEvent& event : trace->events) builder.add(event.view());
  const Bytes original = builder.encode();
  std::mt19937_64 random(seeds[0]);
  int refused_count = 0;
  int checked_count = 0;
  for (int round = 0; round < 400; ++round) {
    Bytes message = original;
    Bytes payload = builder.payload();
    for (int flips = 0; flips < 3; ++flips) {
      message[random() % message.size()] ^= static_cast<std::uint8_t>(1U << random() % 8);
      payload[random() % payload.size()] ^= static_cast<std::uint8_t>(random());
    }
    try {
      const Batch batch(message, payload);
      TraceObserver nobody;
      Checker checker(registry().rule_sets(), nobody);
      for (const Event& event : batch.events()) checker.accept(event);
      checker.finish();
      ++checked_count;
    } catch (const DamagedData&) {
      ++refused_count;
    }
  }
  EXPECT_GT(refused_count, 40);
  EXPECT_GT(checked_count, 40);
}

}  // namespace
}  // namespace fabscope::test
