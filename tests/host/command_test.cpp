// `fabscope host` itself: what it reports, and what it leaves behind.

#include "tests/host/hosting.h"

namespace fabscope::test {
namespace {

class HostCommand : public Hosting {
 protected:
  /// Sends the signal to a run of two blocked programs and a daemon: to Fabscope alone, or, as a
  /// terminal does, to the whole job.
  Ran stop_with(const std::string& signal, bool whole_job) {
    write("stop.sh", R"sh(
set -m
mkdir tmp
TMPDIR=$PWD/tmp fabscope host -o run.fabcap --patience 0 \
  --node 'echo $$ >>ids; exec scif-program deadlock' \
  --node 'trap "" TERM; (setsid sleep 600 & echo $! >>ids); echo $$ >>ids; exec scif-program deadlock' &
host=$!
until [ "$(fabscope events run.fabcap --json --filter 'name == scif.recv' 2>/dev/null | wc -l)" = 2 ]; do
  kill -0 $host || exit
  sleep 0.1
done
stat -c 'mode %a' tmp/*
kill -$1 -- $2$host
wait $host
echo "status $?"
if [ "$1" = KILL ]; then for try in $(seq 600); do [ -z "$(ls tmp)" ] || sleep 0.1; done; fi
echo "of $(wc -l <ids) left:" $(ls tmp) $(for id in $(cat ids); do ls -d /proc/$id; done 2>/dev/null) .
)sh");
    return sh("bash stop.sh " + signal + (whole_job ? " -" : ""));
  }
};

TEST_F(HostCommand, OutputPassesThroughAndFailuresAreNamed) {
  const Ran ran = host("--node 'echo out; echo err >&2' --node 'exit 7'");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, ::testing::StartsWith("out\n"));
  EXPECT_THAT(ran.out, HasSubstr("node1: 'exit 7' exited with status 7"));
  EXPECT_THAT(ran.err, ::testing::StartsWith("err\n"));
  const nlohmann::json report = host("--json --node true --node 'kill -SEGV $$'").json().at(0);
  EXPECT_EQ(report["passed"], false);
  EXPECT_EQ(report["commands"][0]["status"], 0);
  EXPECT_EQ(report["commands"][1]["status"], 139);
  EXPECT_THAT(host("--node 'exit 139'").out, HasSubstr("status 139, as after signal 11"));
}

TEST_F(HostCommand, BadUsageStartsNothing) {
  write("one.fab", "node only\n");
  write("bad.fab", "\nfault dorp\n");
  write("taken.fabcap", "precious");
  for (const auto& [arguments, error] : std::map<std::string, std::string>{
           {"", "--node"},
           {"--scenario one.fab --node 'touch ran' --node true", "1 node, too few for 2 commands"},
           {"--scenario bad.fab --node 'touch ran'", "bad.fab:2:7"},
           {"-o taken.fabcap --node 'touch ran'", "--force"}}) {
    const Ran ran = sh("fabscope host " + arguments);
    EXPECT_THAT(ran, Exits(2));
    EXPECT_THAT(ran.err, HasSubstr(error));
  }
  EXPECT_FALSE(std::filesystem::exists(path("ran")));
  EXPECT_THAT(sh("fabscope host --scenario one.fab --node 'scif-program leak'").out,
              HasSubstr("its node has no SCIF"));
}

TEST_F(HostCommand, AWaitOutsideTheMachineIsNamedToo) {
  EXPECT_THAT(host("--patience 1 --node 'mkfifo pipe; cat <>pipe'"), Exits(1));
  EXPECT_THAT(charges("stall.blocked"),
              ElementsAre(HasSubstr("node0.cat waits for ever for input on its descriptor 0")));
}

class HostJob : public HostCommand, public ::testing::WithParamInterface<bool> {};

INSTANTIATE_TEST_SUITE_P(Signalled, HostJob, ::testing::Bool(),
                         [](const auto& it) { return it.param ? "Whole" : "AtItsHead"; });

TEST_P(HostJob, AnInterruptLeavesOnlyAWholeCapture) {
  const Ran ran = stop_with("INT", GetParam());
  EXPECT_THAT(ran.out, HasSubstr("mode 700\n"));
  EXPECT_THAT(ran.out, HasSubstr("status 130\nof 3 left: .\n"));
  EXPECT_EQ(sh("fabscope info --json run.fabcap").json().at(0)["complete"], true);
  EXPECT_THAT(sh("fabscope replay run.fabcap"), Exits(0));
}

TEST_P(HostJob, BeingKilledLeavesOnlyAPrefixThatReplays) {
  EXPECT_THAT(stop_with("KILL", GetParam()).out, HasSubstr("status 137\nof 3 left: .\n"));
  const Ran replayed = sh("fabscope replay run.fabcap");
  EXPECT_THAT(replayed, Exits(2));
  EXPECT_THAT(replayed.out, ::testing::AllOf(HasSubstr("reproduced"), HasSubstr("is incomplete")));
}

}  // namespace
}  // namespace fabscope::test
