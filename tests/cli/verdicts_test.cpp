// One verdict: what the text says, JSON, JUnit, the exit status and the capture say too.

#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;

class OneVerdict : public Shell {
 protected:
  static constexpr const char* record_race =
      "fabscope run gpudirect-revoke --set waits=no --explore 1000 -o race.fabcap; [ $? = 1 ]";

  /// Runs the command for text, for JSON and for JUnit. Each has to give the answer and its reason.
  void expect_verdict(const std::string& command, Answer answer, const std::string& reason) const {
    SCOPED_TRACE(command);
    const int status = std::to_underlying(answer);
    const Ran text = sh(fmt::format("fabscope {} --junit report.xml --force", command));
    EXPECT_THAT(text, Exits(status));
    EXPECT_THAT(text.out, HasSubstr(reason));
    EXPECT_THAT(read("report.xml"),
                AllOf(HasSubstr(reason), HasSubstr(fmt::format(R"(failures="{:d}" errors="{:d}")",
                                                               answer == Answer::fail,
                                                               answer == Answer::inconclusive))));
    const Ran json = sh(fmt::format("fabscope {} --json {}", command,
                                    command.starts_with("check") ? "--summary" : ""));
    EXPECT_THAT(json, Exits(status));
    ASSERT_THAT(json.json(), Not(IsEmpty()));
    EXPECT_EQ(json.json().back()["verdict"], name_of(answer));
    EXPECT_EQ(json.json().back()["passed"], answer == Answer::pass);
    EXPECT_THAT(json.json().back().dump(), HasSubstr(reason));
  }

  /// The same for a run, and then for the capture that it leaves.
  void expect_run(const std::string& arguments, Answer answer, const std::string& reason) const {
    expect_verdict("run " + arguments, answer, reason);
    static_cast<void>(sh(fmt::format("fabscope run {} -o run.fabcap --force", arguments)));
    expect_verdict("check run.fabcap", answer, reason);
    const Ran info = sh("fabscope info run.fabcap --json");
    EXPECT_THAT(info, Exits(0));
    EXPECT_EQ(info.json().at(0)["verdict"], name_of(answer));
    EXPECT_THAT(info.out, HasSubstr(reason));
  }
};

TEST_F(OneVerdict, AFailureThatIsNoFindingIsStoredAndTold) {
  write("a.fab", on_cable("conn = roce.connect wire;roce.send conn -> -EINVAL;roce.close conn"));
  expect_run("a.fab", Answer::fail, "a.fab:6: roce.send gave 0, not -EINVAL");
  const nlohmann::json line = sh("fabscope check run.fabcap --json").json().back();
  EXPECT_EQ(line["rule"], "verdict.failure");
  EXPECT_EQ(line["severity"], "error");
  EXPECT_EQ(line["verdict"], "fail");

  remove_table_checksums("run.fabcap");
  expect_verdict("check run.fabcap", Answer::fail, "failed an expectation");
  expect_verdict("replay run.fabcap --verify", Answer::fail, "gave 0, not -EINVAL");

  write("b.fab", on_cable("heal", "expect reached kind == ring"));
  expect_run("b.fab --explore 5", Answer::fail, "none of 5 runs has an event");
}

TEST_F(OneVerdict, APassSaysWhatItReached) {
  expect_run("gpudirect-revoke --explore 10", Answer::pass, "explored 10 schedules");
}

TEST_F(OneVerdict, ReplaySaysThatItReproducedErrors) {
  must(record_race);
  expect_verdict("replay race.fabcap", Answer::pass, "and 2 errors; the run fails");
  EXPECT_THAT(read("report.xml"), HasSubstr("error mapping.stale-dma"));
}

TEST_F(OneVerdict, AFilterSaysWhatItLeavesOut) {
  must(record_race);
  expect_verdict("check race.fabcap --filter 'kind == lock'", Answer::pass, "leave out 2 errors");
  expect_verdict("check race.fabcap --filter 'ip.src == 10.9.9.9'", Answer::inconclusive,
                 "nothing in it matches");
}

TEST_F(OneVerdict, FailOnAddsToTheDefault) {
  must(record_race);
  expect_verdict("check race.fabcap --fail-on roce.loss", Answer::fail, "mapping.stale-dma");
  must("fabscope run mlx5-lost-packet -o lost.fabcap");
  expect_verdict("check lost.fabcap --fail-on roce.loss", Answer::fail, "roce.loss");
}

TEST_F(OneVerdict, AFailureStandsBesideInputThatCannotBeUsed) {
  must(record_race);
  must("fabscope run roce-rnr -o good.fabcap; echo x > broken.fabcap");
  for (const std::string command : {"check", "replay --verify"}) {
    EXPECT_THAT(sh("fabscope " + command + " missing.fabcap race.fabcap"), Exits(1));
    EXPECT_THAT(sh("fabscope " + command + " good.fabcap missing.fabcap"), Exits(2));
  }
}

TEST_F(OneVerdict, AFaultThatStruckNothingIsNoPass) {
  const std::string lines =
      "conn = roce.connect wire;roce.receive conn;roce.send conn;wait idle;roce.close conn";
  write("a.fab", on_cable(lines, "fault drop nth=50"));
  expect_run("a.fab", Answer::inconclusive, "a.fab:10: this fault struck nothing");
  expect_run("a.fab --explore 10", Answer::inconclusive, "a.fab:10: this fault struck nothing");

  expect_verdict("replay run.fabcap --verify", Answer::inconclusive, "struck nothing");

  // One seed may be unlucky, and a rate of 0 turns the fault off.
  write("b.fab", on_cable(lines, "param p = 0.001%\nfault drop rate=p"));
  expect_run("b.fab", Answer::pass, "b.fab:11: this fault struck nothing with this seed");
  expect_verdict("run b.fab --explore 10", Answer::inconclusive, "struck nothing");
  expect_verdict("run b.fab --explore 10 --set p=0%", Answer::pass, "explored 10");
  expect_verdict("run b.fab --explore 50 --set p=10%", Answer::pass, "explored 50");
}

TEST_F(OneVerdict, AMisspeltNameIsAMistake) {
  const std::string lines = "conn = roce.connect wire;roce.close conn";
  for (const auto& [line, message] : std::map<std::string, std::string>{
           {"fault drop where object == wier", "'wier'; did you mean 'wire'?"},
           {"expect reached name == recieve", "'recieve'; did you mean 'receive'?"},
           {"expect never name == compelte", "'compelte'; did you mean 'complete'?"},
           {"expect never object == con && action == destroyed", "'con'; did you mean 'conn'?"},
           {"expect never name in {ERR, roce.sned}", "'roce.sned'; did you mean 'roce.send'?"},
           {"expect never actor == wire.naer", "'wire.naer'; did you mean 'wire.near'?"},
           {"expect never name contains compelte", "'compelte'; did you mean 'complete'?"},
           {"expect never object == wire/xyzzy", "'xyzzy'"},
           {"expect never name == free_callback", "'free_callback'"}}) {
    write("a.fab", on_cable(lines, line));
    for (const std::string command : {"run a.fab -o a.fabcap", "fuzz a.fab --dir out"}) {
      const Ran ran = sh("fabscope " + command);
      EXPECT_THAT(ran, Exits(2)) << line;
      EXPECT_EQ(sh("ls").out, "a.fab\n");
      EXPECT_THAT(ran.err, HasSubstr("a.fab:7: no event or object has the name " + message));
    }
  }
  write("a.fab", on_cable(lines,
                          "expect never name in {complete, timed-out, roce.send} || object == "
                          "qp-0x77 || name contains compl || actor contains wire.f && seq == 0"));
  EXPECT_THAT(sh("fabscope run a.fab"), Exits(0));
}

TEST_F(OneVerdict, ADefectThatWasNotExercisedIsNoPass) {
  expect_run("btl-hello --defect mlx5.unmap-size", Answer::inconclusive,
             "mlx5.unmap-size was not exercised");
}

TEST_F(OneVerdict, ACallThatWasNeverMadeIsNoPass) {
  write("a.fab", on_card("conn = mlx5.create card tx_size=0x40000000;mlx5.send conn"));
  expect_run("a.fab", Answer::inconclusive, "a.fab:5: this call was never made");
  write("a.fab", on_card("conn = mlx5.create card tx_size=0x40000000;mlx5.send conn -> -EBADF"));
  EXPECT_THAT(sh("fabscope run a.fab --explore 5"), Exits(0));
}

TEST_F(OneVerdict, ACommandThatShowsPartOfATraceSaysSo) {
  must("fabscope run mlx5-lossy -o whole.fabcap; cp whole.fabcap a.fabcap");
  alter("a.fabcap", "UPDATE batches SET payload = x'00' WHERE first_seq = 193");
  for (const std::string command :
       {"info a.fabcap", "events a.fabcap", "state a.fabcap", "export a.fabcap -o a.csv",
        "sql a.fabcap 'SELECT count(*) FROM events'", "diff a.fabcap a.fabcap",
        "diff a.fabcap whole.fabcap"}) {
    const Ran ran = sh("fabscope " + command);
    EXPECT_THAT(ran, Exits(2)) << command;
    EXPECT_THAT(ran.out, Not(IsEmpty())) << command;
    EXPECT_THAT(ran.err, HasSubstr("a.fabcap: the capture is damaged at event 193")) << command;
  }
  EXPECT_EQ(sh("fabscope diff a.fabcap a.fabcap --json").json().at(0)["same"], false);
  EXPECT_THAT(sh("fabscope run roce-rnr -o b.fabcap; fabscope diff a.fabcap b.fabcap"), Exits(1));
}

TEST_F(OneVerdict, AnImportKeepsWhatItCouldNotRead) {
  const std::string whole = Traffic().sends({1, 2, 3}).answer(3).pcap();
  write("cut.pcap", whole.substr(0, whole.size() - 5));
  EXPECT_THAT(sh("fabscope import cut.pcap -o a.fabcap"), Exits(2));
  for (const std::string command : {"check cut.pcap", "check a.fabcap", "replay a.fabcap"})
    expect_verdict(command, Answer::inconclusive, "cut short");
}

TEST_F(OneVerdict, NoOutputReplacesAnInput) {
  must(
      "fabscope explain roce-rnr > s.fab; fabscope run s.fab -o a.fabcap; cp s.fab p.so; ln s.fab "
      "link; "
      "mkdir d; cp a.fabcap d/; touch d/campaign.db");
  const std::string before = sh("cksum s.fab p.so a.fabcap d/*").out;
  for (const std::string command :
       {"fuzz s.fab --dir d --junit s.fab", "fuzz --dir d --junit s.fab -- s.fab",
        "fuzz s.fab --dir d --junit d/campaign.db", "fuzz s.fab --dir d --module p.so --junit p.so",
        "run s.fab --module p.so -o p.so", "run s.fab -o link", "check a.fabcap --junit a.fabcap",
        "check - --junit a.fabcap < a.fabcap", "replay d --junit d/a.fabcap",
        "minimize a.fabcap --module p.so -o p.so", "open s.fab --module p.so --screenshot p.so",
        "host --scenario s.fab --node true --junit s.fab", "host --node './p.so 1' -o p.so"}) {
    const std::size_t space = command.find(' ');
    const Ran ran =
        sh(fmt::format("fabscope {} --force{}", command.substr(0, space), command.substr(space)));
    EXPECT_THAT(ran, Exits(2)) << command;
    EXPECT_THAT(ran.err, HasSubstr("this is an input")) << command;
  }
  EXPECT_EQ(sh("cksum s.fab p.so a.fabcap d/*").out, before);
}

TEST_F(OneVerdict, AnInterruptedCommandLeavesNoEmptyOutput) {
  write("old.fabcap", "precious");
  // Without job control, bash has what it starts in the background ignore SIGINT.
  const std::string search = "set -m; fabscope run mlx5-echo --explore 1000000000 --junit a.xml ";
  const auto once = [](const char* file) {
    return fmt::format(" & until ls {}; do sleep 0.01; done &>/dev/null;", file);
  };
  EXPECT_THAT(sh(search + "-o a.fabcap" + once("a.fabcap") + "kill -INT $!; wait $!"), Exits(130));
  EXPECT_THAT(sh(search + "-o old.fabcap --force" + once("*.partial") + "kill $!; wait $!"),
              Exits(143));
  EXPECT_EQ(sh("ls").out, "old.fabcap\n");
  EXPECT_EQ(read("old.fabcap"), "precious");
}

}  // namespace
}  // namespace fabscope::test
