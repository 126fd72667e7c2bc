// `host --explore` on the programs of races/: it finds each mistake, names its line, and passes the
// corrected form.

#include <unistd.h>

#include "core/base/text.h"
#include "tests/host/hosting.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Not;

#ifdef FABSCOPE_SANITIZE
constexpr int passing_run_count = 12;
#else
constexpr int passing_run_count = 200;
#endif

struct Race {
  std::string program;
  std::string symptom;  ///< A part of the report.
  std::string mode;
};

std::ostream& operator<<(std::ostream& stream, const Race& race) {
  return stream << race.program << race.mode;
}

class Search : public PrivateNetwork {
 protected:
  static std::string nodes(const std::string& program, const std::string& arguments = "") {
    return fmt::format("--patience 1 --node 'race-{0} server {1}' --node 'race-{0} client {1}'",
                       program, arguments);
  }

  /// Other providers take a long time to load, and to probe the adapter.
  Ran explore(const std::string& arguments) {
    return host("--explore " + arguments, "FI_PROVIDER=fabscope " + wrapper());
  }

  Ran run(const std::string& arguments) { return sh(wrapper() + "fabscope " + arguments); }

  /// "late_arming.c:7"
  static std::string culprit_of(const std::string& program) {
    const std::string source =
        read_text(fmt::format("{}/tests/host/races/{}.c", FABSCOPE_SOURCE_DIR, program));
    const std::string_view before =
        std::string_view(source).substr(0, source.find("/* culprit */"));
    return fmt::format("{}.c:{}", program, std::ranges::count(before, '\n') + 1);
  }
};

class Races : public Search, public ::testing::WithParamInterface<Race> {};
INSTANTIATE_TEST_SUITE_P(
    Each, Races,
    ::testing::Values(Race{"late_receive", "roce.rnr"},
                      Race{"late_arming", "verbs.missed-completions"},
                      Race{"early_reuse", "verbs.buffer-in-use"},
                      Race{"flag_on_other_qp", "fails when this WRITE"},
                      Race{"small_cq", "verbs.cq-overrun"},
                      Race{"before_established", "fails when this confirmation (RTU)"},
                      Race{"early_announcement", "fails when the rdma_listen"},
                      Race{"early_teardown", "fails when this SEND"},
                      Race{"unchecked_read", "program.used-in-flight"},
                      Race{"unfenced", "this read, posted at unfenced.c", "read"},
                      Race{"unfenced", "this write, posted at unfenced.c", "write"},
                      Race{"unfenced", "program.used-in-flight, blames node0", "page"},
                      Race{"assumed_order", "fails when this datagram"}));

TEST_P(Races, AreFoundWithin50Runs) {
  const Race& race = GetParam();
  const Ran ran = explore("50 " + nodes(race.program, race.mode));
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr(race.symptom), ContainsRegex(culprit_of(race.program) + "\\b"),
                    Not(HasSubstr("and when"))));
}

TEST_P(Races, PassOnceFixed) {
  const Race& race = GetParam();
  const Ran ran = explore(
      fmt::format("{} --jobs 2 {}", passing_run_count, nodes(race.program, race.mode + " fixed")));
  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, HasSubstr(fmt::format("searched {} runs", passing_run_count)));
}

TEST_F(Search, TellsBothSidesOfARace) {
  EXPECT_THAT(explore("50 --junit report.xml " + nodes("flag_on_other_qp")).out,
              ContainsRegex("fails when this WRITE, posted at link.h:[0-9]+ < " +
                            culprit_of("flag_on_other_qp") +
                            " on node1, lands after the ibv_post_send at link.h:[0-9]+ < "
                            "flag_on_other_qp.c:[0-9]+ on node1\n"));
  EXPECT_THAT(read("report.xml"), AllOf(HasSubstr("<failure"), HasSubstr("fails when this WRITE")));
  EXPECT_THAT(sh("fabscope check run.fabcap").out, HasSubstr("fails when this WRITE"));
}

TEST_F(Search, GivesTheSameRunForTheSameSeed) {
  const auto failure = [this](const std::string& options) {
    const Ran ran = explore("50 --json " + options + nodes("unfenced", "write"));
    const auto report = nlohmann::json::parse(ran.out.substr(ran.out.find("{\"")));
    return std::pair(report["digest"], report["examined"]);
  };
  const auto first = failure("--seed 5 ");
  EXPECT_EQ(failure("--seed 5 --jobs 3 "), first);
  EXPECT_NE(failure("--seed 50 "), first);
}

TEST_F(Search, VerifiesAFixWithThePrograms) {
  ASSERT_THAT(explore("50 " + nodes("before_established")), Exits(1));
  const std::string verify = "replay run.fabcap --verify --explore 10 ";
  const Ran again = run(verify + nodes("before_established"));
  EXPECT_THAT(again, Exits(1));
  EXPECT_THAT(again.out, HasSubstr("searched 1 run "));
  EXPECT_THAT(run(verify + nodes("before_established", "fixed")), Exits(0));
  // These make no call that the recorded perturbation fits.
  const Ran other = run(verify + nodes("unfenced", "read fixed"));
  EXPECT_THAT(other, Exits(2));
  EXPECT_THAT(other.out, HasSubstr("the recorded rdma_establish"));
  EXPECT_THAT(run(verify + "--node true").err, HasSubstr("recorded with 2 commands"));
  EXPECT_THAT(run("replay run.fabcap --node true").err, HasSubstr("needs --verify"));
}

TEST_F(Search, LetsAServerGoOnListening) {
  const std::string commands =
      "--patience 1 --node 'rping -s -P' --node 'rping -c -C 2 -a 192.0.2.1'";
  EXPECT_THAT(explore("1 " + commands), Exits(1));
  EXPECT_THAT(explore("1 --servers 1 " + commands), Exits(0));
  EXPECT_THAT(run("host --servers 2 " + commands).err, HasSubstr("at least one command that ends"));
}

TEST_F(Search, FindsAServerThatWaitsForWhatNeverComes) {
  const Ran ran = explore("50 --servers 1 " + nodes("early_teardown"));
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, AllOf(HasSubstr("verbs.server-missed"), HasSubstr("verbs.hang"),
                             HasSubstr("fails when this SEND")));
  EXPECT_THAT(explore("10 --servers 1 " + nodes("early_teardown", "fixed")), Exits(0));
}

TEST_F(Search, PassesAServerThatIdlesUnlessADatagramWasLost) {
  const auto serve = [this](const std::string& options, const std::string& server,
                            const std::string& client) {
    return host(fmt::format("--servers 1 {} --node '{}' --node '{}'", options, server, client),
                "FI_PROVIDER=fabscope " + wrapper());
  };
  // Each of these servers goes on waiting for a message that its client has no mind to send.
  for (const char* kind : {"rc", "ud"})
    EXPECT_THAT(serve("", fmt::format("ibv_{}_pingpong -g 0 -n 9", kind),
                      fmt::format("ibv_{}_pingpong -g 0 -n 3 192.0.2.1", kind)),
                Exits(0));
  write("drop.fab", "fault drop nth=3");
  const Ran ran =
      serve("--scenario drop.fab", "race-assumed_order server fixed", "race-assumed_order client");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out, HasSubstr("usnic.server-missed"));
}

TEST_F(Search, StopsAServerThatOnlySleeps) {
  const Ran ran = host(
      "--servers 1 --patience 1 --node 'ibv_devinfo; while sleep 0.2; do :; done' --node "
      "ibv_devinfo");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out, HasSubstr("only slept for 1 s"));
}

TEST_F(Search, KeepsWhatAFatalFaultDoesNotExplain) {
  write("careless.c", R"(#include <infiniband/verbs.h>
int main(void) {
  static char bytes[64];
  struct ibv_pd* domain = ibv_alloc_pd(ibv_open_device(*ibv_get_device_list(0)));
  struct ibv_cq* cq = ibv_create_cq(domain->context, 1, 0, 0, 0);
  struct ibv_qp_init_attr wanted = {.send_cq = cq, .recv_cq = cq, .cap = {1, 1}, .qp_type = IBV_QPT_RC};
  struct ibv_qp* qp = ibv_create_qp(domain, &wanted);
  int count = 0;
  while (count < 8 && ibv_reg_mr(domain, bytes, sizeof bytes, 0)) ++count;
  if (count == 8) return 0;
  if (CARELESS) ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE);
  return 1;
})");
  must("for it in 0 1; do cc -DCARELESS=$it careless.c -libverbs -o careless$it; done");
  const Ran careful = explore("40 --faults --node ./careless0");
  EXPECT_THAT(careful, Exits(0));
  EXPECT_THAT(careful.out, HasSubstr("no-memory"));
  const Ran careless = explore("40 --faults --node ./careless1");
  EXPECT_THAT(careless, Exits(1));
  EXPECT_THAT(careless.out, HasSubstr("verbs.bad-attribute"));
}

TEST_F(Search, IsNoPassWithoutACall) {
  const Ran ran = explore("3 --node true");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out, HasSubstr("nothing was exercised"));
  EXPECT_THAT(run("host --faults --node true").err, HasSubstr("need --explore"));
}

TEST_F(Search, FindsAHangAfterAPeersDeathOnlyWithFaults) {
  const Ran ran = explore("100 --faults " + nodes("early_reuse", "fixed"));
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("fails when the process is killed just before the ibv_post_send"),
                    HasSubstr("verbs.hang")));
}

TEST_F(Search, PassesAFencedWriteOfWhatAReadBrings) {
  const Ran ran = explore("20 --node 'verbs-program reuse-rightly'");
  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, HasSubstr("late-watched"));
}

TEST_F(Search, PassesAProgramThatSurvivesEachFault) {
  const Ran ran = explore("80 --jobs 2 --faults --node 'verbs-program slow-receiver'");
  EXPECT_THAT(ran, Exits(0));
  for (const char* fault :
       {"lost-request", "lost-answer", "not-ready", "link-down", "death", "no-memory"})
    EXPECT_THAT(ran.out, HasSubstr(fault));
}

TEST_F(Search, FindsTheRaceOfPerftestsConnectionManager) {
  if (lacks("ib_send_bw")) return;
  const Ran ran = explore(
      "50 --patience 1 --node 'ib_send_bw -F -n 5 -R' --node 'ib_send_bw -F -n 5 -R 192.0.2.1'");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("nothing listens on port 18515"), HasSubstr("on node0 is slow")));
}

TEST_F(Search, GoesOnAsACampaign) {
  const std::string fuzz =
      "fuzz --dir campaign --time 60 --stop-at-first " + nodes("unfenced", "read");
  EXPECT_THAT(run(fuzz), Exits(1));
  const auto next_seed = parse_number(read("campaign/next-seed"));
  EXPECT_THAT(run("check campaign/findings/*.fabcap"), Exits(1));
  EXPECT_THAT(run(fuzz), Exits(1));
  EXPECT_GT(parse_number(read("campaign/next-seed")), next_seed);
  EXPECT_THAT(run("fuzz --dir clean --time 1 " + nodes("unfenced", "read fixed")), Exits(0));
}

TEST_F(Search, GivesEachRunItsOwnPortsAlsoWithoutPrivilege) {
  const std::string plain =
      geteuid() == 0 ? "setpriv --reuid=65534 --regid=65534 --clear-groups " : "";
  // That user may not be able to reach the build.
  must(
      "chmod 777 . && build=$(dirname $(command -v fabscope)) && cp -r "
      "$build/{fabscope,lib,race-early_announcement} .");
  if (sh(plain + "unshare --map-root-user --net true").status != 0)
    GTEST_SKIP() << "an ordinary user cannot make a network namespace";
  EXPECT_THAT(
      sh(wrapper() + plain + "env PATH=.:/bin TMPDIR=/tmp ./fabscope host --explore 12 --jobs 4 " +
         nodes("early_announcement", "fixed")),
      Exits(0));
}

TEST_F(Search, ReordersInAPlainRunIfTheScenarioSaysSo) {
  write("reorder.fab", "fault reorder");
  const std::string prefix = "FI_PROVIDER=fabscope " + wrapper();
  EXPECT_THAT(host("--scenario reorder.fab " + nodes("assumed_order"), prefix), Exits(1));
  EXPECT_THAT(host("--scenario reorder.fab " + nodes("assumed_order", "fixed"), prefix), Exits(0));
}

TEST_F(Search, LetsABoundedRetryLoopEnd) {
  write("retry.c", R"(#include <scif.h>
#include <unistd.h>
int main(void) {
  struct scif_portID server = {0, 2050};
  scif_epd_t endpoint = scif_open();
  for (int tries = 25; tries > 0 || FOR_EVER; tries -= !FOR_EVER) {
    if (scif_connect(endpoint, &server) >= 0) return 1;
    usleep(100000);
  }
  return scif_close(endpoint);
})");
  must(
      "for it in 0 1; do cc -g -O2 -DFOR_EVER=$it retry.c $(fabscope host --flags) -o retry$it; "
      "done");
  EXPECT_THAT(host("--patience 1 --node true --node ./retry0"), Exits(0));
  EXPECT_THAT(host("--patience 1 --node true --node ./retry1").out,
              HasSubstr("waits for ever for scif.connect to succeed\n    called by node1.retry1: "
                        "main (retry.c:7)"));
}

}  // namespace
}  // namespace fabscope::test
