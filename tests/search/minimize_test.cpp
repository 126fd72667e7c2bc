#include <sched.h>
#include <unistd.h>

#include "core/transports/builtin.h"
#include "fuzz/targets/hang_watch.h"
#include "fuzz/targets/target_list.h"
#include "fuzz/triage/triage.h"
#include "tests/support/fuzzing.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Minimize = Shell;

/// A receive with much around it that has nothing to do with `mlx5.unmap-size`.
constexpr std::string_view cluttered = R"(param count = 5
node host
node spare
fpga card on host
lock guard
callback answer times=2
  mlx5.send this bytes=32
thread idle on spare
  repeat count
    sleep 3us
thread app on host
  other = mlx5.create card peer=sink
  conn = mlx5.create card tx_size=4 on_receive=answer
  lock guard
  repeat count
    mlx5.send other bytes=700
    mlx5.send conn bytes=1234
  unlock guard
  wait idle
  mlx5.destroy conn
  mlx5.destroy other
fault delay rate=10%
)";

TEST_F(Minimize, KeepsOnlyWhatTheFailureNeeds) {
  write("big.fab", cluttered);
  EXPECT_THAT(sh("fabscope run big.fab --set count=3 --defect mlx5.unmap-size -o big.fabcap"),
              Exits(1));
  const Ran ran = sh("fabscope minimize big.fabcap -o small.fabcap --scenario small.fab --json");
  ASSERT_THAT(ran, Exits(0));
  const nlohmann::json result = ran.json().at(0);
  EXPECT_EQ(result["cause"], "mapping.unmap-mismatch");
  EXPECT_EQ(result["operations_before"], 11);
  // A connection, a message for the echo, and the release that keeps it from being a leak.
  EXPECT_LE(result["operations"], 4);
  for (const char* word : {"spare", "guard", "fault ", "callback", "repeat", "other"})
    EXPECT_THAT(read("small.fab"), Not(HasSubstr(word)));
  EXPECT_THAT(sh("fabscope replay small.fabcap && fabscope replay --verify small.fabcap"),
              Exits(0));
  const Ran again = sh("$(sed -n 's/^# To see it: //p' small.fab | sed s/THIS_FILE/small.fab/)");
  EXPECT_THAT(again, Exits(1));
  EXPECT_THAT(again.out, HasSubstr("mapping.unmap-mismatch"));
}

TEST_F(Minimize, ShrinksCountsAndSizesToTheLeastThatFail) {
  // A receive buffer has 2,048 bytes.
  write("big.fab",
        on_card("conn = mlx5.create card peer=sink; repeat 50; >mlx5.peer_send conn bytes=6001; "
                "wait idle; mlx5.destroy conn"));
  EXPECT_THAT(sh("fabscope run big.fab -o big.fabcap"), Exits(1));
  const Ran ran = sh("fabscope minimize big.fabcap -o small.fabcap");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("peer_send conn bytes=2[0-3][0-9][0-9]\n"));
  EXPECT_THAT(ran.out, Not(HasSubstr("repeat")));
}

TEST_F(Minimize, ShortensARepeatTogetherWithALateFault) {
  write("late.fab", on_card("conn = mlx5.create card peer=sink; repeat 1000; >mlx5.send conn; "
                            ">sleep 2us; wait idle; mlx5.destroy conn") +
                        "fault drop nth=1000 times=1000000\n");
  EXPECT_THAT(sh("fabscope run late.fab -o late.fabcap"), Exits(1));
  const Ran ran = sh("fabscope minimize late.fabcap -o small.fabcap");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, HasSubstr("fault drop"));
  EXPECT_THAT(ran.out, Not(::testing::ContainsRegex("(repeat |nth=)[0-9][0-9]")));
}

TEST_F(Minimize, KeepsARace) {
  EXPECT_THAT(sh("fabscope run gpudirect-revoke --set waits=no --explore 1000 -o race.fabcap"),
              Exits(1));
  const std::string rule = sh("fabscope check race.fabcap --json").json().at(0)["rule"];
  const Ran ran = sh("fabscope minimize race.fabcap -o small.fabcap --json");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_LT(ran.json()[0]["operations"], ran.json()[0]["operations_before"]);
  EXPECT_THAT(sh("fabscope replay --verify small.fabcap").out, HasSubstr(rule));
}

TEST_F(Minimize, KeepsAWrongResultOrANamedRule) {
  write("wrong.fab",
        on_card("c = mlx5.create card; mlx5.send c; mlx5.destroy c -> -EIO; sleep 1us"));
  EXPECT_THAT(sh("fabscope run wrong.fab -o wrong.fabcap"), Exits(1));
  const Ran wrong = sh("fabscope minimize wrong.fabcap -o 1.fabcap");
  EXPECT_THAT(wrong.out, HasSubstr("card\n  mlx5.destroy c -> -EIO\n\n"));
  EXPECT_THAT(wrong.out, HasSubstr("# expectation: line 8: "));

  must("fabscope run mlx5-lost-packet -o lost.fabcap");
  must("fabscope minimize lost.fabcap -o 2.fabcap --rule roce.go-back-n");
  EXPECT_THAT(sh("fabscope check 2.fabcap").out, HasSubstr("roce.go-back-n"));
}

TEST_F(Minimize, DoesNotTradeADeadlockOrAStallForASimplerOne) {
  write("locks.fab",
        "node host\nlock a\nlock b\n"
        "thread one on host\n  lock a\n  sleep 9us\n  lock b\n  unlock b\n  unlock a\n"
        "thread two on host\n  lock b\n  sleep 9us\n  lock a\n  unlock a\n  unlock b\n");
  EXPECT_THAT(sh("fabscope run locks.fab -o 1.fabcap; fabscope minimize 1.fabcap -o 2.fabcap").out,
              ::testing::AllOf(HasSubstr("thread one"), HasSubstr("thread two")));

  const std::string waiting =
      "c = mlx5.create card; mlx5.send c; wait until name == recv_cb && action == entered; "
      "mlx5.destroy c";
  write("stall.fab", on_card(waiting, "fault fail_map where name == send"));
  const Ran stall =
      sh("fabscope run stall.fab -o 3.fabcap >&2; fabscope minimize 3.fabcap -o 4.fabcap");
  EXPECT_THAT(stall.out, ::testing::AllOf(HasSubstr("mlx5.send"), HasSubstr("fault fail_map")));

  write("lack.fab", on_card("c = mlx5.create card; mlx5.destroy c", "expect finding roce.loss"));
  EXPECT_THAT(sh("fabscope run lack.fab -o 5.fabcap; fabscope minimize 5.fabcap -o 6.fabcap").out,
              HasSubstr("mlx5.create"));
}

TEST_F(Minimize, RefusesWhatItCannotShrinkAndLeavesNothing) {
  must("fabscope run mlx5-lost-packet -o lost.fabcap && echo mine >taken");
  must("head -c 3072 lost.fabcap >cut.fabcap");
  for (const auto& [arguments, error] : std::map<std::string, std::string>{
           {"lost.fabcap -o new", "has no failure to keep"},
           {"lost.fabcap -o new --rule lock.deadlock", "no finding of lock.deadlock"},
           {"lost.fabcap -o new --rule lock.dedlock", "lock.deadlock"},
           {"missing -o new", "missing"},
           {"cut.fabcap -o new", "cut short"},
           {"lost.fabcap -o taken", "--force"},
           {"lost.fabcap -o lost.fabcap --force", "lost.fabcap"}}) {
    const Ran ran = sh("fabscope minimize " + arguments);
    EXPECT_THAT(ran, Exits(2)) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(error)) << arguments;
    EXPECT_FALSE(std::filesystem::exists(path("new"))) << arguments;
  }
  EXPECT_EQ(read("taken"), "mine\n");
}

TEST(Triage, ARunThatCrashesIsMinimisedAndRecordedUpToTheCrash) {
  std::vector<Transport> transports = builtin_transports();
  std::ranges::find(std::ranges::find(transports, "roce", &Transport::name)->operations,
                    "roce.close", &Operation::name)
      ->run_at_once = [](Call&) -> std::int64_t { std::_Exit(1); };
  const Registry crashing(std::move(transports));
  const TemporaryFolder folder;
  const KeptFailure kept = keep_failure(crashing, *make_target(crashing, "roce-rnr"),
                                        {"crash", "crash", "it died"}, {}, "", folder.path());
  EXPECT_EQ(kept.operation_count, 2) << read_text(kept.scenario);
  CaptureReader capture(kept.capture);
  EXPECT_EQ(capture.condition(), CaptureReader::Condition::incomplete);
  EXPECT_EQ(capture.batch_at(Seq{capture.event_count()})->events().back().name, "roce.close");
}

TEST(Triage, AHangIsEndedAndRecordedUpToTheCallThatHangs) {
  std::vector<Transport> transports = builtin_transports();
  std::ranges::find(std::ranges::find(transports, "roce", &Transport::name)->operations,
                    "roce.close", &Operation::name)
      ->run_at_once = [](Call&) -> std::int64_t {
    for (;;) sched_yield();
  };
  const Registry hanging(std::move(transports));
  const TemporaryFolder folder;
  const KeptFailure kept =
      keep_failure(hanging, *make_target(hanging, "roce-rnr"),
                   {"crash", std::string(hang_signature), "it hangs"}, {}, "", folder.path());
  CaptureReader capture(kept.capture);
  EXPECT_EQ(capture.batch_at(Seq{capture.event_count()})->events().back().name, "roce.close");
}

TEST(Triage, OnlyProcessorTimeMakesAHang) {
  const auto watched = [](const auto& work) {
    return crash_of([&] {
             watch_for_hangs();
             expect_progress_within(std::chrono::seconds(0));
             work();
           })
        .value_or(Failure())
        .signature;
  };
  EXPECT_EQ(watched([] {
              for (;;) sched_yield();
            }),
            hang_signature);
  EXPECT_EQ(watched([] { usleep(600'000); }), "");
}

TEST(Triage, ACrashIsKnownByItsKindAndOurInnermostFunction) {
  const auto report = [](const std::string& address, const std::string& function) {
    return "==7==ERROR: AddressSanitizer: heap-use-after-free on address " + address +
           "\n    #0 0x55 in __asan_memcpy (worker+0x1)\n    #1 0x56 in fabscope::" + function +
           "(int) core/a.cpp:1:2\n    #2 0x57 in fabscope::Run::step() core/b.cpp:3:4\n"
           "SUMMARY: AddressSanitizer: heap-use-after-free (worker+0x1) in __asan_memcpy\n";
  };
  EXPECT_EQ(crash_in(report("0x10", "Bus::read")).signature,
            "crash heap-use-after-free in Bus::read");
  EXPECT_EQ(crash_in(report("0x20", "btl::(anonymous namespace)::send")).signature,
            "crash heap-use-after-free in btl::(anonymous namespace)::send");
  EXPECT_EQ(crash_in("    #0 0x1 in fabscope::f()\nSUMMARY: libFuzzer: timeout\n").signature,
            "crash timeout");
  EXPECT_EQ(crash_in("").message, "the process died");
}

TEST(Triage, OneDefectHasOneSignatureWhicheverSideShowsIt) {
  const auto target = make_target(registry(), "btl", {"btl.shared-status"});
  std::set<std::string> signatures;
  std::size_t count = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed)
    if (const auto failure = failure_of(*target, target->generate(seed))) {
      signatures.insert(failure->signature);
      ++count;
    }
  EXPECT_GT(count, 4);
  EXPECT_THAT(signatures, ElementsAre("btl.put-early by btl"));
}

}  // namespace
}  // namespace fabscope::test
