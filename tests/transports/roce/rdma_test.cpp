// WRITE, READ and atomics: where the bytes go, what is refused, and what faults do to them.

#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

constexpr std::string_view from_near = "object == wire.near/port && action == sent";
constexpr std::string_view from_far = "object == wire.far/port && action == sent";
constexpr std::string_view completions = "name == complete && action == entered";

/// The lines run on `conn` and the far region `memory`, and then everything is released.
std::string with_region(std::string_view lines, std::string_view rest = "",
                        std::string_view connection = "") {
  return on_cable(fmt::format("conn = roce.connect wire {}; memory = roce.register wire; {}; "
                              "wait idle; roce.deregister memory; roce.close conn",
                              connection, lines),
                  rest);
}

std::vector<std::uint64_t> statuses(const Trace& trace) {
  return trace.values(completions, "status");
}

Bytes payloads(const Trace& trace, std::string_view filter) {
  Bytes all;
  for (const std::size_t position : trace.where(filter)) {
    const ByteView payload =
        roce::dissect(roce::Framing::ethernet, trace.events[position].bytes).payload;
    all.insert(all.end(), payload.begin(), payload.end());
  }
  return all;
}

TEST(Rdma, AWriteIsSegmentedAndAReadGetsItsBytesBack) {
  const auto trace = simulate(with_region(
      "roce.write conn memory offset=7 bytes=2050; roce.read conn memory offset=7 bytes=2050"));
  EXPECT_THAT(trace->values(from_near, "bth.opcode"), ElementsAre(0x06, 0x07, 0x08, 0x0c));
  EXPECT_THAT(trace->values(from_near, "reth.dmalen"), ElementsAre(2050, 2050));
  EXPECT_THAT(trace->values(from_far, "bth.opcode"), ElementsAre(0x11, 0x0d, 0x0e, 0x0f));
  EXPECT_THAT(trace->values(from_far, "bth.psn"), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(trace->values(from_far, "aeth.msn"), ElementsAre(1, 2, 2));
  EXPECT_THAT(trace->values("action == landed && object == memory", "offset"),
              ElementsAre(7, 1031, 2055));
  EXPECT_EQ(payloads(*trace, from_far), payloads(*trace, from_near));
  EXPECT_THAT(trace->findings, IsEmpty());
}

// The bytes go from the far region to a near one and back, so both copies must be whole.
TEST(Rdma, AReadFillsItsLocalRegionWhateverTheNetworkDoes) {
  const std::string scenario = with_region(
      "copy = roce.register wire at=near; roce.read conn memory bytes=5000 local=copy "
      "local_offset=9; "
      "wait idle; heal; roce.write conn memory bytes=5000 local=copy local_offset=9; wait idle; "
      "roce.deregister copy",
      "fault drop rate=15%\nfault duplicate rate=15%\nfault reorder rate=15%\nfault corrupt "
      "rate=5%",
      "mtu=256");
  const Bytes original =
      payloads(*simulate(with_region("roce.read conn memory bytes=5000")), from_far);
  ASSERT_EQ(original.size(), 5000);
  for (const std::uint64_t seed : seeds) {
    const auto trace = simulate(scenario, seed);
    EXPECT_TRUE(trace->verdict.passed()) << seed;
    EXPECT_EQ(payloads(*trace, from_near), original) << seed;
  }
}

TEST(Rdma, TheRegionsSideDecidesWhoRequests) {
  const auto trace = simulate(
      with_region("own = roce.register wire at=near; roce.read conn own -> 0; "
                  "roce.read conn own local=own -> -EINVAL; wait idle; roce.deregister own"));
  EXPECT_THAT(trace->values(from_far, "bth.opcode"), ElementsAre(0x0c));
  EXPECT_TRUE(trace->verdict.passed());
}

TEST(Rdma, AtomicsExecuteOnceAndInOrder) {
  for (const std::uint64_t seed : seeds) {
    const auto trace = simulate("roce-atomics", seed);
    std::map<std::uint64_t, std::uint64_t> originals;
    const auto psns = trace->values("atomicacketh.origremdt", "bth.psn");
    const auto values = trace->values("atomicacketh.origremdt", "atomicacketh.origremdt");
    for (std::size_t index = 0; index < psns.size(); ++index)
      originals[psns[index]] = values[index];
    EXPECT_EQ(originals,
              (std::map<std::uint64_t, std::uint64_t>{{0, 0}, {1, 5}, {2, 7}, {3, 7}, {4, 40}}));
    EXPECT_THAT(statuses(*trace), ElementsAre(0, 0, 0, 0, 0));
    EXPECT_TRUE(trace->verdict.passed());
  }
}

TEST(Rdma, AnAtomicsResultReachesLocalMemoryInHostOrder) {
  const auto trace = simulate(with_region(
      "word = alloc 8; near = roce.register wire at=near buffer=word; "
      "roce.fetch_add conn memory local=near; wait idle; roce.read conn near bytes=8; wait idle; "
      "roce.deregister near; free word"));
  EXPECT_EQ(read_little_endian(payloads(*trace, from_near)),
            trace->values(from_far, "atomicacketh.origremdt").at(0));
  EXPECT_THAT(trace->findings, IsEmpty());
}

TEST(Rdma, AWriteWithImmediateNeedsAReceiveOnlyAtItsEnd) {
  const auto trace = simulate(with_region(
      "roce.write conn memory bytes=1500 immediate=0xcafe; wait until aeth.syndrome == 0x32; "
      "roce.receive conn bytes=0"));
  EXPECT_THAT(trace->values(from_near, "bth.opcode"), ElementsAre(0x06, 0x09, 0x09));
  EXPECT_THAT(trace->values(from_near, "immdt"), Each(0xcafe));
  EXPECT_THAT(trace->values("name == receive && action == entered", "size"), ElementsAre(1500));
  EXPECT_THAT(trace->rules(), ElementsAre("roce.rnr"));
}

TEST(Rdma, RefusedRequestsLeaveMemoryAlone) {
  const std::string only = "other = roce.register wire access=";
  const std::vector<std::pair<std::string, std::uint64_t>> refusals{
      {"roce.write conn memory offset=8129", 10},
      {"roce.write conn memory bytes=8193", 10},
      {"roce.read conn memory offset=8192 bytes=1", 10},
      {"roce.fetch_add conn memory offset=8192", 10},
      {"roce.fetch_add conn memory offset=4", 9},
      {only + "local_write+remote_read+remote_atomic; roce.write conn other", 10},
      {only + "local_write+remote_write+remote_atomic; roce.read conn other", 10},
      {only + "local_write+remote_write+remote_read; roce.compare_swap conn other", 10},
      {only + "0; stall b 9us; roce.write conn memory r_key=0x102", 10},
      {"own = roce.register wire at=near bytes=63; roce.write conn memory local=own", 4},
      {"own = roce.register wire at=near access=0; roce.read conn memory local=own", 4},
      {"other = roce.register wire; stall b 9us; roce.write conn other; roce.deregister other",
       10}};
  for (const auto& [lines, status] : refusals) {
    const auto trace = simulate(with_region(lines));
    EXPECT_THAT(statuses(*trace), ElementsAre(status)) << lines;
    EXPECT_EQ(trace->count("action == dma_write"), 0) << lines;
  }
}

TEST(Rdma, NoKeyIsCheckedAtLengthZero) {
  const auto trace = simulate(
      with_region("roce.write conn memory bytes=0 r_key=9; roce.read conn memory bytes=0 r_key=9"));
  EXPECT_THAT(trace->values(from_far, "bth.opcode"), ElementsAre(0x11, 0x10));
  EXPECT_THAT(statuses(*trace), ElementsAre(0, 0));
}

TEST(Rdma, RegistrationCanFail) {
  const auto trace =
      simulate(with_region("roce.register wire access=remote_write -> -EINVAL; data = alloc 8; "
                           "roce.register wire at=far buffer=data -> -EFAULT; free data; "
                           "roce.register wire -> -ENOMEM; roce.read conn memory -> -ENOMEM",
                           "fault fail_map nth=2 times=2"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_THAT(trace->findings, IsEmpty());
}

TEST(Rdma, ABufferThatIsFreedUnderItsRegionIsCaught) {
  EXPECT_THAT(simulate(with_region("data = alloc 64; own = roce.register wire at=near buffer=data; "
                                   "free data; roce.deregister own"))
                  ->rules(),
              ElementsAre("memory.freed-while-mapped"));
}

TEST(Rdma, AForgedWriteOfTheWrongLengthIsRefused) {
  for (const std::string_view lie :
       {"0x0a bytes=8 length=9", "0x0a bytes=8 length=7", "0x06 bytes=1024 length=1024", "0x08",
        "0x0c bytes=4 length=4", "0x1d bytes=8 length=8"}) {
    const auto trace = simulate(with_region(fmt::format("roce.forge conn memory {}", lie)));
    EXPECT_THAT(trace->values(from_far, "aeth.syndrome"), ElementsAre(0x61)) << lie;
    EXPECT_EQ(trace->count("action == dma_write"), 0) << lie;
  }
}

TEST(Rdma, ADuplicateReadIsAnsweredOnlyWithinTheFirst) {
  const std::map<std::string_view, std::size_t> duplicates{
      {"packet_psn=1 offset=1024 length=1976", 2},
      {"packet_psn=1 offset=1024 length=1977", 0},
      {"packet_psn=2 length=3000", 0}};
  for (const auto& [range, count] : duplicates) {
    const auto trace = simulate(with_region(fmt::format(
        "roce.read conn memory bytes=3000; wait idle; roce.forge conn memory 0x0c {}", range)));
    EXPECT_EQ(trace->count(from_far), 3 + count) << range;
  }
}

TEST(Rdma, ADuplicatesAckLeavesOutTheReadsAfterIt) {
  const auto trace =
      simulate(with_region("stall b 50us; roce.write conn memory; roce.read conn memory",
                           "fault drop times=2 where aeth.syndrome"));
  EXPECT_THAT(trace->values(fmt::format("{} && bth.opcode == acknowledge", from_far), "bth.psn"),
              ElementsAre(0, 0));
  EXPECT_THAT(trace->rules(), ElementsAre("roce.timeout"));
}

TEST(Rdma, APlainAckNeverCompletesARead) {
  const auto trace =
      simulate(with_region("stall b 50us; roce.read conn memory; roce.write conn memory",
                           "fault drop where bth.opcode == read_response_only once"));
  EXPECT_THAT(trace->values(from_near, "bth.psn"), ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(statuses(*trace), ElementsAre(0, 0));
  EXPECT_THAT(trace->rules(), ElementsAre("roce.read-loss", "roce.go-back-n"));
}

TEST(Rdma, ALateReadResponseDoesNotEndAnRnrWait) {
  const auto trace = simulate(with_region(
      "stall b 50us; roce.read conn memory; roce.send conn; sleep 1ms; roce.receive conn",
      "fault reorder where bth.opcode == read_response_only once"));
  EXPECT_THAT(trace->values(from_near, "bth.psn"), ElementsAre(0, 1, 1));
  EXPECT_GE(trace->events[trace->find(from_near, 2)].plain.time, Time(5'120'000));
  EXPECT_THAT(statuses(*trace), ElementsAre(0, 0));
}

TEST(Rdma, SixteenReadsAreOutstandingAtMost) {
  const auto trace = simulate(with_region("stall b 1ms; repeat 20; >roce.read conn memory"));
  EXPECT_EQ(trace->count(fmt::format("{} && time_ns < 1ms", from_near)), 16);
  EXPECT_EQ(statuses(*trace), std::vector<std::uint64_t>(20));
}

TEST(Rdma, AReadMayBeLongerThanTheWindow) {
  const auto trace = simulate(
      with_region("large = roce.register wire bytes=64KiB; roce.read conn large bytes=64KiB; "
                  "roce.write conn memory; wait idle; roce.deregister large",
                  "", "mtu=256"));
  EXPECT_THAT(trace->values(from_near, "bth.psn"), ElementsAre(0, 256));
  EXPECT_THAT(statuses(*trace), ElementsAre(0, 0));
  EXPECT_THAT(trace->findings, IsEmpty());
}

// What a capture at either port would hold goes to the analyser as an import.
// The engine is correct, so whatever the faults, the analyser may find no error.
TEST(Rdma, ACaptureOfFaultyTrafficShowsNoError) {
  const std::string scenario = with_region(
      "roce.receive conn count=9; repeat 3; >roce.read conn memory bytes=3000; >roce.send conn "
      "bytes=1500; >roce.fetch_add conn memory; >roce.write conn memory bytes=2100",
      "fault drop rate=8%\nfault duplicate rate=4%\nfault reorder rate=4%");
  std::size_t lost_response_count = 0;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    const auto trace = simulate(scenario, seed);
    EXPECT_TRUE(trace->verdict.passed()) << seed;
    for (const std::string_view end : {"near", "far"}) {
      Traffic capture;
      for (const std::size_t position : trace->where(
               fmt::format("object == wire.{}/port && action in {{sent, delivered}}", end)))
        capture.frames.emplace_back(trace->events[position].plain.time,
                                    trace->events[position].bytes);
      const TracePtr imported = capture.trace();
      for (const Finding& finding : imported->findings) {
        EXPECT_NE(finding.severity, Severity::error) << seed << end << ": " << finding.message;
        if (finding.rule == "roce.read-loss") ++lost_response_count;
      }
    }
  }
  EXPECT_GT(lost_response_count, 40);
}

}  // namespace
}  // namespace fabscope::test
