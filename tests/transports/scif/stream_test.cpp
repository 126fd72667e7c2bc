// Blocking calls that share a stream: its two ends, and several threads at one end.

#include "fuzz/targets/target_list.h"
#include "tests/support/fuzzing.h"
#include "tests/transports/scif/support.h"

namespace fabscope::test {
namespace {

constexpr std::uint64_t stream_seed_count = 20;

std::vector<std::string> streams_that_fill_the_ring() {
  return {
      connected("join writer",
                "thread writer on card\n  wait idle\n  repeat 20\n    scif.send A 4096 -> 4096\n"
                "thread reader on host\n  repeat 20\n    scif.recv B 4096 -> 4096"),
      connected("scif.send A 16 -> 16; scif.send A 8192 -> 8192",
                "thread reader on host\n  scif.recv B 16 -> 16\n  scif.recv B 8192 -> 8192")};
}

TEST(Stream, BlockingCallsAtBothEndsFinish) {
  for (const std::string& scenario : streams_that_fill_the_ring())
    for (std::uint64_t seed = 1; seed <= stream_seed_count; ++seed)
      EXPECT_TRUE(simulate(scenario, seed)->verdict.passed()) << seed << '\n' << scenario;
}

TEST(Stream, UpstreamsWaitsDeadlockOnThem) {
  for (const std::string& scenario : streams_that_fill_the_ring()) {
    std::vector<std::string> rules;
    for (std::uint64_t seed = 1; seed <= stream_seed_count; ++seed)
      std::ranges::move(
          simulate(scenario, seed, {.defects = {"scif.partial-ring-deadlock"}})->rules(),
          std::back_inserter(rules));
    EXPECT_THAT(rules, ::testing::IsSupersetOf({"scif.lost-wakeup", "stall.blocked"})) << scenario;
  }
}

TEST(Stream, RandomRunsReachThatDefect) {
  const auto target = make_target(registry(), "scif", {"scif.partial-ring-deadlock"});
  std::mt19937_64 random(seeds[0]);
  std::optional<Failure> failure;
  for (int round = 0; round < 20'000 && !failure; ++round)
    failure = failure_of(*target, input_for(*target, random));
  EXPECT_EQ(failure.value_or(Failure()).cause, "scif.lost-wakeup");
}

/// How often the thread changes from one piece of the stream to the next.
std::size_t changes_of_thread(const Trace& trace, std::string_view pieces) {
  std::vector<ObjectId> threads;
  for (const std::size_t position : trace.where(pieces))
    threads.push_back(trace.events[position].plain.thread);
  threads.erase(std::ranges::unique(threads).begin(), threads.end());
  return threads.size() - 1;
}

// MPSS holds a mutex for the whole of a send, and another for the whole of a recv.
TEST(Stream, TheCallsOfTwoThreadsDoNotMix) {
  const std::string scenario = connected(
      "scif.send A 20000 -> 20000",
      "thread second on card\n  wait until name == scif.send\n  scif.send A 20000 -> 20000\n"
      "thread reader on host\n  scif.recv B 15000 -> 15000\n"
      "thread other on host\n  scif.recv B 25000 -> 25000");
  for (const std::uint64_t seed : seeds) {
    const TracePtr trace = simulate(scenario, seed);
    EXPECT_TRUE(trace->verdict.passed()) << seed;
    EXPECT_EQ(changes_of_thread(*trace, "name == data && action == sent"), 1U) << seed;
    EXPECT_EQ(changes_of_thread(*trace, "name == data && action == delivered"), 1U) << seed;
  }
}

TEST(Stream, ACallThatMayNotBlockTakesNothingFromOneInProgress) {
  expect_passes(connected(
      "scif.send A 10; wait idle; scif.recv B 10 flags=0 -> 0; scif.send A 90; join reader",
      "thread reader on host\n  scif.recv B 100 -> 100"));
}

TEST(Stream, ASignalEndsTheWaitForAnotherThreadsCall) {
  expect_passes(connected("signal app; scif.recv B 1 -> -EINTR; scif.send A 1; join reader",
                          "thread reader on host\n  scif.recv B 1 -> 1"));
}

}  // namespace
}  // namespace fabscope::test
