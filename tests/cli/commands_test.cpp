// The commands' exit statuses and JSON keys, which are a contract.

#include "replay/run/record.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using Commands = Shell;

void expect_keys(const Ran& ran, std::initializer_list<const char*> keys) {
  ASSERT_THAT(ran.json(), Not(IsEmpty())) << ran;
  for (const nlohmann::json& line : ran.json())
    for (const char* key : keys) ASSERT_TRUE(line.contains(key)) << key << " in " << line;
}

TEST_F(Commands, PrintTheKeysOfTheContract) {
  must("fabscope run mlx5-lost-packet -o a.fabcap");
  write("a.pcap", Traffic().sends({1, 3}).answer(3).pcap());
  expect_keys(sh("fabscope events a.fabcap --json"),
              {"seq", "time_ns", "kind", "transport", "object", "name", "cause", "fields"});
  expect_keys(sh("fabscope check a.fabcap --json"),
              {"rule", "severity", "blame", "seq", "message"});
  expect_keys(sh("fabscope check a.pcap --json"),
              {"rule", "severity", "blame", "seq", "message", "file", "frame"});
  expect_keys(sh("fabscope info a.fabcap --json"),
              {"format_version", "events", "complete", "digest", "transports"});
  expect_keys(sh("fabscope state a.fabcap --at 300 --json"), {"object", "type", "state", "fields"});
  for (const char* what :
       {"scenarios", "operations", "rules", "defects", "targets", "layouts", "fields"})
    expect_keys(sh(fmt::format("fabscope list {} --json", what)), {"name", "transport", "summary"});
  expect_keys(sh("fabscope list defects --json"), {"target"});

  const nlohmann::json info = sh("fabscope info a.fabcap --json").json().at(0);
  EXPECT_EQ(info["transports"], nlohmann::json({"mlx5", "roce"}));
  EXPECT_EQ(info["complete"], true);
  EXPECT_EQ(info["events"], sh("fabscope events a.fabcap --json").json().size());
  EXPECT_EQ(info["digest"], sh("fabscope run mlx5-lost-packet --json").json().at(0)["digest"]);
}

TEST_F(Commands, DecodeGivesNumbersAsNumbersAndAddressesAsText) {
  const nlohmann::json fields = sh("fabscope decode mlx5-wqe --json 0000000a 00012303 00000008 "
                                   "00000000 000005dc 00000100 00000000 00010000 "
                                   "00000004 00000100 00000000 00020000")
                                    .json()
                                    .at(0)["fields"];
  EXPECT_EQ(fields["wqe.qpn"], 0x123);
  EXPECT_EQ(fields["data.addr"], "0x10000");
  EXPECT_EQ(fields["data.addr.2"], "0x20000");
  EXPECT_THAT(sh("echo 11:40:ff:ff:00:87:04:08:00:d4:0a:55:1f:00:00:01:a8:03:55:50 | fabscope "
                 "decode roce -")
                  .out,
              HasSubstr("0x870408"));
}

TEST_F(Commands, DecodeTakesOnlyTheFlavoursOfItsKind) {
  const auto decode = [&](std::string_view arguments) {
    return sh(fmt::format("fabscope decode btl-entry {}", arguments));
  };
  const Ran plain = decode("0000000000000140");
  EXPECT_THAT(plain.out, Not(IsEmpty()));
  EXPECT_EQ(decode("--flavour big 0000000000000140").out, plain.out);
  EXPECT_EQ(decode("--flavour little 4001000000000000").out, plain.out);
  EXPECT_THAT(decode("--flavour pdp 00").err, HasSubstr("no flavour 'pdp'; it has big, little"));
  const Ran ran = sh("fabscope decode mlx5-cqe --flavour mainline 00");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.err, HasSubstr("mlx5-cqe has no flavour 'mainline'; it has only one form"));
}

TEST_F(Commands, StateShowsTheRingPointers) {
  must("fabscope run mlx5-backlog -o a.fabcap");
  const auto sent =
      sh("fabscope events a.fabcap --json --filter 'name == mlx5.send && kind == return'").json();
  const Ran state = sh(fmt::format("fabscope state a.fabcap --at {}", sent.at(3)["seq"].dump()));
  EXPECT_THAT(state.out, HasSubstr("sq (ring) slots=2 used=2 pc=2"));
  EXPECT_THAT(state.out, HasSubstr("qp-0x123 (queue_pair) RTS"));
}

TEST_F(Commands, ExitOneOnlyForWhatIsUnexpected) {
  EXPECT_THAT(sh("fabscope run mlx5-send-error -o meant.fabcap"), Exits(0));
  EXPECT_THAT(sh("fabscope check meant.fabcap"), Exits(0));
  EXPECT_THAT(sh("fabscope check meant.fabcap --fail-on error"), Exits(1));
  EXPECT_THAT(sh("fabscope run mlx5-lost-packet -o warned.fabcap"), Exits(0));
  EXPECT_THAT(sh("fabscope check --fail-on warning warned.fabcap"), Exits(1));
  EXPECT_THAT(sh("fabscope check warned.fabcap --fail-on roce.loss"), Exits(1));
  EXPECT_THAT(sh("fabscope check warned.fabcap --fail-on roce.timeout"), Exits(0));
  EXPECT_THAT(sh("fabscope run mlx5-lost-packet --set count=0"), Exits(1));
  EXPECT_THAT(sh("fabscope run mlx5-receive --defect mlx5.unmap-size -o bug.fabcap"), Exits(1));
  EXPECT_THAT(sh("fabscope check bug.fabcap"), Exits(1));
  EXPECT_THAT(sh("fabscope replay bug.fabcap"), Exits(0));
  EXPECT_THAT(sh("fabscope replay bug.fabcap --verify"), Exits(0));
}

TEST_F(Commands, ExploringFindsAndRecordsAFailingSchedule) {
  const std::string locks =
      "node n\nlock a\nlock b\nthread one on n\n  lock a\n  lock b\n  unlock b\n  unlock a\n";
  write("race.fab",
        locks + "thread two on n\n  sleep 1us\n  lock b\n  lock a\n  unlock a\n  unlock b\n");
  EXPECT_THAT(sh("fabscope run race.fab --explore 500 -o race.fabcap"), Exits(1));
  EXPECT_THAT(sh("fabscope replay race.fabcap --verify").out, HasSubstr("lock.deadlock"));

  write("rare.fab", locks +
                        "thread two on n\n  sleep 1us\n  lock b\n  unlock b\nexpect reached action "
                        "== requested\n");
  EXPECT_THAT(sh("fabscope run rare.fab --explore 500 -o rare.fabcap && fabscope replay --verify "
                 "rare.fabcap"),
              Exits(0));
  write("never.fab", locks + "expect reached action == requested\n");
  EXPECT_THAT(sh("fabscope run never.fab --explore 20"), Exits(1));
}

TEST_F(Commands, VerifyFailsOnlyOnTheRecordedFaultInOtherSchedules) {
  // Besides the defect, some schedules have a deadlock that the capture is not about.
  write("a.fab",
        find_scenario("mlx5-receive").text +
            "lock a\nlock b\nthread one on host\n  lock a\n  lock b\n  unlock b\n  unlock a\n"
            "thread two on host\n  sleep 1us\n  lock b\n  lock a\n  unlock a\n  unlock b\n");
  must(
      "for seed in {1..50}; do fabscope run a.fab --seed $seed && break; done; "
      "fabscope run a.fab --seed $seed --defect mlx5.unmap-size -o a.fabcap; [ $? = 1 ]");
  const Ran ran = sh("fabscope replay a.fabcap --verify");
  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("fail in another way.*lock.deadlock"));
}

TEST_F(Commands, PctFindsARaceThatNeedsALongLeadAndItsSeedRepeatsIt) {
  // One thread has to take 40 steps before the other takes two.
  write("lead.fab",
        "node n\nthread reader on n\n  b = alloc 8\n  read b\nthread freer on n\n  repeat 40\n"
        "    heal\n  free b\n");
  EXPECT_THAT(sh("fabscope run lead.fab --explore 200 --schedule random"), Exits(0));
  const Ran found = sh("fabscope run lead.fab --explore 200 --json -o lead.fabcap");
  ASSERT_THAT(found, Exits(1));
  const nlohmann::json result = found.json().at(0);
  EXPECT_EQ(result["schedule"], "pct");
  const Ran again = sh(
      fmt::format("fabscope run lead.fab --schedule pct --seed {} --json", result["seed"].dump()));
  EXPECT_EQ(again.json().at(0)["digest"], result["digest"]);
  EXPECT_THAT(sh("fabscope replay lead.fabcap"), Exits(0));
}

TEST_F(Commands, ExploringSaysWhatItReached) {
  const nlohmann::json result =
      sh("fabscope run gpudirect-revoke --explore 100 --json").json().at(0);
  EXPECT_EQ(result["passed"], true);
  EXPECT_EQ(result["runs"], 100);
  EXPECT_GT(result["distinct"], 50);
  EXPECT_THAT(result["reached"],
              Contains(nlohmann::json{
                  {"kind", "callback"}, {"name", "nvp2p:free_callback"}, {"runs", 100}}));
  const Ran single = sh("fabscope run nvp2p-map --explore 10");
  EXPECT_THAT(single.out, HasSubstr("explored 10 schedules (5 random, 5 pct), 1 distinct"));
  EXPECT_THAT(single.out, HasSubstr("callbacks: none"));
}

TEST_F(Commands, RunTakesSeveralScenariosAndRecordsTheFirstFailure) {
  write("never.fab", on_card("heal", "expect reached kind == ring"));
  const Ran ran =
      sh("fabscope run nvp2p-map nvp2p-client-race never.fab --defect nvp2p.client-lock-inversion "
         "--explore 300 --junit report.xml -o first.fabcap");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, HasSubstr("0 passed, 2 failed, 1 inconclusive"));
  EXPECT_THAT(read("report.xml"), HasSubstr(R"(tests="3" failures="2" errors="1")"));
  EXPECT_THAT(read("report.xml"), HasSubstr("none of 300 runs has an event where kind == ring"));
  EXPECT_THAT(sh("fabscope check first.fabcap").out, HasSubstr("lock.deadlock"));

  must("fabscope run nvp2p-map roce-rnr -o last.fabcap");
  EXPECT_EQ(sh("fabscope info last.fabcap --json").json().at(0)["scenario"], "roce-rnr");
  for (const char* flags : {"--junit report.xml", "--junit x -o ./x", "--schedule fair", "missing",
                            "never.fab --junit never.fab --force"}) {
    const Ran refused = sh(fmt::format("fabscope run nvp2p-map {}", flags));
    EXPECT_THAT(refused, Exits(2)) << flags;
    EXPECT_EQ(refused.out, "") << flags;
  }
}

TEST_F(Commands, TheDemoFindsAStaleDmaWhoseCausesLeadToTheFree) {
  ASSERT_THAT(sh("fabscope run gpudirect-revoke --set waits=no --explore 1000 -o demo.fabcap"),
              Exits(1));
  const nlohmann::json finding = sh("fabscope check demo.fabcap --json").json().at(0);
  EXPECT_EQ(finding["rule"], "mapping.stale-dma");
  const std::vector<nlohmann::json> events = sh("fabscope events demo.fabcap --json").json();
  std::vector<std::string> causes;
  for (nlohmann::json seq = finding["seq"]; !seq.is_null();) {
    const nlohmann::json& event = events.at(seq.get<std::size_t>() - 1);
    causes.push_back(event["name"]);
    seq = event["cause"];
  }
  EXPECT_THAT(causes, Contains("nvp2p.free"));
}

TEST_F(Commands, EveryCommittedCaptureReplaysAndVerifies) {
  EXPECT_THAT(sh("fabscope replay '" FABSCOPE_SOURCE_DIR "/captures'"), Exits(0));
  EXPECT_THAT(sh("fabscope replay '" FABSCOPE_SOURCE_DIR "/captures' --verify"), Exits(0));
}

TEST_F(Commands, ReplayNamesTheFirstDifferenceAndGroupsFailures) {
  must(
      "mkdir all; fabscope run mlx5-create -o all/a.fabcap; fabscope run mlx5-receive -o "
      "all/good.fabcap");
  remove_table_checksums("all/a.fabcap");
  alter(
      "all/a.fabcap",
      "UPDATE meta SET value = replace(value, 'bytes=1500', 'bytes=1400') WHERE key = 'scenario'");
  must("cp all/a.fabcap 'all/b <&>.fabcap'");
  const auto send = sh("fabscope events all/a.fabcap --json --filter 'name == mlx5.send'")
                        .json()
                        .at(0)["seq"]
                        .dump();
  const Ran ran = sh("fabscope replay all --junit report.xml");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, HasSubstr("first difference at event " + send));
  EXPECT_THAT(ran.out, HasSubstr("likewise all/b"));
  EXPECT_THAT(read("report.xml"), HasSubstr(R"(tests="3" failures="2")"));
  EXPECT_THAT(read("report.xml"), HasSubstr("b &#60;&#38;&#62;.fabcap"));
  EXPECT_THAT(sh("fabscope replay all --update && fabscope replay all"), Exits(0));
}

TEST_F(Commands, ReplayPassesNoAlteredCapture) {
  must("fabscope run mlx5-lossy -o a.fabcap");
  const std::map<std::string, std::string> alterations{
      {"UPDATE batches SET events = substr(events, 1, 40) || 'x' || substr(events, 42) WHERE "
       "first_seq = 65",
       "event 65"},
      {"UPDATE batches SET payload = x'00' WHERE first_seq = 193", "event 193"},
      {"DELETE FROM batches WHERE first_seq >= 449", "event 449"},
      {"DELETE FROM batches WHERE first_seq = 1", "event 1"},
      {"DELETE FROM meta WHERE key = 'scenario'", "neither a scenario"},
      {"UPDATE meta SET value = '0' WHERE key = 'digest'", "checksum of its metadata"},
      {"UPDATE meta SET value = '2' WHERE key = 'seed'", "checksum of its metadata"},
      {"DELETE FROM meta WHERE key = 'checksum.meta'", "checksum of its metadata"},
      {"UPDATE batches SET end_ns = end_ns + 1 WHERE first_seq = 65", "checksum of its batches"},
      {"UPDATE findings SET blame = 'app' WHERE rowid = 1", "checksum of its findings"},
      {"DELETE FROM findings", "checksum of its findings"},
      {"DELETE FROM meta WHERE key LIKE 'checksum.%'; UPDATE meta SET value = '0' WHERE key = "
       "'digest'",
       "digest"}};
  for (const auto& [sql, message] : alterations) {
    must("cp a.fabcap b.fabcap");
    alter("b.fabcap", sql);
    const Ran ran = sh("fabscope replay b.fabcap");
    EXPECT_THAT(ran, Exits(2)) << sql;
    EXPECT_THAT(ran.out, HasSubstr(message)) << sql;
  }
  alter("a.fabcap", "INSERT INTO meta VALUES('ticket', '12'); CREATE TABLE notes(text)");
  EXPECT_THAT(sh("fabscope replay a.fabcap"), Exits(0));
}

TEST_F(Commands, UpdateRefusesAChangedVerdictWithoutForce) {
  must("fabscope run roce-lost-ack -o a.fabcap");
  remove_table_checksums("a.fabcap");
  alter("a.fabcap",
        "UPDATE meta SET value = replace(value, 'fault drop', '#') WHERE key = 'scenario'");
  const std::string before = read("a.fabcap");
  EXPECT_THAT(sh("fabscope replay a.fabcap --update"), Exits(1));
  EXPECT_EQ(read("a.fabcap"), before);
  EXPECT_THAT(sh("fabscope replay a.fabcap --update --force && fabscope replay a.fabcap"),
              Exits(0));
  EXPECT_EQ(sh("ls").out, "a.fabcap\n");
}

TEST_F(Commands, ListNamesEveryBuiltInScenario) {
  std::vector<std::string> listed;
  for (const nlohmann::json& line : sh("fabscope list scenarios --json").json())
    listed.push_back(line["name"]);
  std::vector<std::string> files;
  for (const auto& file :
       std::filesystem::directory_iterator(FABSCOPE_SOURCE_DIR "/captures/scenarios"))
    files.push_back(file.path().stem());
  EXPECT_THAT(listed, ::testing::UnorderedElementsAreArray(files));
}

TEST_F(Commands, ExplainRulesOperationsAndScenarios) {
  EXPECT_THAT(sh("fabscope explain ring.overrun").out, HasSubstr("ring.overrun (error)"));
  EXPECT_THAT(sh("fabscope explain mlx5.send").out, HasSubstr("mlx5.send CONN [bytes=64]"));
  EXPECT_THAT(sh("fabscope explain roce-rnr > copy.fab && fabscope run copy.fab"), Exits(0));
}

}  // namespace
}  // namespace fabscope::test
