// Questions about a whole capture, each answered in at most three steps from opening it.

#include "replay/survey/units.h"
#include "tests/support/cluster_pcap.h"
#include "tests/window/real_window.h"

namespace fabscope::test {
namespace {

using namespace std::chrono_literals;

class SurveyJourneys : public RealWindow {
 protected:
  static constexpr ClusterPcap cluster{.round_count = 16,
                                       .spacing = 50us,
                                       .death = {171, 6},
                                       .slow_answer = {40, 9},
                                       .loss_period = 997};
  static constexpr auto worst = "10.1.0.4 QP 0x100ab <-> 10.2.0.5 QP 0x200ab";

  void open_cluster() {
    cluster.write(path("a.pcap"));
    open("a.pcap");
    see("Connections: 300");
  }

  [[nodiscard]] std::uint64_t first_event(const std::string& filter) const {
    return sh("fabscope events a.pcap --json --filter '" + filter + "'").json().at(0)["seq"];
  }
};

TEST_F(SurveyJourneys, FindTheWorstOf300ConnectionsAndWhenItWentBad) {
  open_cluster();
  const Label title = see("went bad at");
  const Label time = see("98.55 ms");
  EXPECT_LT(time.top - title.top, 2 * (title.bottom - title.top));
  expect_tidy("the overview");
  click("98.55 ms");
  see_event(
      first_event(fmt::format("bth.psn && time_ns == {}", cluster.time_of(cluster.death).count())));
  see("PSN, 10.1.0.4 QP 0x100ab → 10.2.0.5 QP 0x200ab");
  // Six requests with their ACKs, and eight tries.
  see("20 packets · ");
  expect_tidy("the graphs");

  // Its packets lie further apart than the events around the current one reach.
  keys("End 5");
  const Screen ladder = settled();
  EXPECT_EQ(std::ranges::count(ladder.labels, "sent again", &Label::text), 7);

  // The filter has narrowed everything else too.
  keys("0");
  see("Connections: 1 of 300");
  see("Findings: 2 of 10");
  keys("Home n");
  see_event(sh("fabscope check a.pcap --json | grep roce.timeout").json().at(0)["seq"]);
}

TEST_F(SurveyJourneys, FindTheSlowestAck) {
  open_cluster();
  const std::uint64_t slowest = first_event("ack.latency_ns >= 4ms");
  click("slowest ACK");
  click("4 ms");
  see_event(slowest);
  see("PSN, 10.1.0.5 QP 0x10028");

  open("a.pcap");
  click("Slowest ACK: 4 ms");
  see_event(slowest);
  see("latency_ns");

  open("a.pcap --filter 'ack.latency_ns > 1ms' --view sequence");
  see("1 listed");
}

TEST_F(SurveyJourneys, ExportOneConnection) {
  if (lacks("tshark")) return;
  open_cluster();
  click(worst);
  keys("e");
  keys("Return");
  see("Exported 20 packets");
  EXPECT_EQ(sh("tshark -n -r a-selection.pcapng -T fields -e infiniband.bth.destqp | sort | uniq "
               "-c | xargs")
                .out,
            "6 0x0100ab 14 0x0200ab\n");
}

TEST_F(SurveyJourneys, DraggingMeasuresARangeAndAReportTakesIt) {
  if (lacks("tshark")) return;
  open_cluster();
  keys("9");
  drag("graphs", -500, 0);
  see("Measured ");
  const std::string sum = see(" packets · ").text;
  keys("e");
  click("html");
  click("Save");
  see("Exported");
  const std::string packets = sum.substr(0, sum.find(" · "));
  EXPECT_THAT(read("a-selection.html"), HasSubstr("<h2>Graphs</h2><p>" + packets + "; "));
  keys("e");
  keys("Return");
  see("as pcapng");
  EXPECT_EQ(packets,
            grouped(std::stoul(sh("tshark -n -r a-selection.pcapng | wc -l").out)) + " packets");

  // The keys zoom the graphs with the timeline.
  click("Stop measuring");
  const std::string whole = see("In ").text;
  keys("w");
  see_no(whole);
  keys("f");
  see(whole);
}

TEST_F(SurveyJourneys, FindTheSickHostIn100RankLogs) {
  constexpr int sick = 17;
  std::filesystem::create_directory(path("job"));
  for (int rank = 0; rank < 100; ++rank) {
    const int host = rank / 4;
    const std::string lead = fmt::format("node{}:{}:1 [{}] NCCL ", host, 100 + rank, rank % 4);
    std::string log = fmt::format(
        "{}INFO NET/IB : Using [0]mlx5_0:1/RoCE [RO]; OOB eth0:192.0.2.{}<0>\n", lead, host + 1);
    // Some lose the sick host, which logs nothing. Others have only their requests flushed.
    const bool loses_it = rank % 8 == 0;
    if (host != sick && rank % 4 == 0)
      log += fmt::format(
          "{}WARN NET/IB : Got completion from peer 192.0.2.{}<4711> with error {}, opcode 0, len "
          "0, vendor err 129\n",
          lead, loses_it ? sick + 1 : host, loses_it ? 12 : 5);
    write(fmt::format("job/rank{}.log", rank), log);
  }
  open("job");
  see("Look at node17 first: it has trouble with 13 peers.");
  expect_tidy("the overview of logs");
}

}  // namespace
}  // namespace fabscope::test
