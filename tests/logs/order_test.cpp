// Which error leads, among several logs and beside packets.

#include "tests/logs/logs.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

std::string completion_text(int peer, int status) {
  return fmt::format(
      "NET/IB: Got completion from peer 192.0.2.{0}<410{0}> with status={1} opcode=0 len=0 vendor "
      "err 129 (Recv) hca mlx5_2\n",
      peer, status);
}

std::string rank_line(std::string_view host, int peer, int status) {
  return fmt::format("{}:4100:4188 [2] transport/net_ib.cc:1900 NCCL WARN {}", host,
                     completion_text(peer, status));
}

std::string torch_echo(int peer, std::string_view between = "\n") {
  return fmt::format(
      "[rank2]:[E0304 08:11:02.100200300 ProcessGroupNCCL.cpp:540] [Rank 2] NCCL error: remote "
      "process exited or there was a network error, NCCL version 2.22.3{0}Last error:{0}{1}",
      between, completion_text(peer, 12));
}

/// Its queue pair tells it from the others.
std::string stamped_error(std::string_view prefix, int queue) {
  return fmt::format(
      "{} mlx5_core 0000:3b:00.1 eth1: Error cqe on cqn 0x817, ci 0x8, sqn {:#x}, syndrome 0x2, "
      "vendor syndrome 0x68\n",
      prefix, queue);
}

std::string failed_command(std::string_view command, std::string_view status) {
  return fmt::format(
      "mlx5_core 0000:a1:00.0: mlx5_cmd_out_err:830:(pid 4242): {} op_mod(0x1) failed, status {}, "
      "syndrome (0x123456), err(-22)\n",
      command, status);
}

TEST(TorchEcho, IsNoSecondError) {
  const std::string own = rank_line("alder3", 14, 12);
  for (const std::vector<std::string>& logs : std::vector<std::vector<std::string>>{
           {own + torch_echo(14)},
           {own + torch_echo(14) + torch_echo(14)},
           {own + torch_echo(14, " ")},
           {torch_echo(14), own},
           {own + "alder9:1:2 [0] misc.cc:1 NCCL WARN closing\nLast error:\n" +
            completion_text(14, 12)}})
    EXPECT_THAT(read_logs(logs).findings,
                ElementsAre(AllOf(HasSubstr("alder3 <-> 192.0.2.14"), Not(HasSubstr("2 errors")))))
        << logs[0];
}

TEST(TorchEcho, CountsOnceWhereItIsAllThereIs) {
  EXPECT_THAT(read_log(torch_echo(14) + torch_echo(14) + torch_echo(15)).findings,
              ElementsAre(AllOf(HasSubstr("192.0.2.14"), Not(HasSubstr("2 errors"))),
                          HasSubstr("192.0.2.15")));
}

TEST(TorchEcho, DoesNotHideTheCommonHost) {
  std::string log;
  for (const int peer : {21, 22, 23}) log += rank_line("larch1", peer, 12);
  for (const int peer : {21, 22, 23}) log += torch_echo(peer);
  const Read read = read_log(log);
  EXPECT_EQ(std::ranges::count(read.rules, "mlx5.error-completion"), 3);
  EXPECT_THAT(read.findings, Contains(HasSubstr("larch1 is common to all 3")));
  EXPECT_THAT(read.unexamined, IsEmpty());
}

TEST(LogOrder, TheEarlierLeadsInEitherOrderOfFiles) {
  const std::vector<std::pair<std::string_view, std::string_view>> earlier_and_later{
      {"[2026-10-23 11:51:15]", "Oct 23 11:59:05 b kernel:"},
      {"Oct 23 11:51:15 a kernel:", "[2026-10-23 11:59:05]"},
      {"Dec 31 23:59:58 a kernel:", "Jan  1 00:00:05 b kernel:"},
      {"Dec 31 23:59:58 a kernel:", "[2027-01-01 00:00:05]"},
      {"[2026-12-31 23:59:58]", "Jan  1 00:00:05 b kernel:"},
      {"Feb 28 23:59:59 a kernel:", "2027-03-01T00:00:00Z"},
      {"[2025-12-01 00:00:00]", "[Thu Jan  1 00:00:00 2026]"},
      {"[1780307975.100000]", "[1780308005.100000]"},
      {"[1780307975.100000]", "[1780307975.100002]"},
      // 1780307975 is 09:59:35 UTC on that day.
      {"[1780307975.100000]", "2026-06-01T09:59:36Z"},
      {"2026-06-01T11:59:34+02:00", "[1780307975.100000]"},
      {"2026-10-23 13:00:00 +0200", "2026-10-23 11:30:00 +0000"},
      {"[2026-10-23 11:30:00 UTC]", "[2026-10-23 04:31:00.5 -07:00]"},
      {"2026-10-23 13:00:00 +0200 CEST", "Fri 2026-10-23 11:30:00 GMT a kernel:"},
      {"2026-10-23 13:00:00 GMT+2", "2026-10-23T11:30:00Z"},
      {"[Fri Oct 23 13:00:00 2026 +0200]", "[Fri Oct 23 11:30:00 AM UTC 2026]"},
      {"2026-10-23 11:00:00 AM", "2026-10-23 01:00:00 PM"},
      {"2026-10-23 12:30:00 am", "2026-10-23 01:00:00 am"},
      {"Oct 23 12:30:00 PM a kernel:", "Oct 23 01:00:00 PM b kernel:"},
      {"2026-10-23 01:00:00 PM +02:00", "2026-10-23 11:30:00 UTC"},
      {"2026-10-23 11:00:00 CEST", "Fri 2026-10-23 11:30:00 CEST"},
      // These are hosts, and no zones.
      {"Oct 23 11:00:00 EST-1 kernel:", "Oct 23 11:30:00 PM2 kernel:"},
      {"[rank3]: [2026-10-23 11:51:15]", "[1,0]<stderr>:[2026-10-23 11:51:16]"}};
  for (const auto& [earlier, later] : earlier_and_later) {
    const std::string first = stamped_error(earlier, 1);
    const std::string second = stamped_error(later, 2);
    for (const Read& read : {read_logs({first, second}), read_logs({second, first})})
      EXPECT_THAT(read.findings,
                  ElementsAre(AllOf(HasSubstr("QP 0x1 "), HasSubstr("first real error")),
                              HasSubstr("QP 0x2 ")))
          << earlier << " before " << later;
  }
}

TEST(LogOrder, OneSyslogMayRunThroughAYearsEnd) {
  const Read read = read_logs({stamped_error("Jan  1 12:00:00 b kernel:", 3),
                               stamped_error("Sep  1 00:00:00 a kernel:", 1) +
                                   stamped_error("Dec 30 00:00:00 a kernel:", 2) +
                                   stamped_error("Jan  2 00:00:00 a kernel:", 4)});
  EXPECT_THAT(read.findings, ElementsAre(HasSubstr("QP 0x1 "), HasSubstr("QP 0x2 "),
                                         HasSubstr("QP 0x3 "), HasSubstr("QP 0x4 ")));
}

TEST(LogOrder, WhereItIsUnknownTheCauseLeads) {
  const std::vector<std::pair<std::string, std::string>> stamps{
      {"", ""},
      {"[  10.500000] ", "[  20.500000] "},
      {"[2026-10-23 11:51:15] ", ""},
      {"2026-10-23 05:00:00 PDT ", "2026-10-23 13:00:00 CEST "},
      {"2026-10-23 11:30:00 UTC ", "2026-10-23 13:00:00 CEST "},
      {"[Fri Oct 23 05:00:00 PST 2026] ", "2026-10-23 11:30:00 "},
      {"", "[2026-10-23 11:51:15] "},
      {"[2026-10-23 11:51:15] ", "[2026-10-23 11:51:15] "},
      {"[2026-10-23 11:51:15] ", "[2026-10-23 11:51:15.900] "}};
  for (const auto& [cause, effect] : {std::pair(4, 12), {4, 11}, {10, 12}, {13, 12}}) {
    for (const auto& [of_effect, of_cause] : stamps) {
      const std::string one = of_effect + rank_line("node1", 11, effect);
      const std::string other = of_cause + rank_line("node2", 12, cause);
      for (const Read& read : {read_logs({one, other}), read_logs({other, one})})
        EXPECT_THAT(read.findings,
                    ElementsAre(AllOf(HasSubstr(fmt::format("(status {})", cause)),
                                      HasSubstr("is unknown"), HasSubstr("can cause the others"),
                                      Not(HasSubstr("first real error"))),
                                HasSubstr(fmt::format("(status {})", effect))))
            << one << other;
    }
  }
}

TEST(LogOrder, AZoneThatCannotBeComparedIsNamed) {
  const std::string summer = stamped_error("2026-10-25 02:50:00 CEST", 1);
  EXPECT_THAT(read_logs({stamped_error("2026-10-25T00:55:00Z", 2), summer}).warnings,
              ElementsAre(HasSubstr("log1: the time zone CEST")));
  EXPECT_THAT(read_logs({summer, stamped_error("2026-10-25 02:55:00 CEST", 2)}).warnings,
              IsEmpty());
  // One host's lines keep their order when its clocks go back.
  EXPECT_THAT(read_log(summer + stamped_error("2026-10-25 02:10:00 CET", 2)).findings,
              ElementsAre(HasSubstr("QP 0x1 "), HasSubstr("QP 0x2 ")));
}

TEST(LogOrder, OnlyOneHostsLinesAreInOrderWithoutStamps) {
  EXPECT_THAT(read_log(rank_line("a", 11, 12) + rank_line("a", 12, 4)).findings,
              Contains(AllOf(HasSubstr("status 12"), HasSubstr("first real error"))));
  EXPECT_THAT(read_log(rank_line("a", 11, 12) + rank_line("b", 12, 4)).findings[0],
              AllOf(HasSubstr("status 4"), HasSubstr("is unknown")));
  EXPECT_THAT(read_log("[a:1:0:1] ib_mlx5_log.c:1 on mlx5_0:1/IB (synd 0x15 vend 0x81)\n"
                       "[b:1:0:1] ib_mlx5_log.c:1 on mlx5_0:1/IB (synd 0x4 vend 0x53)\n")
                  .findings[0],
              AllOf(HasSubstr("status 4"), HasSubstr("is unknown")));
  // A date outweighs what could be a cause.
  EXPECT_THAT(read_logs({"[2026-10-23 11:51:16] " + rank_line("b", 12, 4),
                         "[2026-10-23 11:51:15] " + rank_line("a", 11, 12)})
                  .findings[0],
              AllOf(HasSubstr("status 12"), HasSubstr("first real error")));
}

TEST(LogOrder, AMonitorsRefusedQueriesAreOneWarning) {
  const std::string noise = failed_command("ACCESS_REG(0x805)", "bad operation(0x2)") +
                            failed_command("QUERY_VPORT_COUNTER(0x770)", "bad parameter(0x3)");
  const Read read = read_log(noise + noise + "00000000 00008813 10012abe 0dd0c1d3\n");
  EXPECT_THAT(read.findings,
              ElementsAre(AllOf(HasSubstr("warning mlx5.query-refused"), HasSubstr("4 such")),
                          AllOf(HasSubstr("error mlx5"), HasSubstr("remote access error"))));
  // These say that the device is unwell, or that something could not be set up.
  for (const std::string& line : {failed_command("ACCESS_REG(0x805)", "internal error(0x1)"),
                                  failed_command("CREATE_MKEY(0x200)", "bad parameter(0x3)")})
    EXPECT_THAT(read_log(line).rules, ElementsAre("mlx5.error-completion")) << line;
}

class PacketsAndLogs : public Shell {
 protected:
  /// A loss at 22:13:20 on 14 November 2023, and a fatal NAK ten seconds later, in frame 7.
  void SetUp() override {
    using std::chrono::seconds;
    write("a.pcap", Traffic()
                        .pause(seconds(1'700'000'000))
                        .sends({1, 3})
                        .answer(2, 0x60)
                        .sends({2, 3})
                        .pause(seconds(10))
                        .sends({4})
                        .answer(4, 0x63)
                        .pcap());
  }

  /// Each error as "FILE:LINE" or "FILE#FRAME".
  [[nodiscard]] std::vector<std::string> errors_of(const std::string& command) const {
    std::vector<std::string> places;
    for (const nlohmann::json& it : sh(command + " --json").json())
      if (it.value("severity", "") == "error")
        places.push_back(it["file"].get<std::string>() +
                         (it.contains("line") ? ':' + it["line"].dump() : "") +
                         (it.contains("frame") ? '#' + it["frame"].dump() : ""));
    return places;
  }
};

TEST_F(PacketsAndLogs, AreOrderedTogether) {
  write("log", stamped_error("Nov 14 22:13:00 a kernel:", 1) +
                   stamped_error("Nov 14 22:13:25 a kernel:", 2) +
                   stamped_error("Nov 14 22:13:40 a kernel:", 3));
  must("fabscope import log a.pcap -o both.fabcap");
  for (const char* command :
       {"fabscope check a.pcap log", "fabscope check log a.pcap", "fabscope check both.fabcap"}) {
    EXPECT_THAT(errors_of(command), ElementsAre("log:1", "log:2", "a.pcap#7", "log:3")) << command;
    const std::string report = sh(command).out;
    EXPECT_TRUE(report.starts_with("log:1: ")) << report;
    EXPECT_THAT(report, HasSubstr("This is the first error."));
    EXPECT_THAT(report, HasSubstr("from 2023-11-14 22:13:20.000001 UTC"));
  }
  EXPECT_THAT(errors_of("cat a.pcap | fabscope check log -"),
              ElementsAre("log:1", "log:2", "-#7", "log:3"));
  std::vector<std::int64_t> times_ms;
  for (const nlohmann::json& event :
       sh("fabscope events both.fabcap --json --filter 'line || frame == 1 || frame == 7'").json())
    times_ms.push_back(event["time_ns"].get<std::int64_t>() / 1'000'000);
  EXPECT_THAT(times_ms, ElementsAre(0, 20'000, 25'000, 30'000, 40'000));

  write("late", stamped_error("2023-11-14T23:13:31+01:00", 1));
  const std::string report = sh("fabscope check late a.pcap").out;
  EXPECT_TRUE(report.starts_with("a.pcap: ")) << report;
  EXPECT_THAT(report, HasSubstr("This is the first error."));
}

TEST_F(PacketsAndLogs, TheReportSaysWhereTheOrderIsUnknown) {
  write("uptime", stamped_error("[  12.500000]", 1));
  write("same-second", stamped_error("[2023-11-14 22:13:30]", 1));
  write("events", R"({"action":"consumed","object":"rx","to":1,"slots":4})");
  write("dated", stamped_error("[2023-11-14 22:13:00]", 1));
  write("named-zone", stamped_error("2023-11-14 15:00:00 PST", 1));
  write("testbench.pcap", Traffic().sends({1}).answer(1, 0x63).pcap());
  for (const char* files : {"a.pcap uptime", "same-second a.pcap", "events a.pcap", "events uptime",
                            "dated testbench.pcap", "a.pcap named-zone"}) {
    must(fmt::format("fabscope import {} -o both.fabcap --force", files));
    for (const char* given : {files, "both.fabcap"}) {
      const Ran ran = sh(fmt::format("fabscope check {}", given));
      EXPECT_THAT(ran, Exits(1));
      EXPECT_THAT(ran.out, AllOf(HasSubstr("The order of this error and the one in"),
                                 Not(HasSubstr("This is the first error"))))
          << files;
    }
  }
}

}  // namespace
}  // namespace fabscope::test
