// Debian's own verbs programs, and the cases of verbs_program.c.

#include <unistd.h>

#include "core/base/text.h"
#include "tests/host/hosting.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;

/// A server, and a client that takes its address.
struct Pair {
  std::string server;
  std::string client;
  /// The client has to wait for a TCP port, however slowly the server starts.
  bool uses_tcp = true;
};

std::ostream& operator<<(std::ostream& stream, const Pair& pair) { return stream << pair.client; }

Pair both(const std::string& command) {
  return {command, command + " 192.0.2.1", !command.ends_with("-R")};
}

class Verbs : public PrivateNetwork {
 protected:
  /// With no privilege, also when the tests have it.
  Ran host_plainly(const std::string& arguments) {
    const std::string plain =
        geteuid() == 0 ? "setpriv --bounding-set=-all --inh-caps=-all --no-new-privs " : "";
    return host(arguments, wrapper() + plain);
  }

  Ran run_pair(const Pair& pair, const std::string& options = "") {
    const char* wait =
        pair.uses_tcp ? "until grep -q \" 0A \" /proc/net/tcp*; do sleep 0.02; done; " : "";
    return host_plainly(
        fmt::format("{} --node '{}' --node '{}{}'", options, pair.server, wait, pair.client));
  }

  Ran run_case(const std::string& name) {
    return host_plainly(fmt::format("--patience 1 --node 'verbs-program {}'", name));
  }
};

std::vector<Pair> debians_programs() {
  std::vector<Pair> all{{"rping -s -C 5 -V", "rping -c -C 5 -V -a 127.0.0.1", false},
                        {"ucmatose -c 3", "ucmatose -c 3 -s 192.0.2.1", false},
                        {"rstream -T v -T b -C 4 -I 4 -S 9000",
                         "rstream -T v -T b -C 4 -I 4 -S 9000 -s 192.0.2.1", false},
                        both("ibv_rc_pingpong -g 1 -n 20 -N"),
                        both("fi_pingpong -p verbs -e msg -c -I 5 -S 5000"),
                        both("ucx_perftest -t tag_lat -n 20 -w 2"),
                        both("ucx_perftest -t ucp_put_bw -n 20 -w 2 -s 20000")};
  for (const char* kind : {"rc", "uc", "ud", "srq"})
    for (const char* events : {"", " -e"})
      all.push_back(both(fmt::format("ibv_{}_pingpong -g 0 -c -n 20{}", kind, events)));
  for (const char* verb : {"send", "write", "read", "atomic"})
    for (const char* test : {"bw", "lat"})
      for (const char* manager : {"", " -R"})
        all.push_back(both(fmt::format("ib_{}_{} -F -n 20{}", verb, test, manager)));
  return all;
}

class DebiansPrograms : public Verbs, public ::testing::WithParamInterface<Pair> {};
INSTANTIATE_TEST_SUITE_P(Each, DebiansPrograms, ::testing::ValuesIn(debians_programs()));

TEST_P(DebiansPrograms, PassAndReplay) {
  if (lacks(split(GetParam().server, ' ').front())) return;
  EXPECT_THAT(run_pair(GetParam()), Exits(0));
  // UCX would also pass over shared memory.
  EXPECT_GE(
      sh("fabscope events --json run.fabcap --filter 'action == sent && bth.psn'").json().size(),
      20);
}

TEST_F(Verbs, EachNodeHasTheDeviceAtItsAddress) {
  const Ran ran = host_plainly("--node true --node 'ibv_devinfo -v'");
  EXPECT_THAT(ran, passes_cleanly());
  EXPECT_THAT(ran.out, AllOf(HasSubstr("hca_id:\tfabscope0"), HasSubstr("PORT_ACTIVE"),
                             HasSubstr("::ffff:192.0.2.2, RoCE v2")));
}

TEST_F(Verbs, AnExportDissectsAndChecksClean) {
  if (lacks("tshark")) return;
  ASSERT_THAT(run_pair(debians_programs()[0]), passes_cleanly());
  must("fabscope export run.fabcap -o run.pcapng");
  EXPECT_THAT(sh("fabscope check run.pcapng"), passes_cleanly());
  const std::string lines = sh("tshark -r run.pcapng").out;
  for (const char* name : {"CM: ConnectRequest", "CM: ConnectReply", "CM: ReadyToUse",
                           "CM: DisconnectRequest", "RC RDMA Read Request", "RC Send Only"})
    EXPECT_THAT(lines, HasSubstr(name));
  EXPECT_EQ(sh("tshark -r run.pcapng -Y _ws.malformed").out, "");
  EXPECT_EQ(
      sh("tshark -r run.pcapng -Y infiniband.cm.req -T fields -e infiniband.cm.req.ip_cm.dip4 "
         "-e infiniband.cm.req.serviceid.dport")
          .out,
      "192.0.2.1\t0x1c06\n");
}

TEST_F(Verbs, LostPacketsAreRecovered) {
  write("lossy.fab", "fault drop where bth.opcode == send_middle nth=3 times=2\n");
  EXPECT_THAT(run_pair(both("ibv_rc_pingpong -g 0 -c -n 5"), "--scenario lossy.fab"), Exits(0));
  EXPECT_THAT(findings("roce.go-back-n"), Not(IsEmpty()));
}

TEST_F(Verbs, PerftestsOwnHangIsExplained) {
  if (lacks("ib_read_bw")) return;
  EXPECT_THAT(run_pair(both("ib_read_bw -F -s 64 -q 8 -l 16 -n 640 -e"), "--patience 1"), Exits(1));
  EXPECT_THAT(charges("verbs.missed-completions"),
              ElementsAre(HasSubstr(
                  "node1.ib_read_bw: node1.ib_read_bw sleeps on channel0 while cq0 has")));
}

TEST_F(Verbs, AMissingGidIndexIsNamed) {
  EXPECT_THAT(run_pair(both("ibv_rc_pingpong")), Exits(1));
  EXPECT_THAT(charges("verbs.bad-address"), ElementsAre(HasSubstr("is_global is 0")));
}

TEST_F(Verbs, CorrectUsesRaiseNothing) {
  for (const char* name : {"spin", "reuse-rightly", "descriptors", "reject", "slow-receiver"})
    EXPECT_THAT(run_case(name), passes_cleanly()) << name;
  EXPECT_THAT(run_case("batches"), Exits(0));
}

TEST_F(Verbs, WhatIsNotOfferedIsNamed) {
  EXPECT_THAT(run_case("unsupported"), Exits(0));
  EXPECT_THAT(charges("verbs.unsupported"),
              ElementsAre(HasSubstr("ibv_alloc_mw"), HasSubstr("ibv_import_pd"),
                          HasSubstr("ibv_attach_mcast")));
}

TEST_F(Verbs, MistakesBlameTheirProgram) {
  for (const auto& [name, rule, words] :
       {std::array{"reuse", "verbs.buffer-in-use", "were changed or freed"},
        std::array{"unmap", "verbs.buffer-in-use", "has freed or unmapped"},
        std::array{"deregister", "verbs.region-in-use", "has not completed"},
        std::array{"unacknowledged", "stall.blocked", "the acknowledgement of the events"},
        std::array{"no-receive", "verbs.hang", "has no receive posted"}}) {
    EXPECT_THAT(run_case(name), Exits(1)) << name;
    EXPECT_THAT(charges(rule),
                Contains(AllOf(::testing::StartsWith("node0.verbs-program: "), HasSubstr(words))));
  }
}

TEST_F(Verbs, LeaksAndRefusalsAreWarnings) {
  EXPECT_THAT(run_case("leak"), Exits(0));
  EXPECT_THAT(charges("verbs.destroy-order"), ElementsAre(HasSubstr("ibv_dealloc_pd on pd0")));
  EXPECT_THAT(charges("verbs.refused"), ElementsAre(HasSubstr("are not all mapped")));
  EXPECT_THAT(charges("verbs.leak"), ElementsAre(HasSubstr("node0.verbs-program: context0: 3 of")));
}

TEST_F(Verbs, ANodeWithNoAdapterListsNone) {
  write("bare.fab", "node a\n");
  EXPECT_THAT(host_plainly("--scenario bare.fab --node ibv_devinfo").err,
              HasSubstr("No IB devices"));
}

class Abridged : public Verbs {
 protected:
  Ran record(const std::string& options, const std::string& name) {
    return sh(fmt::format("{}fabscope host --force -o run.fabcap {} --node 'verbs-program {}'",
                          wrapper(), options, name));
  }
  [[nodiscard]] std::vector<nlohmann::json> events(const std::string& filter) const {
    return sh(fmt::format("fabscope events --json run.fabcap --filter '{}'", filter)).json();
  }
};

TEST_F(Abridged, HeadersKeepEveryPacketAndNoClaimToReplay) {
  if (lacks("tshark")) return;
  ASSERT_THAT(record("--headers-only", "spin"), passes_cleanly());
  // Seven WRITEs of 32 packets, each of 1,082 bytes unless it is the first.
  EXPECT_EQ(events("action == sent && frame.len == 1082").size(), 7 * 31);
  must("fabscope export run.fabcap -o run.pcapng");
  EXPECT_EQ(sh("tshark -r run.pcapng -Y 'frame.len == 1082' -T fields -e frame.cap_len | uniq").out,
            "128\n");
  for (const char* command : {"check", "replay", "replay --verify"})
    EXPECT_THAT(sh(fmt::format("fabscope {} run.fabcap", command)), Exits(2)) << command;
}

TEST_F(Abridged, TheLastPartKeepsItsObjectsAndTheFailure) {
  ASSERT_THAT(record("--last 60", "reuse"), Exits(1));
  EXPECT_LT(events("seq > 0").size(), 120);
  EXPECT_EQ(events("action == created && name == qp-0x111").size(), 1);
  EXPECT_EQ(events("action == destroyed && object == qp-0x111").size(), 1);
  const Ran checked = sh("fabscope check run.fabcap");
  EXPECT_THAT(checked, Exits(1));
  EXPECT_THAT(checked.out, HasSubstr("verbs.buffer-in-use blamed node0.verbs-program"));
  EXPECT_THAT(sh("fabscope host --last 5 --node true"), Exits(2));
}

}  // namespace
}  // namespace fabscope::test
