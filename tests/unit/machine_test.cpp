// The simulated machine and the engine, through scenarios.

#include <set>

#include "replay/run/builtin_scenarios.h"
#include "replay/store/digest.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

std::string digest_of(const Trace& trace) {
  EventDigest digest;
  for (const KeptEvent& event : trace.events) digest.add(event.view());
  return digest.text();
}

TEST(Machine, ASeedFixesTheRunAndOtherSeedsChangeIt) {
  std::set<std::string> digests;
  for (const std::uint64_t seed : seeds) {
    const std::string digest = digest_of(*simulate("mlx5-echo", seed));
    EXPECT_EQ(digest, digest_of(*simulate("mlx5-echo", seed)));
    digests.insert(digest);
  }
  EXPECT_EQ(digests.size(), seeds.size());
}

TEST(Machine, EveryBuiltinScenarioPassesUnderManySchedules) {
  TraceObserver nobody;
  for (const auto& [name, text] : builtin_scenarios()) {
    EXPECT_THAT(scenario_summary(text), Not(IsEmpty())) << name;
    for (std::uint64_t seed = 1; seed <= (name == "mlx5-stream" ? 2U : 40U); ++seed) {
      SeededChoices choices(seed);
      fabscope::Run run(parse_scenario(text, name, registry()), registry(), choices, nobody);
      run.run_to_end();
      EXPECT_TRUE(run.verdict().passed()) << name << ", seed " << seed;
    }
  }
}

TEST(Machine, TimeNeverGoesBackAndCausesComeFirst) {
  const auto trace = simulate("mlx5-lossy");
  for (std::size_t position = 1; position < trace->events.size(); ++position) {
    const Event& event = trace->events[position].plain;
    EXPECT_EQ(raw(event.seq), position + 1);
    EXPECT_GE(event.time, trace->events[position - 1].plain.time);
    EXPECT_LT(event.cause, event.seq);
  }
}

TEST(Machine, TheCausesOfACompletionLeadBackToItsSend) {
  const auto trace = simulate("mlx5-create");
  const Seq send = trace->events[trace->find("name == mlx5.send")].plain.seq;
  Seq cause = trace->events[trace->find("action == entered")].plain.seq;
  while (cause > send) cause = trace->events[raw(cause) - 1].plain.cause;
  EXPECT_EQ(cause, send);
}

TEST(Machine, TimeEndsBeforeItCanOverflow) {
  const auto trace = simulate(on_card("repeat 200000; >sleep 86400s"));
  EXPECT_THAT(trace->rules(), ElementsAre("stall.livelock"));
  EXPECT_LT(trace->events.back().plain.time, max_time);
}

TEST(Machine, AWatchdogFiresButDoesNotKeepItBusy) {
  TraceObserver nobody;
  Checker checker({}, nobody);
  SeededChoices choices(1);
  Machine machine({&checker, &choices, &checker.state()});
  const Power power;
  int bark_count = 0;
  Timer watchdog(machine.scheduler, "watchdog", {&power}, [&] {
    ++bark_count;
    watchdog.wake_at(machine.tracer.now + std::chrono::seconds(1), Urgency::background);
  });
  Timer work(machine.scheduler, "work", {&power}, [] {});
  watchdog.wake_at(std::chrono::seconds(1), Urgency::background);
  work.wake_at(std::chrono::milliseconds(3500));
  while (!machine.scheduler.idle()) machine.scheduler.step();
  EXPECT_EQ(bark_count, 3);
  EXPECT_TRUE(watchdog.pending());
}

TEST(Machine, EachFilterOfAScenarioCountsWhatItWouldAlone) {
  const std::string body = on_card("one = alloc 64; two = alloc 64; write one; free one; free two");
  const auto plain = simulate(body);
  const std::string path = plain->state_after(plain->events.size() - 1)
                               .path(plain->events[plain->find("action == freed")].plain.object);
  for (const std::string& filter : std::vector<std::string>{
           "object == one", "object == \"" + path + '"',
           "action == freed && (object == two && seq > 1)", "name == one",
           "object == one || object == two", "action == freed && !(object == one)",
           "action == freed && object != one"}) {
    const std::size_t count = plain->count(filter);
    EXPECT_NE(count, 0) << filter;
    const auto trace = simulate(fmt::format("{}expect reached {} times={}\n", body, filter, count));
    EXPECT_TRUE(trace->verdict.passed()) << filter;
  }
}

TEST(Machine, StepsOfOneLabelAreToldApartByTheirOrdinals) {
  struct LastStep final : ChoiceSource {
    std::size_t pick_step(std::span<const std::string_view> labels) override {
      for (std::size_t index = 0; index < labels.size(); ++index)
        ordinals.push_back(scheduler->ordinal_of(index));
      return labels.size() - 1;
    }
    std::optional<std::uint32_t> fire(const FaultChance& /*chance*/) override { return {}; }

    const Scheduler* scheduler = nullptr;
    std::vector<std::size_t> ordinals;
  } choices;
  TraceObserver nobody;
  Checker checker({}, nobody);
  Machine machine({&checker, &choices, &checker.state()});
  choices.scheduler = &machine.scheduler;
  const Power power;
  std::deque<Timer> timers;
  for (const char* label : {"a", "b", "a", "a", "a"})
    timers.emplace_back(machine.scheduler, label, Placement{&power}, [] {}).wake();
  timers[3].cancel();
  timers[4].wake_at(Time(1));
  machine.scheduler.step();
  EXPECT_THAT(choices.ordinals, ElementsAre(0, 0, 1, 2));
}

TEST(Callbacks, ADeadlockInsideOneIsReportedAsItsCycle) {
  for (const std::uint64_t seed : seeds) {
    const auto trace = simulate("mlx5-callback-deadlock", seed);
    ASSERT_THAT(trace->rules(), ElementsAre("lock.deadlock"));
    EXPECT_THAT(trace->findings[0].message,
                HasSubstr("app waits for lock cq.handler, held by card.irq"));
    EXPECT_THAT(trace->findings[0].message,
                HasSubstr("card.irq (in complete) waits for lock table, held by app"));
  }
}

TEST(Callbacks, OneThatDestroysItsConnectionDeadlocksWithItself) {
  const auto trace = simulate(on_card("conn = mlx5.create card peer=source on_receive=fatal",
                                      "callback fatal\n  mlx5.destroy this"));
  ASSERT_THAT(trace->rules(), ElementsAre("lock.deadlock"));
  EXPECT_EQ(trace->findings[0].blame, "app");
}

TEST(Callbacks, OneMayBlockAndDestroyWaitsForIt) {
  const auto trace = simulate(
      on_card("conn = mlx5.create card peer=source on_receive=slow; wait until action == entered; "
              "mlx5.destroy conn",
              "callback slow\n  sleep 1ms\n  mlx5.send this -> -ENOTCONN\nexpect no findings"));
  EXPECT_LT(trace->find("action == left"), trace->find("cmd.opcode == fpga_destroy_qp"));
  EXPECT_TRUE(trace->verdict.passed());
}

TEST(Locks, OppositeOrdersDeadlockOnlyInSomeSchedules) {
  const std::string scenario =
      "node n\nlock a\nlock b\nthread one on n\n  lock a\n  lock b\n  unlock b\n  unlock a\n"
      "thread two on n\n  lock b\n  lock a\n  unlock a\n  unlock b\n";
  std::set<std::vector<std::string>> outcomes;
  for (std::uint64_t seed = 1; seed <= 30; ++seed)
    outcomes.insert(simulate(scenario, seed)->rules());
  EXPECT_THAT(outcomes, ElementsAre(IsEmpty(), ElementsAre("lock.deadlock")));
}

TEST(Processes, ExitStopsTheThreadsAndReleasesTheirHandles) {
  const auto trace = simulate(
      "node host\nfpga card on host\nprocess job on host\n"
      "thread main in job\n  conn = mlx5.create card\n  buf = alloc 64\n  exit\n  sleep 1s\n"
      "thread helper in job\n  repeat 100000\n    sleep 1us\n");
  EXPECT_THAT(trace->findings, IsEmpty());
  EXPECT_EQ(trace->count("action == closing && name == mlx5.destroy"), 1);
  EXPECT_EQ(trace->count("action == freed && object == buf"), 1);
  EXPECT_LT(trace->events.back().plain.time, std::chrono::milliseconds(1));
}

TEST(Processes, AStoppedThreadReleasesOnlyTheLocksThatItWouldHave) {
  const auto with_last_line = [](const std::string& line) {
    return simulate(
        "node n\nlock a\nlock unused\nprocess job on n\nthread main in job\n  sleep 1us\n  exit\n"
        "thread helper in job\n  repeat 2\n    lock a\n    sleep 1ms\n    " +
        line + "\n    lock unused\n    unlock unused\n");
  };
  const auto tidy = with_last_line("unlock a");
  EXPECT_THAT(tidy->findings, IsEmpty());
  EXPECT_EQ(tidy->count("action == unlocked"), 1);
  EXPECT_THAT(with_last_line("sleep 1us")->rules(), ElementsAre("lock.held-at-exit"));
}

std::vector<std::uint64_t> arrivals(std::string_view fault) {
  return simulate(
             on_cable("conn = roce.connect wire near_psn=1 mtu=256; roce.receive conn; roce.send "
                      "conn bytes=600; wait idle; roce.close conn",
                      fmt::format("fault {} where bth.opcode == send_middle once", fault)))
      ->values(
          "action == delivered && actor == wire.far && invariant.crc.status == good && time_ns < "
          "1ms",
          "bth.psn");
}

TEST(Faults, ChangeWhatArrives) {
  EXPECT_THAT(arrivals("drop"), ElementsAre(1, 3, 2, 3));
  EXPECT_THAT(arrivals("corrupt"), ElementsAre(1, 3, 2, 3));
  EXPECT_THAT(arrivals("duplicate"), ElementsAre(1, 2, 2, 3));
  EXPECT_THAT(arrivals("delay by=100us"), ElementsAre(1, 2, 3));
  EXPECT_THAT(arrivals("reorder by=100us"), ElementsAre(1, 3, 2, 3, 2));
}

TEST(Faults, AreAimedByCountAndEndWithHealing) {
  const auto results = [](std::string_view fault, std::string_view between = "") {
    std::string pattern;
    const auto trace = simulate(
        on_card(fmt::format("repeat 3; >alloc 1; {}; repeat 3; >alloc 1", between), fault));
    for (const std::size_t position : trace->where("kind == fault || action == allocated"))
      pattern += trace->events[position].plain.kind() == Kind::fault ? 'x' : '.';
    return pattern;
  };
  EXPECT_EQ(results("fault fail_alloc nth=3"), "..x...");
  EXPECT_EQ(results("fault fail_alloc nth=2 times=3"), ".xxx..");
  EXPECT_EQ(results("fault fail_alloc rate=0%"), "......");
  EXPECT_EQ(results("fault fail_alloc", "heal"), "xxx...");
}

TEST(Faults, FireAtAboutTheirRate) {
  const auto trace =
      simulate(on_card("repeat 2000; >buf = alloc 1; >free buf", "fault fail_alloc rate=25%"));
  // Five standard deviations of the binomial distribution.
  EXPECT_NEAR(static_cast<double>(trace->count("kind == fault")), 500, 97);
}

TEST(Faults, LongTimeoutsAreNoStall) {
  const auto trace =
      simulate(on_cable("conn = roce.connect wire timeout=24; roce.receive conn; roce.send conn; "
                        "wait idle; roce.close conn",
                        "fault drop times=4"));
  EXPECT_THAT(trace->rules(), ElementsAre("roce.timeout"));
}

TEST(Nodes, AStalledOneRunsLaterAndADeadOneNever) {
  const std::string scenario =
      "node a\nnode b\nthread boss on a\n  {}\nthread other on b\n  sleep 10us\n  buf = alloc 1\n  "
      "free buf\n";
  const auto stalled = simulate(fmt::format(fmt::runtime(scenario), "stall b 5ms"));
  EXPECT_GE(stalled->events[stalled->find("action == allocated")].plain.time,
            std::chrono::milliseconds(5));
  const auto dead = simulate(fmt::format(fmt::runtime(scenario), "kill b"));
  EXPECT_EQ(dead->count("action == allocated"), 0);
  EXPECT_THAT(dead->findings, IsEmpty());
}

TEST(Memory, PagesAreLazyAndKeepTheirBytes) {
  Block block({}, std::size_t{1} << 30U);
  const Bytes written = pattern_bytes(10'000, 7);
  block.store(4000, written);
  Bytes read(20'000, 0xff);
  block.load(0, read);
  Bytes expected(20'000);
  std::ranges::copy(written, expected.begin() + 4000);
  EXPECT_EQ(read, expected);
}

TEST(State, ForgetsTheDeadBeyondItsHistory) {
  const auto trace = simulate(
      on_card("first = alloc 1; free first; repeat 3000; >buf = alloc 1; >free buf; read first"));
  EXPECT_LT(trace->state_after(trace->events.size() - 1).objects().size(),
            State::dead_history + 50);
  EXPECT_THAT(trace->rules(), ElementsAre("memory.use-after-free"));
}

TEST(State, TheCallerAnswersForABufferThatIsForgotten) {
  const auto trace = simulate(R"(node a
node b
axon bridge on a to b
thread app on a
  near = btl.init bridge near
  first = alloc 1
  fragment = btl.prepare_dst near buffer=first
  free first
  repeat 3000
    buf = alloc 1
    free buf
  btl.compare fragment fragment
excuse app
)");
  EXPECT_THAT(trace->rules(), Contains("memory.use-after-free"));
  EXPECT_THAT(trace->verdict.unexpected, IsEmpty());
}

TEST(Verdicts, FollowExpectationsAndExcuses) {
  const auto passes = [](std::string_view rest) {
    return simulate(on_card("buf = alloc 1 -> 0; free buf; free buf", rest))->verdict.passed();
  };
  EXPECT_FALSE(passes(""));
  EXPECT_TRUE(passes("expect finding memory.double-free"));
  EXPECT_FALSE(passes("expect finding memory.double-free times=2"));
  EXPECT_FALSE(passes("excuse card.driver"));
  EXPECT_TRUE(passes("excuse app"));
  EXPECT_FALSE(passes("excuse app\nexpect no findings"));
  EXPECT_TRUE(
      passes("excuse app\nexpect no finding object.leak\nexpect reached action == freed "
             "times=2\nexpect never kind == ring"));
  EXPECT_FALSE(passes("excuse app\nexpect reached kind == ring"));
  EXPECT_FALSE(passes("excuse app\nfault fail_alloc"));
}

}  // namespace
}  // namespace fabscope::test
