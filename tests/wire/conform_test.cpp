// The conformance suite against two stacks whose bugs can be switched on: our own engine, behind a
// second Fabscope, and the example core under Verilator.

#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Names = std::vector<std::string>;

Names cases_with(const Ran& ran, std::string_view result) {
  Names names;
  for (const nlohmann::json& line : ran.json())
    if (line["result"] == result) names.push_back(line["case"]);
  return names;
}

class Conform : public Shell {
 protected:
  void SetUp() override { write("a.fab", "node a\nswitch lan first=100\nhca hca on a to lan\n"); }

  static std::string engine(std::string_view options, std::string_view agent_options = "") {
    return fmt::format(
        "fabscope host --wire dgram:b,a --scenario a.fab --patience 0 {} --node \"verbs-agent {}\"",
        options, agent_options);
  }

  [[nodiscard]] Ran against_engine(std::string_view defect, std::string_view options) const {
    return sh(fmt::format(
        "timeout 300 fabscope conform --wire dgram:a,b --peer 192.0.2.100 --json --force "
        "--setup '{}' {}",
        engine(defect.empty() ? "" : fmt::format("--defect {}", defect)), options));
  }

  [[nodiscard]] Ran against_core(std::string_view bug, std::string_view options = "") const {
    return sh(fmt::format(
        "timeout 300 fabscope conform --wire step:w --peer 192.0.2.100 --json --force --patience "
        "1ms --role responder --ops write,read,fetch_add --setup 'example-core w {}' {}",
        bug, options));
  }
};

TEST_F(Conform, OurEnginePassesEveryCase) {
  const Ran ran = against_engine("", "--timeout 15 --junit report.xml");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_EQ(cases_with(ran, "pass").size(), sh("fabscope conform --list --json").json().size());
  EXPECT_GE(cases_with(ran, "pass").size(), 40);
  EXPECT_THAT(read("report.xml"), HasSubstr(R"(failures="0" errors="0" skipped="0")"));
  EXPECT_FALSE(exists(path("conform-failures")));
}

TEST_F(Conform, EachDefectOfOurEngineFailsItsCase) {
  const std::map<std::string, std::pair<std::string, std::string>> caught{
      {"roce.icrc-skips-pad", {"requester.send-pad", "leaves out the pad"}},
      {"roce.rnr-cut-short", {"requester.rnr-beyond-timeout", "after an RNR NAK that asked for"}},
      {"roce.read-retry-length", {"requester.read-lose-middle", "names 3068 bytes"}},
      {"roce.duplicate-read-resets", {"responder.read-again-in-send", "nak_invalid_request"}},
      {"roce.retry-per-response", {"requester.read-lose-one-of-many", "status 12"}}};
  for (const nlohmann::json& defect : sh("fabscope list defects --json").json()) {
    const std::string name = defect["name"];
    if (!name.starts_with("roce.")) continue;
    ASSERT_TRUE(caught.contains(name)) << name;
    const auto& [tried, complaint] = caught.at(name);
    const Ran ran = against_engine(name, "--case " + tried);
    EXPECT_THAT(ran, Exits(1)) << name;
    EXPECT_THAT(ran.out, HasSubstr(complaint));
  }
}

TEST_F(Conform, ItConnectsByTheConnectionManager) {
  const Ran ran =
      sh(engine("", "--listen 7471") +
         " >/dev/null 2>&1 & while [ ! -S b ] && kill -0 $!; do sleep 0.01; done; "
         "for try in $(seq 100); do timeout 60 fabscope conform --wire dgram:a,b --peer "
         "192.0.2.100 --cm 7471 --json --case '*-mtu' --case '*.rnr' --case "
         "'*write-past*'; status=$?; [ $status = 2 ] || break; sleep 0.1; done; "
         "kill $!; wait; exit $status");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_EQ(cases_with(ran, "pass").size(), 6);
  EXPECT_THAT(cases_with(ran, "not supported"), ElementsAre("responder.rnr"));
}

TEST_F(Conform, ItUsesOneConnectionOfFixedNumbers) {
  const auto fixed = [&](std::string_view bug, std::string_view options) {
    return sh(fmt::format(
        "example-core w {} & fabscope conform --wire step:w --peer 192.0.2.100 --json --force "
        "--patience 1ms --ops write,read,fetch_add --qpn 0x22 --own-qpn 0x111 "
        "--region 0x10000000,0x1234,1MiB {}; status=$?; wait; exit $status",
        bug, options));
  };
  const Ran all = fixed("", "");
  ASSERT_THAT(all, Exits(0));
  EXPECT_THAT(cases_with(all, "pass"), Contains("responder.write-lose-nak"));
  EXPECT_THAT(cases_with(all, "not supported"), Contains("responder.read-past-region"));
  EXPECT_THAT(fixed("", "--trial 'responder write:8 lose-nak@0'"), Exits(2));
  EXPECT_THAT(fixed("", "--case responder.read-past-region"), Exits(0));
  EXPECT_THAT(fixed("range", "--case responder.read-past-region"), Exits(1));
  // After a failure nobody knows the next PSN, so what follows is neither passed nor failed.
  const Ran broken = fixed("pad", "");
  EXPECT_EQ(cases_with(broken, "fail").size(), 1);
  EXPECT_THAT(cases_with(broken, "no answer"), ::testing::Not(IsEmpty()));
}

TEST_F(Conform, TheExampleCorePassesAndEachOfItsBugsFails) {
  const Ran sound = against_core("", "--explore 60");
  ASSERT_THAT(sound, Exits(0));
  EXPECT_THAT(cases_with(sound, "pass"), Contains("explore"));
  EXPECT_THAT(cases_with(sound, "not supported"), Contains("responder.send-pad"));
  for (const auto& [bug, tried] :
       std::map<std::string, std::string>{{"pad", "responder.read-pad"},
                                          {"icrc", "responder.bad-icrc"},
                                          {"naks", "responder.write-lose-nak"},
                                          {"wrap", "responder.write-wrap-loss"},
                                          {"range", "responder.write-past-region"},
                                          {"atomic", "responder.fetch-add-once"}}) {
    const Ran ran = against_core(bug);
    EXPECT_THAT(ran, Exits(1)) << bug;
    EXPECT_THAT(cases_with(ran, "fail"), Contains(tried)) << bug;
  }
}

TEST_F(Conform, AFailureHasItsRuleAndACaptureThatRepeatsExactly) {
  if (lacks("tshark")) return;
  const std::string options = "--case responder.write-lose-nak --junit report.xml";
  ASSERT_THAT(against_core("naks", options), Exits(1));
  EXPECT_THAT(read("report.xml"), HasSubstr("rule: roce.nak-repeated"));
  const std::string name = "conform-failures/responder.write-lose-nak.pcapng";
  const std::string capture = read(name);
  EXPECT_EQ(sh("tshark -r " + name + " -Y 'infiniband.aeth.syndrome == 0x60' | wc -l").out, "2\n");
  EXPECT_THAT(sh("tshark -r " + name + " -T fields -e frame.comment").out,
              HasSubstr("comes when nothing is due"));
  ASSERT_THAT(against_core("naks", options), Exits(1));
  EXPECT_EQ(read(name), capture);
  // A capture of a failure that has been fixed must not stay behind.
  ASSERT_THAT(against_core("", options), Exits(0));
  EXPECT_FALSE(exists(path(name)));
}

TEST_F(Conform, ASearchShrinksAFailureToOneRequestThatFailsAgain) {
  for (const auto& [bug, request] :
       std::map<std::string, std::string>{{"atomic", "fetch_add"}, {"pad", "read:"}}) {
    const Ran ran = against_core(bug, "--skip '*' --explore 1000");
    ASSERT_THAT(ran, Exits(1));
    const std::string trial = ran.json().back()["trial"];
    EXPECT_THAT(trial, ::testing::MatchesRegex("responder " + request + "[1-3]?( [a-z-]+@0)?"));
    EXPECT_THAT(against_core(bug, "--trial '" + trial + "'"), Exits(1));
    EXPECT_THAT(against_core("", "--trial '" + trial + "'"), Exits(0));
  }
}

TEST_F(Conform, ASearchFindsNothingInBothRolesOfOurEngine) {
  EXPECT_THAT(against_engine("", "--timeout 15 --skip '*' --explore 25"), Exits(0));
}

TEST_F(Conform, WithNoStackOrBadUsageThereIsNoAnswer) {
  for (const auto& [options, complaint] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"--qpn 5 --patience 10ms", "nobody on the wire answers"},
           {"--setup true", "did not answer 'connect"},
           {"--setup 'echo ok; cat'", "lacks qpn=NUMBER"},
           {"--qpn 5 --ops read --case '*send*'", "nothing was examined"},
           {"", "say how to connect"},
           {"--qpn 5 --role requester", "needs --setup"},
           {"--qpn 5 --ops jump", "no operation 'jump'"},
           {"--qpn 5 --case nonesuch", "no case"},
           {"--qpn 5 --mtu 1000", "--mtu takes"},
           {"--qpn 5 --region 1,2", "--region takes"},
           {"--qpn 5 --trial 'responder write:8 lose-request@1'", "strikes nothing"},
           {"--qpn 5 --trial 'responder write:8 silence@0'", "no fault for a responder"}}) {
    const Ran ran =
        sh(fmt::format("fabscope conform --wire dgram:a,b --peer 192.0.2.100 {}", options));
    EXPECT_THAT(ran, Exits(2)) << options;
    EXPECT_THAT(ran.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace fabscope::test
