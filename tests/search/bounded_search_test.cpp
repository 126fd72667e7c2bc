// `run --explore N --preemptions K`.

#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

class Preemptions : public Shell {
 protected:
  [[nodiscard]] Ran search(std::string_view options) const {
    return sh(fmt::format("fabscope run it.fab --json {}", options));
  }
};

/// Each thread has three steps: its start, and one for each statement.
constexpr std::string_view two_threads = R"(node host
thread a on host
  x = alloc 8
  free x
thread b on host
  y = alloc 8
  free y
)";

// Of the 20 ways to interleave three steps with three, 2, 4, 8, 4 and 2 have 2 to 6 turns.
TEST_F(Preemptions, RunsEachInterleavingOnce) {
  write("it.fab", two_threads);
  for (int bound = 0; const int count : {2, 6, 14, 18, 20, 20}) {
    const Ran ran = search(fmt::format("--explore 1000 --preemptions {}", bound++));
    ASSERT_THAT(ran, Exits(0));
    EXPECT_EQ(ran.json().at(0)["runs"], count);
    EXPECT_EQ(ran.json().at(0)["finished"], true);
  }
}

TEST_F(Preemptions, AnUnfinishedSearchIsNoPass) {
  write("it.fab", two_threads);
  EXPECT_THAT(search("--explore 14 --preemptions 2"), Exits(0));
  const Ran ran = search("--explore 13 --preemptions 2");
  ASSERT_THAT(ran, Exits(2));
  EXPECT_EQ(ran.json().at(0)["finished"], false);
  EXPECT_THAT(ran.out, HasSubstr("among them every one with at most 1 preemption"));
}

TEST_F(Preemptions, FindsAFailureWithTheFewestAndRecordsIt) {
  write("it.fab", R"(node host
lock one
lock two
thread a on host
  lock one
  lock two
  unlock two
  unlock one
thread b on host
  lock two
  lock one
  unlock one
  unlock two
)");
  EXPECT_THAT(search("--explore 1000 --preemptions 0"), Exits(0));
  const Ran ran = search("--explore 1000 --preemptions 3 -o it.fabcap");
  ASSERT_THAT(ran, Exits(1));
  EXPECT_EQ(ran.json().at(0)["preemptions"], 1);
  EXPECT_THAT(sh("fabscope check it.fabcap").out, HasSubstr("lock.deadlock"));
  EXPECT_THAT(sh("fabscope replay it.fabcap"), Exits(0));
}

TEST_F(Preemptions, AFaultThatStrikesByChanceCountsAsOne) {
  write("it.fab", on_cable("conn = roce.connect wire; roce.receive conn; roce.send conn; wait idle",
                           "fault drop rate=1%\nexpect never action == dropped"));
  EXPECT_THAT(search("--explore 1000 --preemptions 0"), Not(Exits(1)));
  EXPECT_THAT(search("--explore 1000 --preemptions 1"), Exits(1));
}

TEST_F(Preemptions, NeedsALimitAndNoStrategy) {
  write("it.fab", two_threads);
  EXPECT_THAT(search("--preemptions 1").err, HasSubstr("needs --explore"));
  EXPECT_THAT(search("--explore 9 --preemptions 1 --schedule pct"), Exits(2));
}

}  // namespace
}  // namespace fabscope::test
