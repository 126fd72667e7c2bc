#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

TEST(Stall, AShorterOneDoesNotEndALongerOne) {
  const TracePtr trace = simulate(
      "node a\nnode b\nthread boss on a\n  stall b 5ms\n  stall b 1us\n"
      "thread other on b\n  sleep 10us\n  buf = alloc 1\n  free buf\n");
  EXPECT_GE(trace->events[trace->find("action == allocated")].plain.time,
            std::chrono::milliseconds(5));
}

}  // namespace
}  // namespace fabscope::test
