// Handles that cross between transports, processes or devices, and their release at exit.

#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

void expect_no_findings(const std::string& scenario) {
  for (const std::uint64_t seed : seeds) {
    const TracePtr trace = simulate(scenario, seed);
    EXPECT_TRUE(trace->verdict.passed()) << seed;
    EXPECT_THAT(trace->rules(), IsEmpty()) << seed;
  }
}

std::string gpu_process(std::string_view lines) {
  return R"(node host
node other
gpu card on host
p2p_client peer on card
cable wire on host to other
process first on host
process second on host
thread app in first
  context = nvp2p.open card
  memory = nvp2p.alloc context 256KiB
  region = nvp2p.pin peer memory bytes=4096
)" + std::string(lines);
}

std::string usnic_process(std::string_view lines) {
  return R"(node a
node b
switch lan
switch other_lan
vic near on a to lan
vic far on b to lan
vic first_stranger on b to other_lan
vic stranger on b to other_lan
process program on a
thread app in program
  av = usnic.av_open near
  ep = usnic.open av port=5000
)" + std::string(lines);
}

TEST(ProcessExit, DoesNotRevokeWhatItHasStillLent) {
  expect_no_findings(gpu_process(R"(  pages = nvp2p.lend region
  roce.register wire at=near buffer=pages
  nvp2p.pin peer memory bytes=4096
)"));
}

TEST(ProcessExit, ClosesAnEndpointBeforeItsMemory) {
  expect_no_findings(usnic_process(
      "  room = alloc 1200\n  usnic.mr_reg near room\n  usnic.recv ep buffer=room -> 0\n"));
}

TEST(ProcessExit, LeavesFragmentsThatFinalizeHasReleased) {
  expect_no_findings(R"(node a
node b
axon bridge on a to b
process program on a
thread app in program
  ep = btl.init bridge near
  btl.alloc ep
  btl.finalize ep
)");
}

TEST(Crossing, ARefusedReleaseLeavesTheHandleToItsOwner) {
  expect_no_findings(gpu_process(R"(  join intruder
  nvp2p.unpin region -> 0
thread intruder in second
  nvp2p.unpin region -> -EACCES
)"));
}

TEST(Crossing, AVicOnAnotherSwitchIsNotFound) {
  EXPECT_GE(
      simulate(usnic_process("  usnic.av_insert av stranger 5001\n"))->events.back().plain.time,
      std::chrono::seconds(10));
}

TEST(Crossing, AKilledBtlSideSendsNothing) {
  const TracePtr trace = simulate(R"(node a
node b
axon bridge on a to b
thread app on a
  left = btl.init bridge near
  right = btl.init bridge far
  kill b
  btl.message right
)");
  EXPECT_THAT(trace->verdict.unexpected, IsEmpty());
  EXPECT_EQ(trace->count("name == btl.message && result == 0"), 0);
}

TEST(Crossing, TracingASendMakesNoDmaOfItsOwn) {
  const TracePtr trace = simulate("whole-machine", 1, {.settings = {{"waits", "no"}}});
  for (const Finding& finding : trace->findings)
    EXPECT_THAT(finding.message, Not(::testing::StartsWith("to_lan reads")));
}

}  // namespace
}  // namespace fabscope::test
