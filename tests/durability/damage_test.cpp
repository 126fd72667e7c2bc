// Captures that are damaged, old or too new.

#include <random>

#include "fuzz/verify/verify.h"
#include "replay/import/trace_filter.h"
#include "tests/durability/prefix_digests.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Captures = Shell;

std::filesystem::path format_one() { return FABSCOPE_SOURCE_DIR "/tests/durability/format-1"; }

/// As disks, networks and people do it.
std::string damaged(std::string bytes, std::mt19937_64& random) {
  constexpr std::size_t sector = 512;
  // The tables that lead to all else come first.
  const auto place = [&] { return random() % (random() % 2 == 0 ? bytes.size() : 8192); };
  const std::size_t start = place() / sector * sector;
  switch (random() % 6) {
    case 0: {
      char& byte = bytes[place()];
      byte = static_cast<char>(static_cast<unsigned char>(byte) ^ 1U << random() % 8);
      break;
    }
    case 1:
      for (int count = 0; count < 8; ++count) bytes[place()] = static_cast<char>(random());
      break;
    case 2: bytes.replace(start, sector, sector, random() % 2 == 0 ? '\0' : '\xff'); break;
    case 3: bytes.replace(start, sector, bytes.substr(place() / sector * sector, sector)); break;
    case 4: bytes.erase(place(), 1 + random() % 4); break;
    default: bytes.resize(place());
  }
  return bytes;
}

std::vector<Seq> matches_in(CaptureReader& capture, const Filter& filter) {
  std::vector<Seq> found;
  read_matching(capture, filter, registry().layouts(),
                [&](const Event& event, const State&) { found.push_back(event.seq); });
  return found;
}

TEST_F(Captures, AThousandDamagedOnesGiveAnErrorOrTheirIntactPart) {
  {
    RunConfig config = find_scenario("mlx5-stream");
    config.settings = {{"messages", "100"}, {"bytes", "8"}};
    CaptureWriter writer(path("a.fabcap"), Overwrite::refuse, metadata_for(config, registry()),
                         registry().layouts());
    SeededChoices choices(1);
    fabscope::Run(prepare_scenario(config, registry()), registry(), choices, writer).run_to_end();
    writer.finish({});
  }
  const std::string whole = read("a.fabcap");
  CaptureReader original(path("a.fabcap"));
  const auto true_digests = digests_of(original);
  const Filter filter = Filter::parse("name == mlx5.destroy", registry().filter_scope());
  const std::vector<Seq> true_matches = matches_in(original, filter);
  ASSERT_THAT(true_matches, Not(IsEmpty()));

  std::mt19937_64 random(seeds[0]);
  std::map<std::string, int> outcomes;
  for (int round = 0; round < 1000; ++round) {
    SCOPED_TRACE(round);
    write("b.fabcap", damaged(whole, random));
    try {
      CaptureReader reader(path("b.fabcap"));
      const auto digests = digests_of(reader);
      EXPECT_THAT(true_digests, ::testing::IsSupersetOf(digests));
      EXPECT_TRUE(digests == true_digests || !reader.warning().empty());
      ++outcomes[digests == true_digests ? "whole" : "part"];
      static_cast<void>(reader.findings());
      if (round % 4 != 0) continue;
      CaptureReader searched(path("b.fabcap"));
      const std::vector<Seq> matches = matches_in(searched, filter);
      EXPECT_TRUE(matches == true_matches || (matches.empty() && !searched.warning().empty()));
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("b.fabcap: "));
      ++outcomes["refused"];
    }
    if (round % 100 != 0) continue;
    for (const std::string command : {"replay", "check"})
      EXPECT_LE(sh("fabscope " + command + " b.fabcap").status, 2) << command;
  }
  for (const std::string outcome : {"whole", "part", "refused"})
    EXPECT_GT(outcomes[outcome], 30) << outcome;
}

TEST_F(Captures, ANewerFormatIsRefusedByName) {
  must("fabscope run roce-rnr -o a.fabcap");
  alter("a.fabcap", "PRAGMA user_version = 99");
  const std::string before = read("a.fabcap");
  for (const std::string command :
       {"info", "check", "events", "replay", "replay --update --force"}) {
    const Ran ran = sh("fabscope " + command + " a.fabcap");
    EXPECT_THAT(ran, Exits(2)) << command;
    EXPECT_THAT(ran.err, HasSubstr("a.fabcap: the capture has format 99")) << command;
  }
  EXPECT_EQ(read("a.fabcap"), before);
}

// Those files are never made anew.
TEST_F(Captures, ThoseOfFormatOneOpenWholeAndVerify) {
  for (const std::string name :
       {"btl", "mlx5", "nvp2p", "roce", "scif", "usnic", "import", "indexed", "former-rule-name"}) {
    const std::filesystem::path file = format_one() / (name + ".fabcap");
    CaptureReader reader(file);
    EXPECT_EQ(digests_of(reader).rbegin()->second, reader.metadata().digest) << name;
    EXPECT_EQ(reader.condition(), CaptureReader::Condition::whole) << name;
    const ReplayResult result = verify(file, registry());
    EXPECT_TRUE(result.verdict.passed()) << name << ": " << result.summary;
  }
}

TEST_F(Captures, AnotherProgramCanReadThemByTheManual) {
  must("fabscope run whole-machine -o new.fabcap && fabscope run mlx5-lossy -o lossy.fabcap");
  for (const std::filesystem::path& file :
       {path("new.fabcap"), path("lossy.fabcap"), format_one() / "import.fabcap"}) {
    const Ran ran = sh(fmt::format(FABSCOPE_PYTHON " '{0}/tests/durability/read_capture.py' '{1}'",
                                   FABSCOPE_SOURCE_DIR, file.string()));
    EXPECT_EQ(ran.out, CaptureReader(file).metadata().digest + '\n') << ran;
  }
}

}  // namespace
}  // namespace fabscope::test
