// Bad input gets exit 2 and a message that names the file and the cause, and harms nothing.

#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using BadInput = Shell;

TEST_F(BadInput, EveryCommandNamesTheFileAndTheCause) {
  write("empty", "");
  write("picture", std::string("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16));
  write("packed", "\x1f\x8b\x08");
  write("other.db", "");
  alter("other.db", "CREATE TABLE t(x)");
  const std::map<std::string, std::string> causes{{"./missing", "No such file"},
                                                  {"empty", "is empty"},
                                                  {"picture", "is not a Fabscope capture"},
                                                  {"packed", "compressed"},
                                                  {"other.db", "not a Fabscope capture"}};
  for (const auto& [file, cause] : causes) {
    for (const std::string_view command :
         {"run", "replay", "check", "info", "events", "state", "import -o out"}) {
      const Ran ran = sh(fmt::format("fabscope {} {}", command, file));
      EXPECT_THAT(ran, Exits(2)) << command;
      EXPECT_THAT(ran.err, ::testing::AllOf(HasSubstr(file + ": "), HasSubstr(cause))) << command;
      EXPECT_THAT(ran.out, IsEmpty()) << command;
    }
  }
  EXPECT_FALSE(exists(path("out")));
}

TEST_F(BadInput, UsageMistakesExitTwo) {
  must("fabscope run roce-rnr -o a.fabcap; mkdir folder; echo words > text");
  const std::map<std::string, std::string> mistakes{
      {"rnu x", "did you mean 'run'?"},
      {"run", "required"},
      {"run roce-rnr -o ''", "argument 4 is empty"},
      {"run roce-rnr --seed -1", "whole number"},
      {"run roce-rnr --frobnicate", "--frobnicate"},
      {"run roce-rn", "did you mean 'roce-rnr'?"},
      {"run roce-rnr --set x", "NAME=VALUE"},
      {"run roce-rnr --defect mlx5.unmap", "did you mean"},
      {"run roce-rnr -o nowhere/a", "cannot create"},
      {"run roce-rnr -o folder --force", "not a regular file"},
      {"run a.fabcap", "not a scenario"},
      {"run text", "text:1:1: unknown keyword"},
      {"check text", "this is text"},
      {"check folder", "folder"},
      {"replay folder", "no .fabcap"},
      {"replay a.fabcap --verify --update", "excludes"},
      {"check a.fabcap --fail-on eror", "did you mean 'error'?"},
      {"events a.fabcap --filter 'kind =='", "column 8"},
      {"state a.fabcap --at 99999", "there is no event 99999"},
      {"import a.fabcap -o b", "not a pcap"},
      {"decode roce xyz", "not hexadecimal"},
      {"decode roce 123", "odd number"},
      {"decode roce 0102", "cannot decode"},
      {"decode mlx5-cqe 00", "64 bytes"},
      {"decode mlx5-cq 00", "did you mean 'mlx5-cqe'?"},
      {"list rule", "did you mean 'rules'?"},
      {"explain ring.overun", "did you mean 'ring.overrun'?"},
      {"fuzz mlx6 --dir d", "did you mean 'mlx5'?"},
      {"fuzz mlx5", "--dir"},
      {"open a.fabcap --view ring", "did you mean 'rings'?"},
      {"events a.fabcap > /dev/full", "cannot write"}};
  for (const auto& [arguments, message] : mistakes) {
    const Ran ran = sh("fabscope " + arguments);
    EXPECT_THAT(ran, Exits(2)) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(message)) << arguments;
  }
}

TEST_F(BadInput, ExistingFilesAreNotHarmed) {
  const std::string packets = Traffic().sends({1}).pcap();
  write("keep", "precious");
  write("a.pcap", packets);
  write("other.pcap", Traffic().sends({1}).change([](Bytes& frame) { frame[12] = 0x12; }).pcap());
  write("bad.fab", "nonsense\n");
  for (const std::string_view arguments :
       {"run roce-rnr -o keep", "import a.pcap -o keep", "replay a.pcap --junit keep",
        "run bad.fab -o keep --force", "import other.pcap -o keep --force",
        "import a.pcap -o ./a.pcap --force"})
    EXPECT_THAT(sh(fmt::format("fabscope {}", arguments)), Exits(2)) << arguments;
  // A write that fails halfway.
  EXPECT_THAT(sh("ulimit -f 12; fabscope run mlx5-stream -o keep --force").err,
              HasSubstr("keep: cannot write"));
  EXPECT_EQ(read("keep"), "precious");
  EXPECT_EQ(read("a.pcap"), packets);
  EXPECT_EQ(sh("ls").out, "a.pcap\nbad.fab\nkeep\nother.pcap\n");
  EXPECT_THAT(sh("fabscope run roce-rnr -o keep --force && fabscope replay keep"), Exits(0));
}

TEST_F(BadInput, ACaptureCutShortGivesItsBeginning) {
  must("fabscope run mlx5-lossy -o a.fabcap");
  const std::string whole = read("a.fabcap");
  const std::string all_events = sh("fabscope events a.fabcap").out;
  std::size_t last_size = 0;
  for (std::size_t eighths = 3; eighths < 8; ++eighths) {
    write("cut.fabcap", whole.substr(0, whole.size() * eighths / 8));
    const Ran ran = sh("fabscope events cut.fabcap");
    EXPECT_THAT(ran, Exits(2));
    EXPECT_THAT(ran.err, HasSubstr("cut.fabcap: the capture is cut short"));
    EXPECT_TRUE(!ran.out.empty() && ran.out.size() >= last_size && all_events.starts_with(ran.out))
        << eighths;
    last_size = ran.out.size();
    EXPECT_EQ(sh("fabscope info cut.fabcap --json").json().at(0)["complete"], false);
    EXPECT_THAT(sh("fabscope replay cut.fabcap"), Exits(2));
  }
  for (const std::size_t size : {20U, 100U, 3000U}) {
    write("cut.fabcap", whole.substr(0, size));
    EXPECT_THAT(sh("fabscope events cut.fabcap"),
                ::testing::AllOf(Exits(2), ::testing::Field(&Ran::err, HasSubstr("cut short"))));
  }
}

TEST_F(BadInput, APcapCutShortGivesItsWholePackets) {
  const std::string whole = Traffic().sends({1, 2, 3}).pcap();
  write("cut.pcap", whole.substr(0, whole.size() - 5));
  const Ran ran =
      sh("fabscope import cut.pcap -o a.fabcap; fabscope events a.fabcap --filter frame --json | "
         "tail -n 1");
  EXPECT_THAT(ran.err, HasSubstr("cut.pcap: the file is cut short after packet 2"));
  EXPECT_THAT(ran.out, HasSubstr(R"("frame":2)"));
  write("cut.pcap", whole.substr(0, 10));
  EXPECT_THAT(sh("fabscope check cut.pcap"), Exits(2));
}

TEST_F(BadInput, ScenariosInUtf16OrFromAPipeRun) {
  EXPECT_THAT(
      sh("fabscope explain roce-rnr | iconv -t UTF-16 > 'sp ace \xc3\xa9.fab' && fabscope run sp*"),
      Exits(0));
  EXPECT_THAT(sh("fabscope run <(fabscope explain roce-rnr)"), Exits(0));
}

}  // namespace
}  // namespace fabscope::test
