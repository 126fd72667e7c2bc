// Whatever befalls a command that writes, it says so, and harms nothing that was there.

#include <csignal>
#include <random>
#include <thread>

#include "replay/io/child.h"
#include "replay/run/replay.h"
#include "tests/durability/prefix_digests.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Condition = CaptureReader::Condition;

class Writing : public Shell {
 protected:
  /// A recording that does not end by itself. It returns as soon as the file is there.
  [[nodiscard]] std::unique_ptr<Child> start_recording(const std::string& name) const {
    auto child = std::make_unique<Child>(
        std::vector<std::string>{FABSCOPE_BINARY, "run", "mlx5-stream", "--set",
                                 "messages=100000000", "-o", path(name)},
        path("log"));
    while (!exists(path(name)) && !child->poll()) std::this_thread::yield();
    return child;
  }

  void await_events(const std::string& name, std::uint64_t count) const {
    for (CaptureReader reader(path(name)); reader.event_count() < count; reader.refresh())
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  /// It replays as far as it goes, which is no pass for the rest.
  void expect_true_prefix(const std::string& name) const {
    const Ran replayed = sh("fabscope replay " + name);
    EXPECT_THAT(replayed, Exits(2));
    EXPECT_THAT(replayed.out, HasSubstr(name + ": reproduced"));
    const Ran checked = sh("fabscope check " + name);
    EXPECT_THAT(checked, Exits(2));
    EXPECT_THAT(checked.out,
                ::testing::AllOf(HasSubstr("incomplete"), HasSubstr("not checked beyond")));
  }

  /// Runs the lines where they may mount what they like.
  [[nodiscard]] Ran with_own_mounts(const std::string& lines) const {
    write("mounts.sh", lines);
    return sh("unshare --mount --map-root-user bash mounts.sh");
  }
};

TEST_F(Writing, AHundredKilledRecordingsAreTruePrefixesThatReplay) {
  std::mt19937_64 random(seeds[0]);
  std::map<std::uint64_t, std::string> known;
  std::uint64_t longest = 0;
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    // Any journal is left, as it would be by someone who tries again.
    std::filesystem::remove(path("a.fabcap"));
    const auto recording = start_recording("a.fabcap");
    // From the first microseconds to well after the second thread has begun.
    if (round % 4 == 0) await_events("a.fabcap", 8000);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (1U << random() % 16)));
    recording->send(SIGKILL);
    ASSERT_EQ(recording->wait(), 128 + SIGKILL) << read("log");

    if (round % 10 == 5) {
      const Ran info = sh("fabscope info a.fabcap --json");
      EXPECT_EQ(info.json().at(0)["complete"], false);
      EXPECT_THAT(info.err, HasSubstr("incomplete"));
    }
    CaptureReader reader(path("a.fabcap"));
    for (const auto& [count, digest] : digests_of(reader))
      EXPECT_EQ(known.emplace(count, digest).first->second, digest);
    EXPECT_EQ(reader.condition(), Condition::incomplete);
    longest = std::max(longest, reader.event_count());
    const ReplayResult result = replay(path("a.fabcap"), registry(), ReplayMode::exact);
    EXPECT_FALSE(result.verdict.failed()) << result.summary;
    EXPECT_THAT(result.verdict.unexamined, ElementsAre(HasSubstr("incomplete")));
  }
  // Each has agreed with the others, and they with a run that was left alone.
  must(fmt::format("fabscope run mlx5-stream --set messages={} -o whole.fabcap",
                   longest / 40 + 100));
  CaptureReader whole(path("whole.fabcap"));
  EXPECT_THAT(digests_of(whole), ::testing::IsSupersetOf(known));
}

TEST_F(Writing, ARecordingWithNoEventYetOpensButIsNotCalledClean) {
  const CaptureWriter writer(path("a.fabcap"), Overwrite::refuse,
                             metadata_for(find_scenario("roce-rnr"), registry()));
  for (const std::string command : {"info", "events", "state", "replay"})
    EXPECT_THAT(sh("fabscope " + command + " a.fabcap"),
                ::testing::AllOf(Exits(2), ::testing::Field(&Ran::err, HasSubstr("incomplete"))));
  EXPECT_THAT(sh("fabscope check a.fabcap"), Exits(2));
}

TEST_F(Writing, AReaderSeesEverLongerPrefixesAndDisturbsNothing) {
  const auto recording = start_recording("a.fabcap");
  CaptureReader reader(path("a.fabcap"));
  for (int growths = 0; growths < 25;) {
    const std::uint64_t before = reader.event_count();
    reader.refresh();
    ASSERT_GE(reader.event_count(), before);
    if (reader.event_count() == before) continue;
    ++growths;
    ASSERT_NE(reader.batch_at(Seq{reader.event_count()}), nullptr) << reader.warning();
    EXPECT_EQ(reader.condition(), Condition::incomplete);
  }
  expect_true_prefix("a.fabcap");
  EXPECT_EQ(recording->poll(), std::nullopt) << read("log");
}

TEST_F(Writing, ASecondWriterOfOnePathIsRefused) {
  {
    const auto recording = start_recording("a.fabcap");
    EXPECT_THAT(sh("fabscope run roce-rnr -o a.fabcap").err, HasSubstr("the file exists"));
    const Ran forced = sh("fabscope run roce-rnr -o a.fabcap --force");
    EXPECT_THAT(forced, Exits(2));
    EXPECT_THAT(forced.err, HasSubstr("still being written"));
    EXPECT_EQ(recording->poll(), std::nullopt) << read("log");
  }
  expect_true_prefix("a.fabcap");

  // Of many at once, one or more win in turn, and the file is one of theirs.
  const Ran many =
      sh("for seed in 1 2 3 4 5 6; do fabscope run mlx5-lossy --seed $seed -o b.fabcap --force "
         "--json & "
         "done; wait");
  std::vector<nlohmann::json> digests;
  for (const nlohmann::json& line : many.json()) digests.push_back(line["digest"]);
  EXPECT_THAT(digests, Contains(sh("fabscope info b.fabcap --json").json().at(0)["digest"]));
  EXPECT_THAT(sh("fabscope replay b.fabcap"), Exits(0));
  EXPECT_EQ(sh("ls b.*").out, "b.fabcap\n");
}

TEST_F(Writing, AFullDiskIsAClearErrorAndHarmsNothing) {
  must("fabscope run mlx5-lossy -o lossy.fabcap && fabscope export lossy.fabcap -o lossy.pcapng");
  const Ran ran = with_own_mounts(R"(
    mkdir disk && mount -t tmpfs -o size=300k none disk && cd disk || exit
    try() { fabscope "$@" 2>&1 >/dev/null | grep -Eic 'disk is full|no space left'; echo "${PIPESTATUS[0]}"; }
    fabscope run roce-rnr -o old.fabcap >/dev/null && cp old.fabcap ../copy.fabcap
    try run mlx5-stream --set messages=5000 -o old.fabcap --force
    try run mlx5-stream --set messages=5000 -o new.fabcap
    cp new.fabcap* ..
    cat /dev/zero > filler 2>/dev/null
    try run roce-rnr -o more.fabcap
    try run roce-rnr --junit report.xml
    try import ../lossy.pcapng -o old.fabcap --force
    try export ../lossy.fabcap -o lossy.csv
    cmp old.fabcap ../copy.fabcap && ls)");
  EXPECT_EQ(ran.out, "1\n2\n1\n2\n1\n2\n1\n2\n1\n2\n1\n2\nfiller\nnew.fabcap\nold.fabcap\n") << ran;
  expect_true_prefix("new.fabcap");
}

TEST_F(Writing, AFailingWriteIsNamed) {
  const Ran ran = sh("ulimit -f 200; fabscope run mlx5-stream --set messages=5000 -o a.fabcap");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.err, HasSubstr("a.fabcap: cannot write the capture: File too large"));
  expect_true_prefix("a.fabcap");
}

TEST_F(Writing, AReadOnlyFolderCanBeReadAndRefusesWrites) {
  must("mkdir kept; fabscope run mlx5-lossy -o kept/whole.fabcap; cp kept/whole.fabcap changing");
  {
    // A commit is under way, and has reached the file.
    Database writer(path("changing"), Database::Access::write);
    writer.execute(
        "PRAGMA synchronous = OFF; PRAGMA cache_size = 1; BEGIN; DELETE FROM batches; "
        "INSERT INTO snapshots VALUES(1, 1, zeroblob(500000))");
    must("cp changing kept/killed.fabcap; cp changing-journal kept/killed.fabcap-journal");
  }
  const std::string before = sh("cksum kept/*").out;
  const Ran ran = with_own_mounts(R"(
    mount --bind -o ro kept kept && cd kept || exit
    fabscope replay . | tail -n 1
    fabscope sql whole.fabcap 'SELECT 1 FROM events LIMIT 1' >/dev/null; echo $?
    fabscope run roce-rnr -o new.fabcap; echo $?
    fabscope run roce-rnr -o whole.fabcap --force; echo $?)");
  EXPECT_EQ(ran.out, "2 passed, 0 failed\n0\n2\n2\n") << ran;
  EXPECT_THAT(ran.err, HasSubstr("new.fabcap: cannot create the file: Read-only file system"));
  EXPECT_THAT(ran.err, Not(HasSubstr("warning")));
  EXPECT_EQ(sh("cksum kept/*").out, before);
}

TEST_F(Writing, PathsMayHaveSpacesAndAnyLetters) {
  const Ran ran = sh(R"(set -e; mkdir 'Größe 大小'; cd 'Größe 大小'; export TMPDIR=$PWD
    fabscope explain mlx5-echo > 'ещё раз.fab'
    fabscope run 'ещё раз.fab' --defect mlx5.unmap-size -o 'file:é ?%20#.fabcap' > /dev/null || [ $? = 1 ]
    fabscope minimize 'file:é ?%20#.fabcap' -o 'ü b.fabcap' > /dev/null
    fabscope run 'ещё раз.fab' -o 'file:é ?%20#.fabcap' --force > /dev/null
    fabscope export 'file:é ?%20#.fabcap' -o 'ß ß.pcapng' > /dev/null
    fabscope import 'ß ß.pcapng' -o 'ñ ñ.fabcap' > /dev/null
    fabscope fuzz 'ещё раз.fab' --dir 'ç ç' --time 1 > /dev/null
    fabscope replay "$PWD" --junit 'ø ø.xml' --json)");
  ASSERT_THAT(ran, Exits(0));
  std::vector<std::string> names;
  for (const nlohmann::json& line : ran.json())
    names.push_back(std::filesystem::path(line["file"].get<std::string>()).filename());
  EXPECT_THAT(names, UnorderedElementsAre("file:é ?%20#.fabcap", "ü b.fabcap", "ñ ñ.fabcap"));
  EXPECT_THAT(read("Größe 大小/ø ø.xml"), HasSubstr("Größe 大小/ñ ñ.fabcap"));
}

TEST_F(Writing, AClosedPipeEndsAReaderQuietlyAndLetsAWriterFinish) {
  must("fabscope run mlx5-stream -o a.fabcap");
  for (const std::string command : {"events a.fabcap", "export a.fabcap -o - --format csv"}) {
    const Ran ran = sh("fabscope " + command + " | head -n 1 > /dev/null; echo ${PIPESTATUS[0]}");
    EXPECT_EQ(ran.out, fmt::format("{}\n", 128 + SIGPIPE)) << command;
    EXPECT_THAT(ran.err, IsEmpty()) << command;
  }
  // An import is kept in a temporary folder.
  must("mkdir tmp; fabscope export a.fabcap -o a.pcapng");
  EXPECT_EQ(sh("TMPDIR=tmp fabscope export a.pcapng -o - --format csv | true; ls tmp").out, "");
  // The fault strikes nothing, which is said before the report is written.
  write("warns.fab", "node a\nthread t on a\n  sleep 1us\nfault drop\n");
  EXPECT_THAT(sh("exec 3> >(true); wait $!; "
                 "fabscope run roce-rnr warns.fab -o b.fabcap --junit report.xml >&3 2>&3"),
              Exits(2));
  EXPECT_EQ(sh("fabscope info b.fabcap --json").json().at(0)["complete"], true);
  EXPECT_THAT(read("report.xml"), HasSubstr(R"(tests="2" failures="0" errors="1")"));
}

}  // namespace
}  // namespace fabscope::test
