// A hosted run passes only if its programs used the machine, and ended well.

#include "tests/host/hosting.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;

class HostVerdict : public Hosting {
 protected:
  /// `./ends HOW` makes a call, and then exits with that status, or raises the signal -HOW.
  void build_ends() {
    write("ends.c", R"(#include <scif.h>
#include <signal.h>
#include <stdlib.h>
int main(int count, char** arguments) {
  uint16_t self;
  int how = atoi(arguments[1]);
  scif_get_nodeIDs(0, 0, &self);
  if (how < 0) raise(-how);
  return how;
})");
    must("cc ends.c $(fabscope host --flags) -o ends");
  }

  /// `./old-kernel COMMAND...` runs that without `pidfd_open`.
  void build_old_kernel() {
    write("old.c", R"(#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "app/host/libraries/wire/linux_numbers.h"
int main(int count, char** arguments) {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                               BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pidfd_open, 0, 1),
                               BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS),
                               BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {4, code};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
    return 99;
  return execvp(arguments[1], arguments + 1);
})");
    must("cc -I'" FABSCOPE_SOURCE_DIR "' old.c -o old-kernel");
  }

  [[nodiscard]] std::string stored_verdict() const {
    return sh("fabscope info --json run.fabcap").json().at(0)["verdict"];
  }
};

TEST_F(HostVerdict, ProgramsThatMakeNoCallExerciseNothing) {
  const Ran ran = host("--node true");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out, HasSubstr("nothing was exercised"));
  EXPECT_EQ(stored_verdict(), "inconclusive");
}

TEST_F(HostVerdict, AFailedCommandIsStoredAndTold) {
  EXPECT_THAT(host("--node 'fi_info -p fabscope; exit 3'"), Exits(1));
  const Ran checked = sh("fabscope check run.fabcap");
  EXPECT_THAT(checked, Exits(1));
  EXPECT_THAT(checked.out, HasSubstr("exited with status 3"));
  EXPECT_THAT(sh("fabscope info --json run.fabcap"), Exits(0));
  EXPECT_EQ(stored_verdict(), "fail");
  EXPECT_THAT(sh("fabscope replay --verify run.fabcap"), Exits(2));
}

TEST_F(HostVerdict, AProgramHasToChooseOurProvider) {
  for (const std::string line : {"FI_PROVIDER=fabscope fi_info", "fi_info -p fabscope | cat"})
    EXPECT_THAT(host("--node '" + line + "' --node true"), Exits(0));
  // The first asks every provider, and the second never asks ours.
  for (const std::string line : {"fi_info -t FI_EP_DGRAM", "fi_info -p udp"}) {
    const Ran ran = host("--node 'fi_info -p fabscope' --node '" + line + "'");
    EXPECT_THAT(ran, Exits(2));
    EXPECT_THAT(ran.out, HasSubstr("node1: fi_info used libfabric without choosing"));
  }
}

TEST_F(HostVerdict, AStaticProgramBesideAnotherIsNoPass) {
  write("alone.c", "int main(void) { return 0; }\n");
  must("cc -static alone.c -o alone");
  const Ran ran = host("--node 'fi_info -p fabscope' --node ./alone");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out, HasSubstr("node1: './alone' made no call"));
}

TEST_F(HostVerdict, AFailureThatTheShellDropsFailsTheRun) {
  build_ends();
  build_old_kernel();
  for (const std::string wrapper : {"", "./old-kernel "}) {
    for (const std::string line :
         {"./ends 3 | cat", "./ends 3 & ./ends 0; wait", "./ends 3; true"}) {
      const Ran ran = host("--node '" + line + "'", wrapper);
      EXPECT_THAT(ran, Exits(1));
      EXPECT_THAT(ran.out, HasSubstr("node0: ends exited with status 3, which the status of"));
      EXPECT_THAT(sh("fabscope check run.fabcap"), Exits(1));
    }
    EXPECT_THAT(host("--node './ends 0 | cat'", wrapper), passes_cleanly());
  }
}

TEST_F(HostVerdict, AnErrorThatMayBeMeantPassesOnlyIfCommandsAreTrusted) {
  build_ends();
  write("piped.sh", "./ends 3 | cat\n");
  write("forks.c", R"(#include <scif.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
  uint16_t self;
  if (fork() != 0) return wait(0) < 0;
  scif_get_nodeIDs(0, 0, &self);
  return 3;
})");
  must("cc forks.c $(fabscope host --flags) -o forks");
  for (const std::string line :
       {"timeout 60 ./ends 3 | cat", "echo waiting until ready; ./ends 3 | cat",
        "cd . || exit 1; ./ends 3 | tee log", "sh piped.sh", "./ends 3 || ./ends 0", "! ./ends 3",
        "./forks"}) {
    const Ran ran = host("--node '" + line + "'");
    EXPECT_THAT(ran, Exits(2)) << line;
    EXPECT_THAT(ran.out, AllOf(HasSubstr("exited with status 3"), HasSubstr("--trust-commands")));
    EXPECT_EQ(stored_verdict(), "inconclusive") << line;
    EXPECT_THAT(host("--trust-commands --node '" + line + "'"), passes_cleanly()) << line;
  }
}

TEST_F(HostVerdict, TrustExcusesNeitherAFailedCommandNorADeath) {
  build_ends();
  EXPECT_THAT(host("--trust-commands --node './ends 3 | cat'"), passes_cleanly());
  EXPECT_THAT(host("--trust-commands --node './ends 3'"), Exits(1));
  const Ran crashed = host("--trust-commands --node '! ./ends -11'");
  EXPECT_THAT(crashed, Exits(crashed.out.contains("killed by signal 11") ? 1 : 2));
}

TEST_F(HostVerdict, ADeathThatTheShellDropsIsNoPass) {
  build_ends();
  build_old_kernel();
  for (const std::string line : {"./ends -11 | cat", "./ends -11 & ./ends 0; wait"}) {
    // Only a recent kernel tells us how it died.
    const Ran ran = host("--node '" + line + "'");
    const bool is_told = ran.out.contains("ends was killed by signal 11");
    EXPECT_THAT(ran, Exits(is_told ? 1 : 2));
    const Ran untold = host("--node '" + line + "'", "./old-kernel ");
    EXPECT_THAT(untold, Exits(2));
    EXPECT_THAT(untold.out, HasSubstr("node0: ends crashed, was killed or called _exit"));
  }
  const Ran killed = host("--node './ends -9 & ./ends 0; wait'");
  EXPECT_THAT(killed, Exits(2));
  EXPECT_THAT(killed.out, AllOf(HasSubstr("node0: ends"), HasSubstr("was killed")));
}

TEST_F(HostVerdict, AServerThatIsLeftRunningIsNotHeldAgainstTheRun) {
  build_ends();
  const Ran ran = host(
      "--patience 0 --node './ends -19 & until grep -q \"(stopped)\" /proc/$!/status; do sleep "
      "0.01; done'");
  EXPECT_THAT(ran, passes_cleanly());
}

TEST_F(HostVerdict, AnInterruptedRunIsNoPassThoughItsCommandSucceeds) {
  write("stop.sh", R"sh(
fabscope host -o run.fabcap --patience 0 \
  --node 'trap "exit 0" TERM; fi_info -p fabscope; touch ready; sleep 600 & wait' &
until [ -e ready ]; do kill -0 $! || exit; sleep 0.05; done
kill $!
wait $!
)sh");
  const Ran ran = sh("bash stop.sh");
  EXPECT_THAT(ran, Exits(143));
  EXPECT_THAT(ran.out, HasSubstr("the run was interrupted by signal 15"));
  EXPECT_EQ(stored_verdict(), "inconclusive");
  EXPECT_THAT(sh("fabscope check run.fabcap"), Exits(2));
}

}  // namespace
}  // namespace fabscope::test
