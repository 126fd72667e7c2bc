// Logs and events through the real program.

#include "replay/run/builtin_scenarios.h"
#include "tests/logs/logs.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using LogCommands = Shell;

constexpr std::string_view dmesg =
    "boot\nmlx5_0:dump_cqe:278:(pid 2712): dump error cqe\n00000000 93003204 100000b8 000524d2\n";

TEST_F(LogCommands, AnImportChecksAsItsLogDoes) {
  write("dmesg", dmesg);
  const Ran direct = sh("fabscope check dmesg --json");
  ASSERT_THAT(direct, Exits(1));
  const nlohmann::json finding = direct.json().at(0);
  EXPECT_EQ(finding["rule"], "mlx5.error-completion");
  EXPECT_EQ(finding["file"], "dmesg");
  EXPECT_EQ(finding["line"], 2);
  EXPECT_FALSE(finding.contains("frame"));
  must("fabscope import dmesg -o a.fabcap");
  EXPECT_EQ(sh("fabscope check a.fabcap --json").out, direct.out);
  EXPECT_EQ(sh("gzip < a.fabcap | fabscope check - --json").out, direct.out);
  EXPECT_THAT(sh("fabscope check a.fabcap").out, HasSubstr("dmesg:2: "));
  for (const std::string_view command :
       {"info -", "events -", "state -", "export - -o - --format csv",
        "sql - 'SELECT transport FROM events'", "import - -o b"})
    EXPECT_THAT(sh(fmt::format("gzip < dmesg | fabscope {} {}", command,
                               command[1] == 'm' ? "&& fabscope info b" : "--json"))
                    .out,
                HasSubstr("mlx5"))
        << command;
}

TEST_F(LogCommands, AFilterKnowsAUsersOwnFields) {
  write("own", R"({"action": "produced", "object": "tx", "to": 1, "slots": 4, "lane": 3}
{"action": "produced", "object": "tx", "to": 2, "lane": 5, "mode": "burst"}
)");
  for (const std::string_view filter : {"lane == 5", "transport == user && mode == burst"}) {
    const auto events =
        sh(fmt::format("fabscope events - --json --filter '{}' < own", filter)).json();
    ASSERT_EQ(events.size(), 1) << filter;
    EXPECT_EQ(events[0]["fields"]["to"], 2);
  }
  EXPECT_EQ(sh("fabscope export own -o - --format csv --filter 'lane < 4' | wc -l").out, "2\n");
  EXPECT_THAT(sh("fabscope events own --filter 'lanes == 5'").err, HasSubstr("'lane'"));
}

TEST_F(LogCommands, WhatIsNotRecognisedIsNeverClean) {
  write("dmesg", dmesg);
  write("notes", "all is well\n");
  const Ran alone = sh("fabscope check notes");
  EXPECT_THAT(alone, Exits(2));
  EXPECT_THAT(alone.out + alone.err,
              AllOf(HasSubstr("notes: nothing in it is recognised"), Not(HasSubstr("scenario"))));

  write("binary", "\x01\x02\x03\x04");
  const Ran both = sh("fabscope check dmesg binary");
  EXPECT_THAT(both, Exits(1));
  EXPECT_THAT(both.out, HasSubstr("mlx5.error-completion"));
  EXPECT_THAT(both.out + both.err, HasSubstr("binary: nothing in it is recognised"));
  EXPECT_THAT(sh("fabscope import dmesg binary -o a.fabcap"), Exits(2));
  EXPECT_FALSE(exists(path("a.fabcap")));

  write("indented", "{\n  \"action\": \"taken\",\n  \"object\": \"lock\"\n}\n");
  const Ran indented = sh("fabscope check indented");
  EXPECT_THAT(indented, Exits(2));
  EXPECT_THAT(indented.out + indented.err, HasSubstr("put each on one line"));

  const Ran cut = sh("(cat dmesg; seq 20000) | gzip | head -c 2000 | fabscope check -");
  EXPECT_THAT(cut, Exits(1));
  EXPECT_THAT(cut.out + cut.err, AllOf(HasSubstr("not checked beyond"), HasSubstr("cut short")));
}

TEST_F(LogCommands, APacketCaptureIsMatchedByGid) {
  write("a.pcap", Traffic().sends({1}).answer(1).sends({2, 3}).pcap());
  for (const int peer : {2, 3})
    write(fmt::format("rank{}", peer),
          fmt::format("n1:1:1 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.{0}<5> with "
                      "status=12 opcode=0 len=0 vendor err "
                      "129 (Send) localGid ::ffff:10.0.0.1 remoteGids::ffff:10.0.0.{0}\n",
                      peer));
  const Ran ran = sh("fabscope check rank2 a.pcap rank3 --json | grep error-completion");
  const std::vector<nlohmann::json> findings = ran.json();
  ASSERT_EQ(findings.size(), 2) << ran;
  EXPECT_THAT(findings[0]["message"], HasSubstr("3 packets from 10.0.0.1 to 10.0.0.2 QP 0x12 up to "
                                                "frame 4, with 2 PSNs never acknowledged"));
  EXPECT_THAT(findings[1]["message"], HasSubstr("no connection between these GIDs"));
  EXPECT_EQ(findings[1]["file"], "rank3");
}

TEST_F(LogCommands, PrintedEventsImportToTheSameDigest) {
  std::set<std::string_view> transports;
  for (const BuiltinScenario& scenario : builtin_scenarios()) {
    const bool is_first =
        transports.insert(scenario.name.substr(0, scenario.name.find('-'))).second;
    // Its stream has bytes without a layout.
    if (!is_first && scenario.name != "scif-close-unread") continue;
    const Ran ran =
        sh(fmt::format("fabscope run {} -o a --force --json; fabscope events a --json > a.json; "
                       "fabscope import a.json -o b --force --json; "
                       "fabscope events b --json | cmp - a.json",
                       scenario.name));
    ASSERT_THAT(ran, Exits(0)) << scenario.name;
    EXPECT_EQ(ran.json().at(0)["digest"], ran.json().at(1)["digest"]) << scenario.name;
    EXPECT_EQ(ran.json().at(0)["findings"].size(), ran.json().at(1)["findings"]) << scenario.name;
  }
  const Ran part = sh("fabscope events a --json --filter 'kind == ring' | fabscope state -");
  EXPECT_THAT(part.out, HasSubstr("(ring)"));
  EXPECT_THAT(part.err, HasSubstr("events are missing"));
}

TEST_F(LogCommands, TheManualsEventsOverrunTheirRing) {
  const std::string page = read_text(FABSCOPE_SOURCE_DIR "/docs/logs.md");
  const std::size_t start = page.find("```json\n");
  EXPECT_THAT(read_log(page.substr(start, page.find("```\n", start) - start)).rules,
              ElementsAre("ring.overrun"));
}

}  // namespace
}  // namespace fabscope::test
