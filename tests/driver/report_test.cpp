// What `fuzz --module` reports: coverage, causes, a baseline and SARIF.

#include <set>

#include "tests/driver/reported.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;

class Report : public Reported {
 protected:
  void build(std::string_view options) const {
    must(fmt::format("fabscope driver build src/reported.c {} -o it.so --force", options));
  }
  [[nodiscard]] Ran fuzz(std::string_view options) const {
    return sh(
        fmt::format("fabscope fuzz it.fab --module it.so --dir out --time 1 --seed 1 {}", options));
  }
  [[nodiscard]] std::string lcov_line(std::string_view text, int count) const {
    return fmt::format("\nDA:{},{}\n", line_with(text), count);
  }
};

TEST_F(Report, CoverageIsOfTheUsersLinesAndNamesWhatNoRunReached) {
  build("");
  const Ran ran = fuzz("--lcov it.info");
  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(
      ran.out,
      AllOf(HasSubstr("8 of 9 functions, and 0 of their 3 error paths"),
            HasSubstr("never called: never_called\n"),
            HasSubstr(fmt::format("never taken in make: line {} (-EBUSY), line {} (-ENOMEM)\n",
                                  line_with("-EBUSY"), line_with("-ENOMEM"))),
            HasSubstr(fmt::format("line {} (-ENOTTY)\n", line_with("-ENOTTY")))));
  const std::string lcov = read("it.info");
  EXPECT_THAT(lcov,
              AllOf(HasSubstr("/src/reported.c\n"), Not(HasSubstr("fabscope>")),
                    HasSubstr("FNDA:0,never_called\n"), HasSubstr("FNDA:1,drop\n"),
                    HasSubstr(lcov_line("table[index] = index", 1)),
                    HasSubstr(lcov_line("table[2] = 2", 1)), HasSubstr(lcov_line("goto out", 0))));

  // The folder keeps it, also through a merge.
  must("fabscope fuzz merge all out --module it.so");
  const Ran report = sh("fabscope fuzz report all --module it.so --lcov again.info --json");
  EXPECT_THAT(report, Exits(0));
  EXPECT_EQ(read("again.info"), lcov);
  const nlohmann::json file = report.json()[0]["coverage"]["files"][0];
  EXPECT_EQ(file["file"], "src/reported.c");
  EXPECT_THAT(file["unreached_lines"], Contains(line_with("goto out")));
  EXPECT_EQ(file["unreached_functions"][0]["function"], "never_called");
}

TEST_F(Report, RunsThatFailCountAndAnotherBuildStartsAfresh) {
  build("-D WARNS");
  must("echo 'fault fail_alloc rate=50% where transport == driver' >>it.fab");
  const Ran failing = fuzz("--json");
  ASSERT_THAT(failing, Exits(1));
  EXPECT_EQ(failing.json()[0]["module"]["coverage"]["error_paths_reached"], 1);
  must("sed -i '$d' it.fab");
  build("");
  EXPECT_THAT(sh("fabscope fuzz report out --module it.so").out, Not(HasSubstr(" lines (")));
  EXPECT_THAT(sh("fabscope fuzz report out --module it.so --lcov it.info").err,
              HasSubstr("no campaign here had this build"));
  EXPECT_EQ(fuzz("--json").json()[0]["module"]["coverage"]["error_paths_reached"], 0);
}

TEST_F(Report, UsesOfOneFreeAreOneCauseAndKeepTheirReproducers) {
  build("-D DANGLES");
  const Ran ran = fuzz("--json --junit it.xml");
  ASSERT_THAT(ran, Exits(1));
  const nlohmann::json line = ran.json()[0];
  EXPECT_EQ(line["failures"].size(), 1);
  ASSERT_EQ(line["module"]["causes"].size(), 1);
  const nlohmann::json findings = line["module"]["causes"][0]["findings"];
  ASSERT_EQ(findings.size(), 2);
  EXPECT_THAT(findings[1]["grouped"].get<std::string>(),
              HasSubstr(fmt::format("freed at reported.c:{}", line_with("kfree"))));
  for (const nlohmann::json& finding : findings) {
    const std::string message = finding["message"];
    EXPECT_THAT(sh("fabscope check " + finding["capture"].get<std::string>()).out,
                HasSubstr(message.substr(0, message.find(" | "))));
  }
  EXPECT_THAT(read("it.xml"), AllOf(HasSubstr("failures=\"1\""), HasSubstr("same cause")));
}

TEST_F(Report, EachMistakeIsACauseOfItsOwnHoweverManyWaysItShows) {
  build("-D INVERTS -D RACES -D LEAKS -D WARNS");
  const Ran ran = sh("fabscope fuzz it.fab --module it.so --dir out --time 5 --seed 1 --json");
  ASSERT_THAT(ran, Exits(1));
  const nlohmann::json causes = ran.json()[0]["module"]["causes"];
  std::vector<std::set<std::string>> rules;
  for (const nlohmann::json& cause : causes) {
    rules.emplace_back();
    for (const nlohmann::json& finding : cause["findings"]) rules.back().insert(finding["cause"]);
  }
  using ::testing::ElementsAre;
  EXPECT_THAT(
      rules, ::testing::UnorderedElementsAre(
                 ElementsAre("driver.lock-order", "lock.deadlock"), ElementsAre("driver.data-race"),
                 ElementsAre("driver.leak"), ElementsAre("driver.warn")));
  EXPECT_GE(ran.json()[0]["findings"].size(), 7);
}

TEST_F(Report, ABaselineOutlivesEditsFailsOnWhatIsNewAndTellsWhatIsGone) {
  build("-D WARNS");
  EXPECT_THAT(fuzz("--write-baseline known.txt"), Exits(0));
  EXPECT_EQ(sh("ls out/findings").out, "");
  EXPECT_THAT(fuzz("").out, HasSubstr("capture:  out/findings/"));
  EXPECT_THAT(read("known.txt"),
              HasSubstr("\ndriver.warn in warn (reported.c) `WARN_ON(table[1] == 1);`\n"));
  must(
      R"(sed -i -e '1i // A line.' -e 's|  WARN_ON(table.1. == 1);|\tWARN_ON(table[1]==1); // Known.|' src/reported.c)");
  must(R"(sed -i -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/' known.txt)");
  build("-D WARNS");
  const Ran same = fuzz("--baseline known.txt --junit it.xml");
  EXPECT_THAT(same, Exits(0));
  EXPECT_THAT(same.out, AllOf(HasSubstr("ok scenario-it"), HasSubstr("1 finding accepted"),
                              Not(HasSubstr("gone"))));
  EXPECT_THAT(read("it.xml"), HasSubstr("failures=\"0\" errors=\"0\""));
  EXPECT_THAT(sh("fabscope fuzz report out --module it.so --baseline known.txt"), Exits(0));

  // The same rule and text in the same function, and only after the accepted one in each run.
  build("-D WARNS -D WARNS_AGAIN");
  const Ran more = fuzz("--baseline known.txt --json");
  EXPECT_THAT(more, Exits(1));
  EXPECT_EQ(more.json()[0]["findings"].size(), 1);
  EXPECT_EQ(more.json()[0]["module"]["accepted"].size(), 1);
  EXPECT_THAT(fuzz("--baseline known.txt --stop-at-first"), Exits(1));

  build("");
  const Ran mended = fuzz("--baseline known.txt");
  EXPECT_THAT(mended, Exits(0));
  EXPECT_THAT(mended.out,
              HasSubstr("known.txt:2: gone, or not met this time: driver.warn in warn"));
  must(R"(printf '# Ours.\r\n' >>known.txt)");
  EXPECT_THAT(fuzz("--write-baseline known.txt --force"), Exits(0));
  EXPECT_THAT(read("known.txt"),
              AllOf(HasSubstr("\r\n# Ours.\r\n"), Not(HasSubstr("driver.warn"))));
}

TEST_F(Report, AnAcceptedCrashThatEndsEveryRunIsNoPass) {
  must("sed -i 's/WARN_ON/BUG_ON/' src/reported.c");
  build("-D WARNS");
  const Ran ran = fuzz("--write-baseline known.txt");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out,
              HasSubstr("not examined: scenario-it: accepted findings end nearly all runs"));
}

TEST_F(Report, SarifHasPathsFromTheRepositoryAndLastingFingerprints) {
  must("mkdir .git work && mv src 'my src'");
  const auto results = [&](std::string_view options) {
    must("fabscope driver build 'my src/reported.c' -D DANGLES -o it.so --force");
    const Ran ran = sh(fmt::format(
        "cd work && fabscope fuzz ../it.fab --module ../it.so --dir out --time 1 --seed 1 "
        "--sarif it.sarif --force {}",
        options));
    const nlohmann::json run = nlohmann::json::parse(read("work/it.sarif"))["runs"][0];
    EXPECT_EQ(run["invocations"][0]["exitCode"], ran.status);
    EXPECT_EQ(run["tool"]["driver"]["rules"][0]["id"], "memory.use-after-free");
    std::map<std::string, nlohmann::json> by_fingerprint;
    for (const nlohmann::json& result : run["results"])
      by_fingerprint[result["partialFingerprints"]["fabscopeSite/v1"]] = result;
    return by_fingerprint;
  };
  const auto before = results("");
  must("sed -i '1i // A line.' 'my src/reported.c'");
  const auto after = results("--write-baseline known.txt");
  must("mv 'my src' src");
  ASSERT_EQ(before.size(), 2);
  for (const auto& [fingerprint, old] : before) {
    ASSERT_TRUE(after.contains(fingerprint));
    const nlohmann::json& result = after.at(fingerprint);
    const nlohmann::json& place = result["locations"][0]["physicalLocation"];
    EXPECT_EQ(place["artifactLocation"]["uri"], "my%20src/reported.c");
    EXPECT_EQ(place["region"]["startLine"],
              old["locations"][0]["physicalLocation"]["region"]["startLine"].get<int>() + 1);
    EXPECT_EQ(result["relatedLocations"][1]["message"]["text"], "freed by app");
    EXPECT_EQ(
        result["stacks"][1]["frames"][0]["location"]["physicalLocation"]["region"]["startLine"],
        line_with("kfree"));
    EXPECT_EQ(result["suppressions"].size(), 1);
  }
}

TEST_F(Report, WhatCannotBeReadOrWrittenIsRefusedBeforeTheSearch) {
  build("");
  write("old", "kept\n");
  write("typo.txt", "# Ours.\ndriver.wran in warn (reported.c) `x`\n");
  const std::string source = read("src/reported.c");
  for (const auto& [options, reason] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--lcov old", "--force"},
           {"--sarif old", "--force"},
           {"--write-baseline old", "--force"},
           {"--write-baseline old --force", "old:1: a line of a baseline starts with a rule"},
           {"--lcov src/reported.c --force", "this is an input"},
           {"--junit src/reported.c --force", "this is an input"},
           {"--baseline old --sarif old --force", "this is an input"},
           {"--lcov both --sarif both", "a file each"},
           {"--baseline none.txt", "none.txt"},
           {"--baseline typo.txt", "typo.txt:2: "},
           {"--sarif it.sarif --sources /dev", "give --sources DIR"}}) {
    const Ran ran = fuzz(options);
    EXPECT_THAT(ran, Exits(2)) << options;
    EXPECT_THAT(ran.err, HasSubstr(reason)) << options;
  }
  EXPECT_EQ(read("old"), "kept\n");
  EXPECT_EQ(read("src/reported.c"), source);
  EXPECT_FALSE(std::filesystem::exists(path("out")));
  EXPECT_THAT(sh("fabscope fuzz mlx5 --dir out --lcov it.info").err, HasSubstr("--module FILE"));

  must("mv src moved");
  EXPECT_THAT(fuzz("--sarif it.sarif --sources moved").out, HasSubstr("moved/reported.c: "));
}

}  // namespace
}  // namespace fabscope::test
