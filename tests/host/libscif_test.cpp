// The cases of scif_program.c, between a host and a card.

#include "tests/host/hosting.h"

namespace fabscope::test {
namespace {

std::string both_ends(const std::string& name) {
  return "--node 'scif-program " + name + "' --node 'scif-program " + name + "'";
}

class Libscif : public Hosting {};
class LibscifCase : public Hosting, public ::testing::WithParamInterface<const char*> {};

TEST_P(LibscifCase, PassesAndReplays) {
  EXPECT_THAT(host(both_ends(GetParam())), passes_cleanly());
}

INSTANTIATE_TEST_SUITE_P(Each, LibscifCase,
                         ::testing::Values("refusals", "stream", "rma", "mapping", "replacing",
                                           "polling", "threads", "forking", "interrupted",
                                           "unanswered", "withholding", "recycling", "vanishing",
                                           "sharing"),
                         [](const auto& it) { return it.param; });

TEST_F(Libscif, EightMebibytesInOneCallArriveOnEachSeed) {
  for (const std::string seed : {"1", "2", "3", "4", "5", "6"})
    EXPECT_THAT(sh("fabscope host --seed " + seed + " " + both_ends("big")), passes_cleanly());
}

TEST_F(Libscif, NoTimeoutFiresWhileAProgramIsBusy) {
  write("short.fab", "node host\nscif fabric on host timeout=100ms\nmic card on fabric\n");
  EXPECT_THAT(host("--patience 1 --scenario short.fab " + both_ends("late")), passes_cleanly());
}

TEST_F(Libscif, ThePeerSeesAProgramDie) {
  const Ran ran = host(both_ends("crash"));
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, HasSubstr("the host saw the card go"));
  EXPECT_THAT(ran.out, HasSubstr("FAILED: 1 warning; 1 other failure"));
}

TEST_F(Libscif, ALeakedWindowBlamesItsProgram) {
  EXPECT_THAT(host(both_ends("leak")), Exits(0));
  EXPECT_THAT(charges("scif.window-leak"),
              ElementsAre(HasSubstr("node0.scif-program: the window of 8192 bytes")));
}

TEST_F(Libscif, ASourceWrittenBeforeItsFenceBlamesItsProgram) {
  EXPECT_THAT(host(both_ends("reuse")), Exits(0));
  EXPECT_THAT(charges("scif.buffer-in-use"),
              ElementsAre(HasSubstr("node0.scif-program: 1 byte at")));
}

TEST_F(Libscif, ADeadlockEndsTheRunAndSaysWhoWaits) {
  EXPECT_THAT(host("--patience 1 " + both_ends("deadlock")), Exits(1));
  EXPECT_THAT(charges("stall.blocked"),
              ::testing::UnorderedElementsAre(
                  HasSubstr("node0.scif-program: node0.scif-program waits for ever for data"),
                  HasSubstr("node1.scif-program waits for ever for data")));
}

TEST_F(Libscif, PollingInVainEndsTheRunAndSparesTheReaderOfTheOutput) {
  const Ran ran =
      host("--patience 1 --node 'scif-program watching | cat' --node 'scif-program watching'");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, HasSubstr("raise --patience"));
  EXPECT_THAT(sh("fabscope info --json run.fabcap").out, HasSubstr("raise --patience"));
  EXPECT_THAT(charges("stall.blocked"),
              ::testing::UnorderedElementsAre(
                  HasSubstr("node0.scif-program waits for ever for data by polling"),
                  HasSubstr("node1.scif-program waits for ever for data by polling")));
}

TEST_F(Libscif, RetryingAfterThePeerHasGoneEndsTheRun) {
  EXPECT_THAT(host("--patience 1 " + both_ends("heedless")), Exits(1));
  EXPECT_THAT(charges("stall.blocked"),
              ElementsAre(HasSubstr("node0.scif-program waits for ever")));
}

TEST_F(Libscif, ACardThatIsKilledTakesItsProgramAlong) {
  write("kill.fab",
        "node host\nscif fabric on host\nmic card on fabric\nthread fate on host\n"
        "  wait until name == scif.recv && kind == call times=2\n  kill card\n");
  const Ran ran = host("--scenario kill.fab " + both_ends("deadlock"));
  EXPECT_THAT(ran.out, HasSubstr("FAILED: no findings; 1 other failure"));
  EXPECT_THAT(ran.out, HasSubstr("card: 'scif-program deadlock'"));
}

TEST_F(Libscif, AnInstalledCopyBuildsAndRunsAProgram) {
  write("nodes.c",
        "#include <scif.h>\n"
        // As a program that was linked with Intel's library asks for it.
        "__asm__(\".symver scif_get_nodeIDs,scif_get_nodeIDs@SCIF_0.0\");\n"
        "int main(void) { uint16_t self; return scif_get_nodeIDs(0, 0, &self) != 1; }\n");
  must("mkdir bin && cp " FABSCOPE_BINARY " bin && cp -r $(dirname " FABSCOPE_BINARY ")/lib lib");
  EXPECT_THAT(sh("bin/fabscope host --flags").out, HasSubstr("-L" + path("lib/fabscope").string()));
  must("cc -std=c89 -Wall -Werror nodes.c $(bin/fabscope host --flags) -o nodes");
  EXPECT_THAT(sh("bin/fabscope host --node ./nodes"), passes_cleanly());
  EXPECT_THAT(sh("./nodes").err, HasSubstr("start it with 'fabscope host'"));
}

}  // namespace
}  // namespace fabscope::test
