// What a survey says of a whole trace, against the figures that its pcap was made from and tshark.

#include "replay/survey/examination.h"
#include "replay/survey/graphs.h"
#include "replay/survey/host_matrix.h"
#include "tests/support/cluster_pcap.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using namespace std::chrono_literals;

/// It has more samples than a survey keeps in memory.
constexpr ClusterPcap cluster{.connection_count = 120,
                              .round_count = 40,
                              .spacing = 50us,
                              .death = {71, 12},
                              .slow_answer = {40, 25}};

class Surveys : public Shell {
 protected:
  [[nodiscard]] Examination examined(const std::string& name) const {
    const StoredTrace trace(open_trace(path(name)), registry());
    return examine(registry(), {trace.path(), name});
  }

  [[nodiscard]] std::vector<std::uint64_t> field_of(const std::string& file,
                                                    const std::string& filter,
                                                    const std::string& field) const {
    std::vector<std::uint64_t> values;
    for (const auto& event :
         sh(fmt::format("fabscope events {} --json --filter '{}'", file, filter)).json())
      values.push_back(event["fields"][field]);
    return values;
  }

  [[nodiscard]] std::vector<std::uint64_t> tsharks_frames(const std::string& filter) const {
    std::istringstream lines(
        sh("tshark -n -r a.pcap -T fields -e frame.number -Y '" + filter + "'").out);
    return {std::istream_iterator<std::uint64_t>(lines), {}};
  }
};

TEST_F(Surveys, AddressesSubnetsAndGapsSelectWhatTsharkSelects) {
  if (lacks("tshark")) return;
  ClusterPcap{.connection_count = 36, .round_count = 3, .spacing = 9us}.write(path("a.pcap"));
  for (const auto& [ours, theirs] : std::to_array<std::pair<std::string, std::string>>(
           {{"ip.addr == 10.2.0.3", ""},
            {"ip.addr == 10.1.0.4/30 && ip.src == 10.2.0.0/16", ""},
            {"ip.addr in {10.1.0.1, 10.2.0.6/31}", ""},
            {"ip.addr != 10.1.0.2", ""},
            {"frame.time_delta_ns > 6us", "frame.time_delta > 0.000006"}})) {
    const auto frames = field_of("a.pcap", ours, "frame");
    EXPECT_THAT(frames.size(), AllOf(testing::Gt(0), testing::Lt(2 * 36 * 3))) << ours;
    EXPECT_EQ(frames, tsharks_frames(theirs.empty() ? ours : theirs)) << ours;
  }
  EXPECT_THAT(sh("fabscope events a.pcap --filter 'ip.addr == 10.0.0.0/33'").err,
              HasSubstr("expected a subnet"));
}

TEST_F(Surveys, AnAddressFindsIpv6PacketsThroughTheIndex) {
  must("fabscope run mlx5-echo -o a.fabcap");
  const std::string address =
      sh("fabscope events a.fabcap --json --filter ipv6.src").json().at(0)["fields"]["ipv6.src"];
  const auto count = [&](const std::string& filter) {
    return field_of("a.fabcap", filter, "bth.psn").size();
  };
  EXPECT_EQ(count("ip.src == " + address), count("ipv6.src == " + address));
  EXPECT_EQ(count("ip.addr == " + address), count("ipv6.src"));
  EXPECT_EQ(count("ip.addr == fe80::/10"), count("ipv6.src"));
  EXPECT_EQ(count("ip.addr == 10.0.0.0/8"), 0);
}

TEST_F(Surveys, EveryCommandFindsTheSlowAck) {
  cluster.write(path("a.pcap"));
  const std::string slow = "ack.latency_ns > 1ms";
  EXPECT_THAT(field_of("a.pcap", slow, "ack.latency_ns"), ElementsAre(4'000'000));
  EXPECT_THAT(field_of("a.pcap", slow, "bth.destqp"), ElementsAre(0x10000 + 40));
  EXPECT_THAT(sh("fabscope sql a.pcap 'SELECT max(ack_latency_ns) FROM events'").out,
              HasSubstr("4000000"));
  EXPECT_THAT(sh("fabscope export a.pcap -o - --format csv --filter '" + slow + "'").out,
              AllOf(HasSubstr("ack.latency_ns"), HasSubstr(",4000000,")));
  // Where the field cannot be known, it is refused rather than never true.
  EXPECT_THAT(sh("fabscope check a.pcap --filter '" + slow + "'"), Exits(2));
  write("a.fab", "expect never " + slow + '\n');
  EXPECT_THAT(sh("fabscope run a.fab").err, HasSubstr("unknown field 'ack.latency_ns'"));
}

TEST_F(Surveys, AnAckThatIsSlowerThanTheTimerHasItsLatency) {
  Traffic traffic;
  traffic.sends({1})
      .answer(1)
      .sends({2})
      .pause(1047576ns)
      .sends({2})
      .pause(500us)
      .answer(2)
      .pause(1047576ns)
      .answer(2);
  write("a.pcap", traffic.sends({3}).answer(3).pcap());
  const auto latencies = field_of("a.pcap", "ack.latency_ns > 1ms", "ack.latency_ns");
  ASSERT_EQ(latencies.size(), 1);
  const auto taken = traffic.frames[4].first - traffic.frames[2].first;
  EXPECT_NEAR(static_cast<double>(latencies[0]), static_cast<double>(taken.count()), 1000);
  EXPECT_THAT(field_of("a.pcap", "ack.latency_ns > 1ms", "frame"), ElementsAre(5));
}

TEST_F(Surveys, ThePlotSumsUpWhatWasSent) {
  cluster.write(path("a.pcap"));
  const Examination examination = examined("a.pcap");
  const Survey& survey = *examination.survey;
  ASSERT_GT(survey.samples.chunks().size(), 2);
  const ConnectionRow& worst = survey.connections.rows.at(0);
  EXPECT_EQ(worst.connection.ends[0].qpn, 0x10000 + 71);
  EXPECT_EQ(worst.trouble_time, cluster.time_of(cluster.death));

  // Rounds 20 to 29, but for the dead connection, whose second resend falls among them.
  const Plot part = plot(survey, {{cluster.time_of({0, 20}), cluster.time_of({0, 30}) - 1ns}, 10});
  EXPECT_EQ(part.total.payload_bytes, 10 * 119 * 256);
  EXPECT_EQ(part.total.resent_count, 1);
  EXPECT_EQ(part.total.latency_count, 10 * 119);
  EXPECT_EQ(part.total.median_latency, 7us);
  EXPECT_EQ(part.total.high_latency, 10us);
  EXPECT_EQ(part.total.slowest_latency, ClusterPcap::slow_latency);
  for (std::size_t round = 0; round < part.columns.size(); ++round) {
    EXPECT_EQ(part.columns[round].traffic.payload_bytes, 119 * 256);
    // One request at a time, the dead one, and in round 25 the slow one.
    EXPECT_EQ(part.columns[round].ring_level, round == 5 ? 3 : 2) << round;
  }
  EXPECT_EQ(graphs_of(part, survey).size(), 5);
  const HostMatrix matrix(survey, part, examination.findings, registry());
  EXPECT_EQ(matrix.summary(), "Look between 10.1.0.6 and 10.2.0.6.");
}

TEST_F(Surveys, ASimulatedRunAgreesWithItsTable) {
  must("fabscope run roce-go-back-n -o a.fabcap");
  const Examination examination = examined("a.fabcap");
  const Survey& survey = *examination.survey;
  const auto row = sh("fabscope check a.fabcap --json --connections 1").json().back();
  const TrafficSum total = plot(survey, {survey.extent}).total;
  EXPECT_GT(total.resent_count, 0);
  EXPECT_EQ(total.resent_count, row["resent"]);
  EXPECT_EQ(total.request_count, row["requests"]);
  EXPECT_EQ(total.payload_bytes, row["bytes"]);
  EXPECT_EQ(field_of("a.fabcap", survey.connections.rows.at(0).connection.filter, "bth.psn"),
            field_of("a.fabcap", "bth.psn", "bth.psn"));
}

TEST_F(Surveys, AReportHasItsPartsAndNeedsNoOtherFile) {
  cluster.write(path("a.pcap"));
  must("fabscope export a.pcap -o a.html");
  const std::string page = read("a.html");
  for (const char* part :
       {"FAILED: 1 error", "First cause", "roce.retry-exhausted blames network",
        "QP 0x10047 &#60;-&#62; 10.2.0.6", "75.55 ms", "These are the worst 25 of 120",
        "ACK latency", "slowest 4 ms, at 156 ms", "QP 0x10028 ", "Around event", "sent again"})
    EXPECT_TRUE(page.contains(part)) << part;
  for (const char* outside : {"<script", "src=", "href=", "url("})
    EXPECT_FALSE(page.contains(outside)) << outside;

  must("fabscope export a.pcap -o b.html --filter 'ip.addr == 10.1.0.1'");
  EXPECT_THAT(read("b.html"),
              AllOf(HasSubstr("FAILED: 1 error"), HasSubstr("It has 0 of the 2 findings"),
                    HasSubstr("QP 0x10006 "), Not(HasSubstr("QP 0x10001 "))));
  EXPECT_THAT(sh("fabscope export a.pcap -o c.html --filter 'ip.addr == 10.9.0.1'"), Exits(2));
}

TEST_F(Surveys, UsersTextStaysTextInAReport) {
  must("fabscope run roce-go-back-n -o a.fabcap");
  std::string lines;
  for (nlohmann::json event : sh("fabscope events a.fabcap --json").json()) {
    if (event["action"] == "created") event["name"] = "<img src=x onerror=\"alert(1)\">{}";
    lines += event.dump() + '\n';
  }
  write("<b>&amp;.json", lines);
  must("fabscope export '<b>&amp;.json' -o a.html");
  const std::string page = read("a.html");
  EXPECT_TRUE(page.contains("<h1>&#60;b&#62;&#38;amp;.json</h1>"));
  EXPECT_TRUE(page.contains(">&#60;img src=x onerror=&#34;alert(1)&#34;&#62;{}</text>"));
  EXPECT_FALSE(page.contains("<img"));
}

}  // namespace
}  // namespace fabscope::test
