// Makes each SCIF rule fire, and the general ones that stand for some of its invariants.

#include "core/transports/scif/wire/message.h"
#include "tests/support/fuzzing.h"
#include "tests/support/rule_cases.h"
#include "tests/transports/scif/support.h"

namespace fabscope::test {
namespace {

constexpr const char* host = "fabric.driver";
constexpr const char* card = "card.driver";
constexpr const char* liar = "fabric.liar";

std::vector<RuleCase> ring_cases() {
  const std::string flow = "scif-flow-control";
  const std::string published = "object contains /B/ && name == local_write";
  return {
      by_running("scif.ring-range", liar, connected("scif.forge_stream_index A write 4096")),
      by_editing("scif.ring-range", host, flow, "name == inbound && action == created",
                 set_value("slots", 100), 1),
      by_running("scif.ring-order", liar, connected("scif.forge_stream_index A write 7")),
      by_editing("scif.ring-order", host, flow, "object contains /B/ && name == read",
                 move_after("object contains /A/ && name == local_read")),
      by_editing("scif.ring-publication", card, flow,
                 "object contains /B/ && object == ring && action == landed",
                 move_after(published)),
      by_editing("scif.ring-publication", card, flow, "name == doorbell", repeat),
      by_editing("scif.ring-publication", host, flow, published,
                 [](Trace& trace, std::size_t position) {
                   trace.events[position].plain.actor = trace.events[position].plain.thread;
                 }),
      by_editing("scif.remote-read", card, flow,
                 "action == dma_read && actor == card.driver && object contains /B/",
                 copy_after("name == data")),
      by_editing(
          "scif.stream-differs", host, flow, "name == data && action == delivered",
          [](Trace& trace, std::size_t position) { trace.events[position].bytes.back() ^= 1U; }, 1),
      by_running("scif.stream-differs", liar,
                 connected("scif.forge_stream_index A write 7; wait idle; scif.recv B 7")),
      by_editing("scif.unchecked-qp", card, flow,
                 "action == dma_read && size == 176 && object contains /B/", drop),
      by_editing("scif.lost-wakeup", host,
                 connected("scif.send A 8; wait idle; scif.close A",
                           "thread reader on host\n  scif.recv B 9"),
                 "name == scif.recv && kind == call", set_value("bytes", 8)),
      by_running("scif.source-overwritten", "app",
                 connected("scif.register B 1MiB; data = alloc 1MiB; "
                           "scif.vwriteto A 1MiB buffer=data; write data")),
      by_running("scif.lost-wakeup", card,
                 connected("scif.send A 8192", "thread reader on host\n  scif.recv B 16"),
                 "scif.partial-ring-deadlock"),
  };
}

std::vector<RuleCase> message_cases() {
  const auto forging = [](const std::string& message) {
    return connected("scif.forge fabric 0 " + message);
  };
  return {
      by_running("scif.no-handler", liar, forging("38")),
      by_running("scif.no-handler", liar, forging("49")),
      by_running("scif.no-handler", liar, forging("62")),
      by_running("scif.bad-payload", liar, forging("58 p0=257")),
      by_running("scif.bad-payload", liar, forging("31 p0=0x20")),
      by_editing("scif.bad-start", card, "scif-connect", "uop == INIT",
                 set_field(scif::nodemsg::uop, 23)),
      by_editing("scif.bad-start", card, "scif-connect", "name == fabric.driver",
                 set_value("scif.version", 2)),
      by_editing("scif.bad-start", card, "scif-connect",
                 "object == card.driver/node-0 && name == RUNNING", rename_to("STOPPED")),
      by_running("scif.stale-handle", liar, forging("25 p0=0x990")),
      by_running("scif.stale-handle", liar, forging("17 p0=0x20")),
      by_running("scif.stale-handle", liar, forging("5 p0=1 p1=0x1234")),
      by_running(
          "scif.ring-full", host,
          on_fabric("host", "scif.hang card; scif.test fabric 1 count=1500", "", "tests=on")),
      by_running("scif.reply-unasked", liar, forging("13 p0=0x20")),
      by_editing("scif.reply-unasked", host, "scif-connect", "uop == CNCT_GNT && action == sent",
                 repeat),
      by_editing("scif.unanswered", card, "scif-rma", "uop == REGISTER_ACK && action == sent",
                 drop),
      by_editing("scif.unanswered", host, "scif-rma", "uop == REGISTER && action == sent", drop),
      by_running("scif.dependency-order", liar, forging("43")),
      by_editing("scif.sleeps-in-use", card, "scif-unregister-mapped",
                 "object == card.driver/node-0 && scif.connections == 1",
                 [](Trace& trace, std::size_t position) {
                   rename_to("SLEEPING")(trace, position);
                   move_after("uop == UNREGISTER")(trace, position);
                 }),
      by_running("scif.missed-removal", host,
                 "node host\nscif fabric on host\nmic one on fabric\nmic two on fabric\nthread app "
                 "on two\n" +
                     indented("a = scif.open fabric; scif.connect a 1 7; scif.reset one"),
                 "scif.removal-skips-nodes"),
      by_running("scif.after-removal", host,
                 connected("scif.register B 4KiB; scif.close A; scif.reset card; scif.close B"),
                 "scif.stale-after-removal"),
  };
}

std::vector<RuleCase> endpoint_cases() {
  return {
      by_editing("scif.bad-transition", card, "scif-connect", "name == MAPPING", drop),
      by_running("scif.bad-transition", host, connected("scif.forge fabric 0 12 p0=0x71 p1=0x20"),
                 "scif.disconnect-one-handle"),
      by_running(
          "scif.port-conflict", host,
          on_fabric("host", "a = scif.open fabric; b = scif.open fabric; scif.bind a; scif.bind b",
                    "", "last_port=1088"),
          "scif.port-exhaustion"),
      by_editing("scif.port-conflict", card, "scif-connect",
                 "name == port-1088 && action == created", set_value("scif.port", 0)),
      by_editing("ring.overrun", host, "scif-connect", "name == queued", set_value("to", 2)),
      by_editing("scif.ends-disagree", card, "scif-connect", "object == B && name == CONNECTED",
                 set_value("scif.peer_port", 9)),
      by_editing("scif.ends-disagree", card, "scif-connect",
                 "object == card.driver/node-0 && scif.connections == 1", drop),
      by_editing("scif.zombie-remains", card, "scif-connect", "object == A && action == destroyed",
                 drop),
      by_editing("object.leak", card, "scif-connect",
                 "object == A/port-1088 && action == destroyed", drop),
      by_editing("scif.missing-notice", card, "scif-flow-control",
                 "uop == CLIENT_SENT && action == sent", drop),
      by_editing("scif.missing-notice", host, "scif-flow-control",
                 "uop == CLIENT_RCVD && action == sent", repeat),
      by_editing("scif.failure-residue", host, "scif-register-failures",
                 "object == window && action == destroyed", drop),
  };
}

std::vector<RuleCase> memory_cases() {
  const std::string rma = "scif-rma";
  const std::string mapped = "scif-unregister-mapped";
  const std::string copy_listed = "object == peer-window && name == LISTED";
  return {
      by_running("scif.grant-incomplete", host,
                 connected("scif.register A 4KiB", "fault fail_alloc where name == lookup"),
                 "scif.grant-without-table"),
      by_running("scif.window-range", host,
                 connected("scif.register A 8KiB offset=0x7ffffffffffff000 flags=fixed"),
                 "scif.range-wraps"),
      by_editing("scif.window-range", card, connected("scif.register B 8KiB; scif.register B 4KiB"),
                 copy_listed, set_value("scif.offset", 0x4000'0000'0000'1000), 1),
      by_editing("scif.window-differs", card, rma, copy_listed, set_value("scif.run", 1)),
      by_editing("scif.window-references", card, mapped, copy_listed, set_value("scif.ref", 2), 1),
      by_editing("scif.window-references", card, mapped, "uop == UNREGISTER_NACK && action == sent",
                 set_field(scif::nodemsg::uop, 18)),
      by_editing("scif.window-references", card, mapped, "uop == MUNMAP && action == sent", drop),
      by_editing("scif.outside-window", card, rma, copy_listed, set_value("scif.prot", 1)),
      by_editing("scif.outside-window", card, mapped, "scif.part == mmap",
                 set_value("size", 0x3000)),
      by_editing("mapping.stale-dma", host, rma, "object == window/pages && action == dma_write",
                 move_after("object == window/pages && action == unmapped")),
      by_editing("scif.data-lost", card, rma, "name == piece", drop),
      by_editing("scif.data-lost", card, rma, "name == piece", repeat),
      by_editing("scif.data-lost", card, rma, "name == piece", set_value("scif.landed_crc", 0)),
      by_editing("scif.data-lost", card, rma, "object == window/pages && action == dma_write",
                 set_value("address", 0x1000)),
      by_editing("scif.data-lost", card, rma, "name == scif.vwriteto && kind == call",
                 set_value("flags", 4)),
      by_editing("scif.fence-early", card, rma, "object == transfer && action == destroyed",
                 move_after("uop == WAIT_ACK")),
      by_running("scif.fence-early", card,
                 connected("scif.register B 32KiB; scif.vwriteto A 0x7040 flags=ordered"),
                 "scif.ordered-tail"),
      by_running("scif.transfer-aborted", card,
                 connected("scif.register B 4KiB; scif.hold_dma fabric 9s; scif.vwriteto A 64; "
                           "scif.unregister B 4KiB")),
      by_editing("scif.needless-abort", card,
                 connected("scif.register B 4KiB; scif.hold_dma fabric 9s; scif.vwriteto A 64; "
                           "scif.unregister B 4KiB"),
                 "name == hold_dma", drop),
  };
}

std::vector<RuleCase> result_cases() {
  const auto fail_with = [](int error) {
    return set_value("result", static_cast<std::uint64_t>(-error));
  };
  const std::string copy = connected("scif.register B 4KiB; scif.vwriteto A 64");
  const std::string copied = "name == scif.vwriteto && kind == return";
  const std::string twice_reset = on_fabric(
      "card", "A = scif.open fabric; wait idle; scif.bind A",
      "thread operator on host\n" + indented("wait until name == scif.open && kind == return; "
                                             "scif.reset card; scif.reset card"));
  return {
      by_editing("scif.needless-error", card, copy, copied, fail_with(ENOMEM)),
      by_editing("scif.needless-error", card, copy, copied, fail_with(ENXIO)),
      by_editing("scif.needless-error", card, copy, copied, fail_with(ECONNRESET)),
      by_editing("scif.needless-error", card, copy, copied, fail_with(ENODEV)),
      by_editing("scif.needless-loss", host, "scif-lost-node", "name == hang && kind == fault",
                 drop),
      by_running("scif.dead-endpoint", card, twice_reset, "scif.boot-generation"),
      by_editing("scif.dead-endpoint", card, connected("scif.close B; wait idle; scif.send A 8"),
                 "name == scif.send && kind == return", set_value("result", 8)),
      by_running(
          "lock.not-held", card,
          connected(
              "scif.register A 4KiB; stall host 5ms; scif.unregister A 4KiB",
              "thread twin on card\n" +
                  indented(
                      "wait until name == scif.unregister; sleep 1ms; scif.unregister A 4KiB")),
          "scif.double-unlock"),
  };
}

std::vector<RuleCase> scif_cases() {
  std::vector<RuleCase> all;
  for (const auto some : {ring_cases, message_cases, endpoint_cases, memory_cases, result_cases})
    std::ranges::move(some(), std::back_inserter(all));
  return all;
}

INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(scif_cases()));

TEST(RuleCases, CoverEveryRule) {
  // Only a log or a hosted program gives these, and they are tested with those.
  EXPECT_THAT(rules_without_case("scif", scif_cases()),
              ::testing::IsSubsetOf<std::string_view>({"scif.logged-failure", "scif.node-lost",
                                                       "scif.log-ends-early", "scif.window-leak",
                                                       "scif.buffer-in-use"}));
}

TEST(NodeRing, ASenderThatWaitsForRoomIsNotOvertaken) {
  expect_passes(on_fabric("card", "scif.test fabric 1 count=3 -> 0; scif.test fabric 1 -> 0",
                          "thread other on card\n  scif.test fabric 1 count=3 -> 0",
                          "tests=on node_ring=256"));
  expect_passes(on_fabric("host",
                          "wait idle; scif.hang card time=4s; repeat 7; >scif.test fabric 1", "",
                          "tests=on node_ring=256"));
}

TEST(NodeRing, ACardIsNotBlamedForARemovalThatFoundNoRoom) {
  expect_passes(
      on_fabric("card",
                "far = scif.open fabric; scif.connect far 2 1; scif.hang other; repeat 5; "
                ">scif.set_smpt other entry=1 address=0; scif.exit card",
                "mic other on fabric", "node_ring=256"));
}

TEST(Lies, AWholeRingOfStaleMessagesBeforeATimeoutIsNoLivelock) {
  expect_passes(connected("scif.forge_index fabric 0 write 0; scif.fence_mark A flags=init_peer",
                          "excuse fabric.liar"));
}

TEST(Stalls, ThoseWhoWaitForAStuckThreadBlameWhatItDoes) {
  const auto trace = simulate(
      on_fabric("host", "L = scif.open fabric; scif.bind L; scif.listen L; B = scif.accept L",
                "thread user on host\n  scif.close B\nthread joiner on host\n  join app\nthread "
                "last on host\n  join user"));
  std::vector<std::string> blamed;
  for (const Finding& finding : trace->findings)
    if (finding.rule == "stall.blocked") blamed.push_back(finding.blame);
  EXPECT_THAT(blamed, ElementsAre(host, host, host, host));
}

TEST(Lies, NoOpcodeWithRealHandlesHarmsTheReceiver) {
  for (int uop = 1; uop <= 63; ++uop)
    expect_passes(
        connected(fmt::format("scif.register B 4KiB; scif.register A 4KiB; scif.forge_copy fabric "
                              "0 uop={0}; scif.forge_copy fabric 0 back=2 uop={0}; "
                              "scif.forge_copy fabric 0 back=7 uop={0}; wait idle; scif.writeto B "
                              "4KiB; scif.close B; scif.close A",
                              uop),
                  "excuse fabric.liar"));
}

TEST(Lies, NoAlteredCopyAheadOfAMessageHarmsEitherEnd) {
  for (int word = 0; word < 4; ++word)
    expect_passes(connected(fmt::format("scif.forge_ahead fabric p{} value=7 count=8; scif.send B "
                                        "1; scif.register B 4KiB; scif.close B; scif.close A",
                                        word),
                            "excuse fabric.liar"));
}

TEST(Lies, NoOpcodeHarmsAnEndpointThatIsStillConnecting) {
  for (int uop = 1; uop <= 63; ++uop)
    expect_passes(
        on_fabric("host",
                  fmt::format("L = scif.open fabric; scif.bind L port=2050; scif.listen L; wait "
                              "until uop == CNCT_REQ && action == delivered; "
                              "scif.forge fabric 1 {} p0=0x11 p2=0x40000000; scif.close L",
                              uop),
                  "thread client on card\n" +
                      indented("A = scif.open fabric; wait until name == LISTENING; scif.connect A "
                               "0 2050; scif.close A") +
                      "excuse fabric.liar"));
}

TEST(Fuzzing, NoRuleFailsARandomRun) { EXPECT_THAT(random_failures("scif", 150), IsEmpty()); }

}  // namespace
}  // namespace fabscope::test
