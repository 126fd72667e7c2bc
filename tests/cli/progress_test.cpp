// Long work shows how far it is on a terminal, and nowhere else.

#include "replay/io/progress.h"

#include "fuzz/triage/triage.h"
#include "tests/support/cluster_pcap.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Progress = Shell;

TEST_F(Progress, IsDrawnOnATerminalAndWipedBeforeTheResults) {
  ClusterPcap{.connection_count = 10}.write(path("a.pcap"));
  must("fabscope import a.pcap -o a.fabcap");
  for (const auto& [words, line] : std::to_array<std::pair<std::string, std::string>>(
           {{"check a.pcap", "Reading a.pcap: 0%"},
            {"export a.fabcap -o a.csv --force", "Reading a.fabcap: 0%"},
            {"run mlx5-stream --set messages=1000", "Running mlx5-stream: "},
            {"run mlx5-echo --explore 100", " of 100 schedules"}})) {
    const std::string screen = sh("TERM=xterm script -qec 'fabscope " + words + "' /dev/null").out;
    const Ran plain = sh("fabscope " + words);
    EXPECT_THAT(plain.err, Not(HasSubstr("\r"))) << words;
    EXPECT_THAT(screen, HasSubstr(line));
    EXPECT_THAT(screen, HasSubstr("\r\x1b[K" + plain.out.substr(0, plain.out.find('\n')))) << words;
  }
}

TEST_F(Progress, CountsTheTriesOfTheMinimiser) {
  struct Lines final : ProgressListener {
    explicit Lines(std::vector<std::string>& out) : heard(out) {}
    void hear(const std::function<std::string()>& describe) override {
      heard.push_back(describe());
    }

    std::vector<std::string>& heard;
  };
  std::vector<std::string> heard;
  const Lines listener(heard);
  EXPECT_THAT(sh("fabscope run mlx5-echo --defect mlx5.unmap-size -o bad.fabcap"), Exits(1));
  minimize_capture(registry(), path("bad.fabcap"), path("least.fabcap"));
  EXPECT_THAT(heard, testing::Contains("Minimizing: try 2"));
}

}  // namespace
}  // namespace fabscope::test
