// The results, quirks and timeouts of the calls, as MPSS 3 has them.

#include "replay/run/record.h"
#include "tests/transports/scif/support.h"

namespace fabscope::test {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

/// How long the last call of that name took.
milliseconds duration_of(const Trace& trace, std::string_view call) {
  const std::vector<std::size_t> ends =
      trace.where(fmt::format("name == {} && kind in {{call, return}}", call));
  return std::chrono::round<milliseconds>(trace.events[ends.back()].plain.time -
                                          trace.events[ends.at(ends.size() - 2)].plain.time);
}

TEST(Ports, BindFollowsTheRulesForEachRange) {
  expect_passes(
      on_fabric("host",
                "a = scif.open fabric; b = scif.open fabric; c = scif.open fabric client=admin; "
                "scif.bind a port=40 -> -EACCES; scif.bind c port=40 -> 40; scif.bind a -> 1088; "
                "scif.bind a -> -EINVAL; "
                "scif.bind b port=1088 -> -EINVAL; scif.listen b -> -EINVAL; scif.bind b -> "
                "-ENOSPC; scif.bind b port=1024 -> 1024; "
                "scif.listen a -> 0; scif.listen a -> -EISCONN; scif.bind a -> -EISCONN; "
                "scif.connect a 1 2050 -> -EOPNOTSUPP; "
                "scif.close a; d = scif.open fabric; scif.bind d -> 1088",
                "", "last_port=1088"));
}

TEST(Endpoints, CallsOutsideAConnectionAreRefused) {
  expect_passes(on_fabric("host",
                          "a = scif.open fabric; scif.send a 0 flags=6 -> 0; scif.send a 1 -> "
                          "-ENOTCONN; scif.recv a 1 -> -ENOTCONN; "
                          "scif.recv a 1 flags=2 -> -EINVAL; scif.accept a -> -EINVAL; scif.poll a "
                          "-> 8; scif.register a 4KiB -> -ENOTCONN; "
                          "scif.register a 100 -> -EINVAL; scif.writeto a 0 -> -ENOTCONN; "
                          "scif.connect a 257 1 -> -ENODEV; scif.connect a 2 1 -> -ENODEV; "
                          "scif.bind a; scif.listen a; scif.accept a flags=0 -> -EAGAIN; "
                          "scif.accept a flags=2 -> -EINVAL; "
                          "scif.poll a events=in -> 0; scif.poll a events=out -> 8"));
}

TEST(Endpoints, AFullBacklogAndAClosingListenerRefuse) {
  expect_passes(on_fabric("host",
                          "l = scif.open fabric; scif.bind l port=2050; scif.listen l backlog=1; "
                          "a = scif.open fabric client=nonblock; scif.connect a 0 2050 -> "
                          "-EINPROGRESS; scif.connect a 0 2050 -> -EINPROGRESS; "
                          "scif.poll l events=in timeout=1s -> 1; scif.poll a events=out -> 0; "
                          "b = scif.open fabric; scif.connect b 0 2050 -> -ECONNREFUSED; "
                          "scif.close l; scif.poll a events=out timeout=1s -> 4; scif.connect a 0 "
                          "2050 -> -ECONNREFUSED"));
}

TEST(Endpoints, ANonBlockingConnectGivesItsPortOnTheNextCall) {
  expect_passes(on_fabric("card",
                          "l = scif.open fabric; scif.bind l port=2050; scif.listen l; a = "
                          "scif.open fabric client=nonblock; "
                          "scif.connect a 1 2050 -> -EINPROGRESS; b = scif.accept l -> 0; "
                          "scif.poll a events=out timeout=1s -> 4; "
                          "scif.connect a 1 2050 -> 1088; scif.connect a 1 2050 -> -EISCONN; "
                          "scif.send a 9 -> 9; scif.recv b 9 -> 9"));
}

TEST(Endpoints, ASignalWithdrawsAConnectAndEndsAnAccept) {
  expect_passes(on_fabric("card",
                          "l = scif.open fabric; scif.bind l port=2050; scif.listen l; signal app "
                          "times=2; scif.accept l -> -EINTR; "
                          "a = scif.open fabric; scif.connect a 1 2050 -> -EINTR",
                          "expect reached uop == TERM_ACK"));
}

TEST(Endpoints, ClosingAListenerEndsItsAcceptAndDropsWhatHasNoDescriptor) {
  expect_passes(on_fabric(
      "host", "l = scif.open fabric; scif.bind l; scif.listen l; scif.accept l -> -EINTR",
      "thread closer on host\n  wait idle\n  scif.close l\nexpect reached name == CLLISTEN"));
  expect_passes(on_fabric("host",
                          "l = scif.open fabric; scif.bind l port=2050; scif.listen l; a = "
                          "scif.open fabric client=nonblock; "
                          "scif.connect a 0 2050; scif.accept l attach=no -> 0; scif.close l",
                          "expect never uop == DISCNCT\nexpect reached name == ZOMBIE "
                          "times=2"));
}

TEST(Streams, ANonBlockingCallGivesTheCountSoFar) {
  expect_passes(
      connected("scif.recv B 1 flags=0 -> 0; scif.poll A -> 4; scif.send A 5000 flags=0 -> 4095; "
                "scif.send A 1 flags=0 -> 0; scif.poll A -> 0; "
                "wait idle; scif.poll B -> 5; signal app; scif.recv B 5000 -> 4095; signal app; "
                "scif.recv B 1 -> -EINTR; "
                "scif.send A 1 flags=blast -> -EINVAL; scif.close B; scif.send A 1 -> -ECONNRESET; "
                "scif.poll A -> 16"));
}

TEST(Streams, ABlastWakesTheHostWithoutAMessage) {
  expect_passes(
      connected("scif.send A 7 flags=block+blast -> -EINVAL; scif.send A 7 flags=blast -> 7",
                "thread reader on host\n  scif.recv B 7 -> 7\nexpect never uop == CLIENT_SENT\n"
                "expect reached object == qp && action == landed && offset == 16",
                "kernel"));
}

TEST(Streams, AKernelClientDisconnectsBeforeItUnregisters) {
  for (const std::string_view client : {"kernel", "0"}) {
    const TracePtr trace = simulate(connected("scif.register A 4KiB; scif.close A", "", client));
    EXPECT_EQ(trace->find("uop == DISCNCT") < trace->find("uop == UNREGISTER"), client == "kernel");
  }
}

TEST(Streams, AZombieStaysUntilThePeerUnregisters) {
  const TracePtr trace =
      simulate(connected("scif.register B 4KiB; scif.close A; wait idle; scif.close B"));
  EXPECT_GT(trace->find("object == A && action == destroyed"),
            trace->find("uop == UNREGISTER && action == delivered"));
}

TEST(NodeRing, Message1490SplitsInto20And24Bytes) {
  const TracePtr trace = simulate(on_fabric(
      "host", "scif.test fabric 1 count=1489 -> 0; scif.test fabric 1 count=600 -> -ERANGE", "",
      "tests=on"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_THAT(trace->values("object == ring && action == landed && size != 44", "size"),
              ElementsAre(20, 24));
  EXPECT_EQ(trace->count("name == write && from == 65516 && to == 24"), 1);
}

TEST(NodeRing, Holds1489MessagesAndThenFailsAfterThreeSeconds) {
  const TracePtr trace = simulate(on_fabric("host",
                                            "wait idle; scif.hang card; scif.test fabric 1 "
                                            "count=1489 -> 0; scif.test fabric 1 -> -ENODEV",
                                            "", "tests=on"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_EQ(duration_of(*trace, "scif.test"), seconds(3));
}

TEST(NodeRing, TheLoopbackGoesOnAfterItHadNoMemory) {
  expect_passes(on_fabric("host", "a = scif.open fabric; scif.connect a 0 7 -> -ECONNREFUSED",
                          "fault fail_alloc times=3 where name == loopb_msg"));
}

TEST(Windows, OffsetsAreFirstFitOrFixed) {
  expect_passes(connected(
      "scif.register A 8KiB -> 0x4000000000000000; scif.register A 4KiB -> 0x4000000000002000; "
      "scif.unregister A 4KiB -> -ENXIO; scif.unregister A 4KiB offset=0x4000000000001000 -> 0; "
      "scif.register A 12KiB -> 0x4000000000003000; scif.register A 4KiB -> 0x4000000000000000; "
      "scif.register A 4KiB offset=0x1000 flags=fixed -> 4096; scif.register A 8KiB offset=0 "
      "flags=fixed -> -EADDRINUSE; "
      "scif.register A 8KiB offset=0x3ffffffffffff000 flags=fixed -> -EADDRINUSE; "
      "scif.register A 4KiB offset=0x3ffffffffffff000 flags=fixed -> 0x3ffffffffffff000; "
      "scif.register A 8KiB offset=0x7ffffffffffff000 flags=fixed -> -EINVAL; scif.register A 4KiB "
      "offset=1 flags=fixed -> -EINVAL; "
      "scif.register A 4KiB flags=kernel -> -EINVAL; scif.register A 4KiB prot=4 -> -EINVAL; "
      "small = alloc 100; scif.register A 4KiB buffer=small -> -EFAULT; scif.register A 3MiB -> "
      "0x4000000000006000"));
}

TEST(Windows, ALookupNeedsEveryByteAndTheProtection) {
  expect_passes(connected(
      "scif.register B 4KiB prot=read; scif.register B 4KiB; scif.register A 8KiB; wait idle; "
      "scif.readfrom A 8KiB flags=sync -> 0; scif.writeto A 8KiB -> -EPERM; scif.readfrom A 8193 "
      "-> -ENXIO; "
      "scif.readfrom A 0 -> -EINVAL; scif.readfrom A 1 flags=16 -> -EINVAL; scif.readfrom A 1 "
      "flags=17 -> 0; "
      "scif.mmap A 8KiB -> -EPERM; view = scif.mmap A 8KiB prot=read -> 0; scif.load view "
      "bytes=8KiB -> 0; "
      "scif.store view -> -EFAULT; scif.load view offset=8190 -> -EFAULT; scif.munmap view",
      "expect reached uop == NODE_CREATE_DEP && action == sent times=2"));
}

TEST(Transfers, BytesPassFromABufferThroughAWindowIntoAnother) {
  const TracePtr trace = simulate(connected(
      "from = alloc 9000; write from; into = alloc 9000; scif.register B 12KiB; "
      "scif.vwriteto A 9000 roffset=0x4000000000000003 flags=sync buffer=from -> 0; "
      "scif.vreadfrom A 9000 roffset=0x4000000000000003 flags=use_cpu buffer=into -> 0; "
      "scif.send A 4000 buffer=from; scif.recv B 4000; wait idle; scif.send A 4000 buffer=into"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_EQ(trace->count("name == bounce && action == allocated"), 1);
  const Bytes& original = trace->events[trace->find("name == data && action == sent")].bytes;
  EXPECT_NE(original, Bytes(4000));
  EXPECT_EQ(trace->events[trace->find("name == data && action == sent", 1)].bytes, original);
}

TEST(Transfers, BounceBuffersHoldAMebibyteEach) {
  const TracePtr trace = simulate(
      connected("scif.register B 2MiB; scif.vwriteto A 0x100010 at=1 flags=sync+ordered -> 0"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_THAT(trace->values("name == bounce && action == allocated", "size"),
              ElementsAre(1 << 20, 16));
}

TEST(Transfers, ATemporaryWindowIsKeptOnlyWithCaching) {
  for (const std::string_view cache : {"on", "off"})
    expect_passes(connected(
        "b = alloc 4KiB; scif.register B 4KiB; scif.vwriteto A 4KiB flags=use_cache+sync buffer=b "
        "-> 0; "
        "scif.vwriteto A 64 at=64 flags=use_cache+sync buffer=b -> 0; scif.close A; free b",
        fmt::format("expect reached scif.part == temporary_window times={}", cache == "on" ? 1 : 2),
        "0", fmt::format("cache={}", cache)));
}

TEST(Transfers, PiecesLandOutOfOrder) {
  const std::vector<std::uint64_t> positions =
      simulate(connected("scif.register B 32KiB; scif.vwriteto A 32KiB"))
          ->values("name == piece", "scif.position");
  EXPECT_EQ(positions.size(), 8);
  EXPECT_FALSE(std::ranges::is_sorted(positions));
}

TEST(Fences, FlagsAndOffsetsAreChecked) {
  expect_passes(
      connected("scif.register A 4KiB; scif.register A 4KiB; scif.fence_mark A 3 -> -EINVAL; "
                "scif.fence_mark A 4 -> -EINVAL; "
                "scif.fence_signal A init_self -> -EINVAL; scif.fence_signal A "
                "init_self+init_peer+local -> -EINVAL; "
                "scif.fence_signal A init_self+local loffset=0x4000000000000002 -> -EINVAL; "
                "scif.fence_signal A init_self+local loffset=0x4000000000000ffc -> -ENXIO; "
                "scif.fence_signal A init_self+local loffset=0x4000000000000ff4 -> 0; "
                "scif.fence_signal A init_self+remote -> -ENXIO"));
}

TEST(Fences, APeersSignalCarriesTheOtherPairOfArguments) {
  expect_passes(connected(
      "scif.register A 4KiB; scif.register B 4KiB; "
      "scif.fence_signal A init_peer+local lvalue=7 rvalue=9 roffset=0x4000000000000010 -> 0",
      "expect reached uop == SIG_LOCAL && p1 == 0x4000000000000010 && p2 == 9\n"
      "expect reached object == B/window/pages && action == landed && offset == 16"));
}

TEST(Fences, OnTheHostsLoopbackEverythingIsAtOnce) {
  expect_passes(on_fabric("host",
                          "l = scif.open fabric; scif.bind l port=2050; scif.listen l; a = "
                          "scif.open fabric client=nonblock; scif.connect a 0 2050; "
                          "b = scif.accept l; scif.register b 4KiB; scif.hold_dma fabric 1s; "
                          "scif.vwriteto a 4KiB -> 0; "
                          "scif.fence_mark a init_peer -> 0xdead; scif.fence_wait a -> 0; "
                          "scif.fence_wait a mark=0 -> -EINVAL",
                          "expect never name == piece && time_ns > 1ms"));
}

TEST(ProxyDma, NeedsTheThresholdAndOneNumaNode) {
  const std::string scenario = find_scenario("scif-proxy-dma").text;
  const auto proxied = [&](std::string_view from, std::string_view to) {
    std::string text = scenario;
    const TracePtr trace = simulate(text.replace(text.find(from), from.size(), to));
    EXPECT_THAT(trace->verdict.unexpected, IsEmpty());
    return trace->count("uop in {56, 57} && action == sent");
  };
  EXPECT_EQ(proxied("cpu_model=45", "cpu_model=45"), 2);
  EXPECT_EQ(proxied("cpu_model=45", "cpu_model=62"), 0);
  EXPECT_EQ(proxied("mic two on fabric", "mic two on fabric numa=1"), 0);
  EXPECT_EQ(proxied("readfrom A 32KiB", "readfrom A 32767"), 1);
  EXPECT_EQ(
      proxied("scif.readfrom A 32KiB -> 0", "scif.hang two time=40s\n  scif.readfrom A 32KiB -> 0"),
      1);
}

TEST(Timeouts, DmaThatStandsStillGivesEbusy) {
  const TracePtr trace = simulate(connected(
      "scif.register B 4KiB; scif.hold_dma fabric 50s; scif.vwriteto A 64; scif.fence_mark A "
      "init_self -> 0; "
      "scif.fence_wait A -> -EBUSY; C = scif.open fabric; scif.connect C 0 2050 -> -EBUSY"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_EQ(duration_of(*trace, "scif.fence_wait"), seconds(5));
  EXPECT_EQ(duration_of(*trace, "scif.connect"), seconds(30));
}

TEST(Timeouts, CloseGoesOnWithoutItsAck) {
  const TracePtr trace =
      simulate(connected("scif.hang card; scif.close B", "", "0", "watchdog=off"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_EQ(duration_of(*trace, "scif.close"), seconds(30));
}

TEST(Timeouts, ACardGivesUpOnAPeerThatStaysOffline) {
  const TracePtr trace = simulate(on_fabric(
      "card", "a = scif.open fabric; scif.connect a 2 2050 -> -ENODEV",
      "mic two on fabric\nthread t on two\n  wait until uop == NODE_ADD_ACK && actor == "
      "two.driver\n  scif.hang two time=20s\n"
      "thread u on host\n  wait until uop == NODE_ADD && action == sent\n  stall host 1ms"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_EQ(std::chrono::round<seconds>(duration_of(*trace, "scif.connect")), seconds(10));
}

TEST(Nodes, ALostCardRebootsAndItsOldEndpointsAreDead) {
  expect_passes(
      connected("scif.register B 4KiB; view = scif.mmap A 4KiB; scif.hang card; scif.register B "
                "4KiB -> -ENODEV; sleep 1s; "
                "scif.send B 1 -> -ECONNRESET; scif.send A 1 -> -ENODEV; scif.load view -> "
                "-EFAULT; scif.munmap view; "
                "C = scif.open fabric client=nonblock; scif.connect C 0 2050; D = scif.accept L -> "
                "0; scif.close A; scif.close B",
                "expect never uop == UNREGISTER"));
}

TEST(Nodes, RemovalKillsAProcessThatMapsTheNode) {
  expect_passes(connected(
      "scif.register A 4KiB; wait until name == scif.mmap && kind == return; scif.exit card",
      "process program on host\nthread mapper in program\n  wait until name == scif.register && "
      "kind == return\n"
      "  view = scif.mmap B 4KiB\n  wait until name == REVOKED\n  scif.load view\n"
      "expect never name == scif.load\nexpect reached name == exited"));
}

TEST(Nodes, AMappingForbidsSleepAndAKernelClientWillNotWait) {
  expect_passes(
      connected("scif.register A 4KiB; view = scif.mmap B 4KiB; wait idle; scif.sleep card -> "
                "-EBUSY; scif.munmap view; wait idle; "
                "scif.sleep card -> 0; scif.send B 1 -> 1",
                "expect reached uop == NODE_WAKE_UP_ACK"));
  expect_passes(
      on_fabric("host",
                "l = scif.open fabric client=kernel; scif.bind l port=2050; scif.listen l; b = "
                "scif.accept l; join peer; wait idle; "
                "scif.sleep card -> 0; scif.send b 1 flags=0 -> -ENODEV; scif.send b 1 -> 1",
                "thread peer on card\n  a = scif.open fabric\n  wait until name == LISTENING\n  "
                "scif.connect a 0 2050"));
}

TEST(Nodes, HandlersRunInOrderOfRegistration) {
  const TracePtr trace =
      simulate(on_fabric("host",
                         "first = scif.event_register fabric handler=slow; second = "
                         "scif.event_register fabric; scif.reset card -> 0; wait idle; "
                         "scif.event_unregister first; scif.event_unregister second",
                         "callback slow\n  sleep 1ms"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_THAT(trace->values("action == entered", "status"), ElementsAre(2, 2, 1, 1));
  EXPECT_LT(trace->find("object == first && action == left"),
            trace->find("object == second && action == entered"));
}

TEST(Nodes, AHostTakesEightCards) {
  std::string cards;
  for (int card = 2; card <= 8; ++card) cards += fmt::format("mic c{} on fabric\n", card);
  std::string lines = "scif.get_node_ids fabric -> 9; a = scif.open fabric";
  for (int card = 2; card <= 8; ++card)
    lines += fmt::format("; scif.connect a {} 7 -> -ECONNREFUSED", card);
  expect_passes(on_fabric("card", lines, cards + "expect reached scif.register == 0xb19c"));
  EXPECT_THAT(error_of([&] { simulate(on_fabric("card", "heal", cards + "mic c9 on fabric")); }),
              HasSubstr("at most 8 cards"));
}

TEST(Timeouts, ASyncThatTimesOutLosesNoBytes) {
  expect_passes(
      connected("scif.register B 4KiB; scif.hold_dma fabric 6s; scif.vwriteto A 4KiB -> 0; "
                "scif.fence_mark A init_self; "
                "scif.vwriteto A 64 flags=sync -> -EBUSY; scif.fence_wait A -> 0",
                "expect reached name == piece times=2"));
}

TEST(Timeouts, NoFenceHoldsAfterBytesWereGivenUp) {
  expect_passes(
      connected("scif.register B 4KiB; scif.hold_dma fabric 6s; scif.vwriteto A 4KiB; "
                "scif.fence_mark A init_self; "
                "scif.unregister B 4KiB -> 0; scif.fence_wait A -> -EBUSY",
                "expect finding scif.transfer-aborted"));
}

TEST(Timeouts, ARequestOutlastsAPeerThatIsOnlySlow) {
  for (const std::string_view lines :
       {"stall host 300s; scif.register A 4KiB", "scif.hang card time=300s; scif.register B 4KiB",
        "scif.hang card; scif.register B 4KiB"})
    expect_passes(connected(
        fmt::format("{} -> 0x4000000000000000; scif.close A; scif.close B; scif.close L", lines),
        "", "0", "watchdog=off"));
}

TEST(Nodes, TheWatchdogFindsAKilledCardForWhichACallerWaits) {
  expect_passes(connected(
      "scif.recv A 8",
      "thread t on host\n" +
          indented(
              "wait until name == data; kill card; scif.send B 8; scif.recv B 8 -> -ECONNRESET")));
}

TEST(Nodes, ACardsOwnResetSparesItsProcesses) {
  expect_passes(
      connected("scif.register B 4KiB",
                "process program on card\nthread mapper in program\n" +
                    indented("wait until name == scif.register && kind == return; view = scif.mmap "
                             "A 4KiB; scif.reset card; scif.load view -> -EFAULT") +
                    "expect reached name == scif.load"));
}

TEST(Transfers, ACallWaitsWhileItsChannelIsFull) {
  expect_passes(
      connected("scif.register B 64MiB; scif.hold_dma fabric 6s; scif.vwriteto A 64MiB -> 0; "
                "scif.vwriteto A 64 -> -EBUSY; scif.reset card"));
}

TEST(Races, NoSignalIsAskedOfAPeerThatHasClosed) {
  const std::string scenario =
      connected("scif.register B 4KiB; scif.fence_signal A init_peer+local+remote",
                "thread t on host\n" + indented("wait until uop == SIG_LOCAL; scif.close B"));
  std::size_t cut_short = 0;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    const TracePtr trace = simulate(scenario, seed);
    EXPECT_TRUE(trace->verdict.passed()) << seed;
    const std::vector<std::size_t> second = trace->where("uop == SIG_REMOTE");
    EXPECT_TRUE(second.empty() || second[0] < trace->find("object == A && name == DISCONNECTED"));
    cut_short += second.empty() ? 1U : 0U;
  }
  EXPECT_GT(cut_short, 0);
}

TEST(Races, AnEndpointOutlastsItsWaitForRoomInTheRing) {
  expect_passes(
      on_fabric("host",
                "L = scif.open fabric; scif.bind L port=2050; scif.listen L; scif.accept L "
                "attach=no; wait until uop == ALLOC_REQ; "
                "scif.hang card time=1s; scif.test fabric 1 count=1489; sleep 1ms; scif.close L",
                "thread client on card\n" +
                    indented("A = scif.open fabric; wait until name == LISTENING; scif.connect A 0 "
                             "2050; wait idle; scif.register A 4KiB -> -ENOMEM") +
                    "fault fail_alloc where name == descriptor",
                "tests=on"));
}

TEST(Failures, NoFailedAllocationOrMappingLeavesAnythingBehind) {
  for (const std::string_view name : {"scif-rma", "scif-proxy-dma"}) {
    const std::string scenario = find_scenario(std::string(name)).text;
    for (const std::string_view fault : {"fail_alloc", "fail_map"}) {
      int nth = 0;
      for (bool struck = true; struck;) {
        const TracePtr trace = simulate(fmt::format("{}fault {} nth={}\n", scenario, fault, ++nth));
        struck = trace->count(fmt::format("name == {}", fault)) != 0;
        // The scenario's threads may wait for a step that has failed.
        EXPECT_THAT(trace->rules(), Each(::testing::AnyOf("stall.blocked", "object.left-open")))
            << name << fault << nth;
      }
      EXPECT_GT(nth, 10);
    }
  }
}

}  // namespace
}  // namespace fabscope::test
