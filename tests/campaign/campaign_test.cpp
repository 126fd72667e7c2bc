// Campaigns as a user runs them, with the real worker.

#include "fuzz/campaign/journal.h"
#include "fuzz/targets/target_list.h"
#include "tests/campaign/fuzzing_shell.h"

namespace fabscope::test {
namespace {

TEST_F(Fuzzing, StopsAtTheFirstFailureAndLeavesACaptureThatReplays) {
  const Ran ran = sh(std::string(fuzz_defect) +
                     "roce --dir out --time 300 --stop-at-first --json --junit out/r.xml");
  ASSERT_THAT(ran, Exits(1));
  ASSERT_EQ(ran.json().size(), 1U) << ran;
  const std::string capture = ran.json()[0]["capture"];
  EXPECT_EQ(ran.json()[0]["cause"], unmap_rule);
  EXPECT_THAT(sh("fabscope check " + capture).out, HasSubstr(unmap_rule));
  EXPECT_THAT(sh("fabscope replay " + capture + " && fabscope replay --verify out"), Exits(0));
  EXPECT_THAT(read("out/r.xml"), HasSubstr("<failure message=\"mapping.unmap-mismatch"));
  EXPECT_THAT(sh("fabscope fuzz mlx5 --dir out --junit out/r.xml").err, HasSubstr("--force"));

  // Once it is mended the campaign passes, and the folder still has the finding.
  const Ran mended = sh("fabscope fuzz mlx5 --dir out --time 1");
  EXPECT_THAT(mended, Exits(0));
  EXPECT_THAT(mended.err, HasSubstr("1 finding from before"));
  const Ran report = sh("fabscope fuzz report out");
  EXPECT_THAT(report, Exits(1));
  EXPECT_THAT(report.out, HasSubstr(capture));
}

TEST_F(Fuzzing, GoesOnInOneWorkerAndKeepsOneFindingForACause) {
  const Ran ran = sh(std::string(fuzz_defect) + "--dir out --time 500 &" +
                     until("grep -qs 'FABSCOPE SEEN' out/logs/*") +
                     "fabscope fuzz report out | head -1 >running.txt; kill -INT $!; wait $!");
  EXPECT_THAT(read("running.txt"), HasSubstr("the campaign is running"));
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.err, HasSubstr("interrupted"));
  const CampaignReader campaign(path("out"));
  EXPECT_FALSE(campaign.is_running());
  EXPECT_EQ(campaign.jobs().size(), 1U);
  ASSERT_EQ(campaign.findings().size(), 1U);
  EXPECT_GT(campaign.findings()[0].sightings.at("mlx5"), 1U);
  ASSERT_THAT(campaign.curve("mlx5"), Not(IsEmpty()));
  EXPECT_EQ(campaign.curve("mlx5").back().progress.run_count,
            campaign.targets().at(0).progress.run_count);
}

// The supervisor is frozen first, so that the finding is nowhere but in the worker's log.
TEST_F(Fuzzing, LosesNothingToAKill) {
  must(std::string(fuzz_defect) + "--dir out --time 500 &" +
       "until ls out/logs/*.log; do :; done 2>&1; kill -STOP $!;" +
       until("grep -qs 'FABSCOPE FOUND' out/logs/*") + "kill -9 $!; wait $!; true");
  EXPECT_THAT(sh("fabscope fuzz scif-ring --dir out --time 1"), Exits(0));
  const CampaignReader campaign(path("out"));
  ASSERT_EQ(campaign.findings().size(), 1U);
  EXPECT_THAT(sh("fabscope check " + campaign.findings()[0].kept.capture.string()).out,
              HasSubstr(unmap_rule));
  EXPECT_GT(campaign.targets().at(0).progress.run_count, 0U);
  EXPECT_EQ(sh("ls out").out, "campaign.db\ncorpus\nfindings\nlogs\n");
}

// The signal stands for a fault in our code: the sanitizer reports it, and the worker dies.
TEST_F(Fuzzing, KeepsACrashAndGoesOn) {
  const Ran ran = sh(
      "fabscope fuzz mlx5-echo --dir out --time 500 --json &" +
      until("grep -qs INITED out/logs/*") + "kill -SEGV $(cat /proc/$!/task/$!/children);" +
      until("ls out/findings/*.input >&2 && [ $(ls out/logs | wc -l) = 2 ]") + "kill $!; wait $!");
  ASSERT_THAT(ran, Exits(1));
  EXPECT_EQ(ran.json().at(0)["cause"], "crash");
  EXPECT_THAT(read(ran.json()[0]["log"]), HasSubstr("SEGV"));
}

TEST_F(Fuzzing, ResumesAFolderThatHasNoDatabase) {
  must("mkdir -p old/corpus/mlx5 old/findings old/logs; echo x >old/corpus/mlx5/a");
  for (const char* hash : {"0badf00d", "1badf00d"}) {
    const std::string stem = fmt::format("old/findings/mlx5-{}-{}", unmap_rule, hash);
    write(stem + ".input", hash);
    write(stem + ".log", fmt::format("#1\nFABSCOPE FAILURE: {}: as it was\n", unmap_rule));
  }
  EXPECT_THAT(sh("fabscope fuzz report old").out, HasSubstr("seen:     in 2 runs of mlx5"));
  EXPECT_FALSE(std::filesystem::exists(path("old/campaign.db")));
  EXPECT_THAT(sh(std::string(fuzz_defect) + "--dir old --time 300 --stop-at-first"), Exits(1));
  const std::vector<CampaignFinding> findings = CampaignReader(path("old")).findings();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].kept.failure.message, "as it was");
  EXPECT_EQ(read("old/corpus/mlx5/a"), "x\n");
}

TEST_F(Fuzzing, ASearchThatReachesNothingFails) {
  write("a.fab", on_card("heal", "expect reached kind == ring\nexpect reached name == healed"));
  const Ran ran = sh("fabscope fuzz a.fab --dir out --time 1");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, HasSubstr("a.fab:5"));
  EXPECT_THAT(ran.out, Not(HasSubstr("a.fab:6")));
  const Ran report =
      sh("fabscope fuzz merge --dir all out >&2; fabscope fuzz report all --junit all.xml");
  EXPECT_THAT(report, Exits(1));
  EXPECT_THAT(read("all.xml"), HasSubstr("a.fab:5"));
}

TEST_F(Fuzzing, ACampaignThatIsCutShortIsNoPass) {
  const Ran ran = sh("fabscope fuzz usnic btl mlx5 --dir out --time 600 --junit i.xml --json &" +
                     until("grep -qs PROGRESS out/logs/*") + "kill $!; wait $!");
  EXPECT_THAT(ran, Exits(2));
  ASSERT_EQ(ran.json().size(), 3U);
  for (const nlohmann::json& line : ran.json()) EXPECT_EQ(line["verdict"], "inconclusive");
  EXPECT_THAT(read("i.xml"), HasSubstr(R"(tests="3" failures="0" errors="1" skipped="2")"));
  EXPECT_THAT(read("i.xml"), HasSubstr("usnic: the campaign was interrupted"));
  EXPECT_THAT(sh("fabscope fuzz report out --junit r.xml"), Exits(2));
  EXPECT_THAT(read("r.xml"), HasSubstr(R"(skipped="2")"));
  must("fabscope fuzz usnic btl mlx5 --dir out --time 1 && fabscope fuzz report out");
}

TEST_F(Fuzzing, WhatNoRunTriedIsNoPass) {
  write("a.fab", on_card("heal", "fault drop"));
  for (const std::string command : {"a.fab --dir out --time 1", "report out"}) {
    const Ran ran = sh("fabscope fuzz " + command + " --junit a.xml --force --json");
    EXPECT_THAT(ran, Exits(2));
    for (const std::string& report : {ran.out, read("a.xml")}) {
      EXPECT_THAT(report, HasSubstr("a.fab:5: this fault struck nothing"));
    }
  }
  const Ran idle = sh("fabscope fuzz btl scif-ring --defect mlx5.unmap-size --dir idle --time 1");
  EXPECT_THAT(idle, Exits(2));
  EXPECT_THAT(idle.out, HasSubstr("mlx5.unmap-size was not exercised"));
}

// libFuzzer takes the smallest inputs first, and these take longer than the turn.
TEST_F(Fuzzing, AShortTurnStillTriesWhatFailedBefore) {
  must(
      "mkdir -p out/findings out/corpus/scenario-a; for n in {1..40}; do echo $n "
      ">out/corpus/scenario-a/$n; done");
  write("out/findings/scenario-a-stall.blocked-0badf00d.input", std::string(100, 'x'));
  write("out/findings/scenario-a-stall.blocked-0badf00d.log",
        "FABSCOPE FAILURE: stall.blocked: as it was\n");
  write("a.fab", "node a\nthread t on a\n  repeat 40000\n    sleep 1us\n");
  const Ran ran = sh("fabscope fuzz a.fab --dir out --time 1 --json");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_GT(ran.json().at(0)["runs"], 40);
}

TEST_F(Fuzzing, WhatOneRunLeavesOpenIsNoPass) {
  // If the process exits before it posts its receive, the RNR storm never ends.
  write("a.fab", on_cable("conn = roce.connect wire;roce.send conn;wait idle;roce.close conn",
                          "process p on a\nthread receiver in p\n  roce.receive conn\n"
                          "thread quitter in p\n  exit"));
  const Ran searched = sh("fabscope run a.fab --explore 200 --json");
  ASSERT_THAT(searched, Exits(2));
  ASSERT_THAT(sh("for seed in {1..50}; do fabscope run a.fab --seed $seed && exit; done"),
              Exits(0));
  for (const std::string command : {"a.fab --dir out --time 2", "report out"})
    EXPECT_EQ(sh("fabscope fuzz " + command + " --json").json().back()["unexamined"],
              searched.json().at(0)["unexamined"]);
}

TEST_F(Fuzzing, AReportOfNoRunsIsNoPass) {
  must("mkdir -p out/corpus/mlx5");
  EXPECT_THAT(sh("fabscope fuzz report out"), Exits(2));
}

// The first campaigns had no table of what was not tried.
TEST_F(Fuzzing, ReadsAndResumesADatabaseOfTheFirstRelease) {
  must("fabscope fuzz scif-ring --dir out --time 1");
  alter("out/campaign.db", "DROP TABLE gaps");
  must("fabscope fuzz report out && fabscope fuzz scif-ring --dir out --time 1");
  EXPECT_GE(CampaignReader(path("out")).jobs().size(), 2U);
}

// libFuzzer writes this after a minute's suspension too.
TEST_F(Fuzzing, ATimeoutCountsOnlyIfItsInputIsSlowAgain) {
  const CampaignFolder folder{path("out")};
  const JobRecord job{.name = "job", .target = "mlx5", .choice = {"mlx5"}};
  must("mkdir -p out/logs");
  write_whole(folder.log_of(job.name), "SUMMARY: libFuzzer: timeout\n");
  write_whole(folder.artifact_of(job.name), "input");
  Journal slow(folder, job, [](const auto&, const auto&) { return true; });
  slow.read_to_end();
  ASSERT_EQ(slow.unsaved_findings().size(), 1U);
  EXPECT_EQ(slow.unsaved_findings()[0].kept.failure.signature, "crash timeout in mlx5");
  Journal suspended(folder, job, retry_in_worker(""));
  suspended.read_to_end();
  EXPECT_THAT(suspended.unsaved_findings(), IsEmpty());
}

TEST_F(Fuzzing, DrawsItsStatusOnlyOnATerminal) {
  const std::string command = "fabscope fuzz scif-ring --dir out --time 1";
  EXPECT_THAT(sh("TERM=xterm script -qec '" + command + "' /dev/null").out,
              HasSubstr("\r0:00:00 of 0:00:01"));
  EXPECT_THAT(sh(command).err, Not(HasSubstr("\r")));
}

TEST_F(Fuzzing, GivesEveryTargetATurn) {
  const Ran ran = sh("fabscope fuzz --dir out --time 1 --jobs 2 --seed 1 --json");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_EQ(ran.json().size(), list_targets(registry()).size());
  for (const nlohmann::json& line : ran.json()) EXPECT_GT(line["runs"], 0) << line;
}

TEST_F(Fuzzing, SaysWhatIsWrongWithItsInput) {
  must("mkdir empty bad a b; echo 'no database at all' >bad/campaign.db");
  write("a/x.fab", on_card("heal"));
  write("b/x.fab", on_card("heal"));
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"report nowhere", "no such folder"},
           {"report empty", "not the folder of a campaign"},
           {"report bad", "bad/campaign.db: "},
           {"mlx5 --dir bad", "bad/campaign.db: "},
           {"merge", "name the campaign's folder"},
           {"merge out nowhere", "no such folder"},
           {"a/x.fab b/x.fab --dir out", "would share the corpus"},
           {"--dir out --shard 3/2", "give I/N"},
           {"--dir out --shard 1", "give I/N"},
           {"--dir out -- --mem=1G", "need --slurm N"},
           {"--dir out --slurm 2 -- --array=1-9", "comes from --slurm N"}}) {
    const Ran ran = sh("fabscope fuzz " + arguments);
    EXPECT_THAT(ran, Exits(2)) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(message)) << arguments;
  }
  EXPECT_FALSE(std::filesystem::exists(path("out")));
}

}  // namespace
}  // namespace fabscope::test
