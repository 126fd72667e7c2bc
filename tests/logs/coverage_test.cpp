// What a log or a file of events could hide, and that it is then not called clean.

#include "replay/import/text/line_reader.h"
#include "tests/logs/logs.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

constexpr const char* sound_events =
    R"({"action": "created",  "object": "nic/tx", "slots": 4}
{"action": "produced", "object": "nic/tx", "to": 4}
)";
constexpr const char* overrun_event = R"({"action": "produced", "object": "nic/tx", "to": 6})";
constexpr const char* scif_request =
    "Sent: SCIFDEV_RUNNING msg type MARK, src 1:1088, dest 0:2050 payload 0x1000:0x2000:0x0:0x0\n";

TEST(LogCoverage, ALogWithNothingToReportIsOnlyMentioned) {
  for (const char* quiet :
       {"", "[  408.100000] mlx5_core 0000:3b:00.0: firmware version: 16.35.2000\n",
        "[I ProcessGroupNCCL.cpp:804] [Rank 0] ProcessGroupNCCL options: TIMEOUT(ms): 600000\n",
        "+ export NCCL_ASYNC_ERROR_HANDLING=1 UCX_HANDLE_ERROR=bt\n", "rdma: qp 7 timeout=14\n",
        "[    0.500000] ACPI Error: AE_NOT_FOUND, While resolving a named reference\n",
        "[    3.000000] iommu: Default domain type: Translated\n",
        "a:1:1 [0] NCCL INFO NET/Plugin: Failed to find ncclNetPlugin_v8 symbol.\n",
        "mlx5_0 rx_errors: 0\n", "process 12 could not open its cache"}) {
    const Read read = read_logs({sound_events, quiet});
    EXPECT_THAT(read.unexamined, IsEmpty()) << quiet;
    EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("log1: no line there"))) << quiet;
  }
}

TEST(LogCoverage, AFailureThatIsNotUnderstoodIsNotClean) {
  for (const std::string line :
       {"[ 5000.100000] mlx5_core 0000:3b:00.0: E-Switch: Failed to create a table",
        "[ 5000.100000] mlx4_en: eth1: Link Down",
        "[   12.100000] mlx5_core 0000:3b:00.0 eth1: Link down",
        "AMD-Vi: Event logged [ILLEGAL_DEV_TABLE_ENTRY device=3b:00.0 address=0x1000]",
        "[E1023 11:51:15.1 ProcessGroupGloo.cpp:577] Something new has happened.",
        "[   12.100000] oom-kill:constraint=CONSTRAINT_NONE,task=python",
        "the qp got IBV_EVENT_PATH_MIG_ERR", "rdma: connect failed, timeout=14",
        "DMAR: [INTR-REMAP] Request device [3b:00.0] fault index 0x12",
        "a:1:2 [0] init.cc:100 NCCL WARN Something new has happened",
        "libfabric:4000:ofi_rxm:cq fi_cq_readerr: err: Input/output error (5)",
        "BUG: kernel NULL pointer dereference, address: 0000000000000008"}) {
    const auto names_it = [&](std::string_view place) {
      return ElementsAre(AllOf(HasSubstr(place), HasSubstr(line.substr(line.size() - 10))));
    };
    const Read beside = read_logs({sound_events, "boot\n" + line + '\n'});
    EXPECT_THAT(beside.unexamined, names_it("log1: line 2 "));
    EXPECT_THAT(beside.warnings, IsEmpty());
    EXPECT_THAT(read_log(sound_events + line + '\n').unexamined, names_it("log0: line 3 "));
  }
  EXPECT_THAT(read_logs({sound_events, "RuntimeError: ERROR in step 3\n"}).unexamined,
              ElementsAre(HasSubstr("log1: line 1 ")));
}

TEST(LogCoverage, ALinkMayBeDownAtBootUntilItComesUp) {
  const auto unexamined = [](const std::string& log) {
    return read_logs({sound_events, log}).unexamined;
  };
  const std::string down = " mlx5_core 0000:3b:00.0 eth0: Link down\n";
  const std::string up = " mlx5_core 0000:3b:00.0 ens1f0: Link up\n";
  const std::string start =
      "[Fri Oct 23 11:00:00 2026] mlx5_core 0000:3b:00.0: firmware version: 1\n";
  EXPECT_THAT(unexamined("[9.1]" + down + "[12.1]" + up), IsEmpty());
  EXPECT_THAT(unexamined(start + "[Fri Oct 23 11:00:05 2026]" + down + up), IsEmpty());
  const std::vector<std::string> losses{
      "[9.1]" + up + "[12.1]" + down,
      "boot\n[9.1]" + down + "[12.1] mlx5_core 0000:3b:00.1 eth1: Link up\n"};
  const std::vector<std::string> after_boot{"[900.1]" + down + "[901.1]" + up,
                                            start + "[Fri Oct 23 12:00:00 2026]" + down + up};
  for (const std::string& log : after_boot)
    EXPECT_THAT(read_log(log).rules, ElementsAre("job.port-down")) << log;
  for (const std::string& log : losses)
    EXPECT_THAT(unexamined(log), ElementsAre(HasSubstr("log1: line 2 "))) << log;
}

TEST(LogCoverage, ALineIsReadToItsEndHoweverLong) {
  std::string filler;
  while (filler.size() < LineReader::max_line_size + 100'000) filler += "-------------- ";
  const Read read = read_log("boot\n" + filler + "mlx5_0: syndrome 0x15, vendor syndrome 0x81\n");
  EXPECT_THAT(read.findings, ElementsAre(HasSubstr("status 12")));
  EXPECT_THAT(read.lines, ElementsAre(2));
}

TEST(LogCoverage, AnEventThatIsNotJsonNamesItsLineAndTheCause) {
  const std::map<std::string, std::string_view> causes{
      {"{'action': 'produced', 'object': 'nic/tx', 'to': 6}", "not single ones"},
      {R"({action: "produced", object: "nic/tx", to: 6})", "plain double quotes"},
      {R"({"Action": "produced", "Object": "nic/tx", "To": 6})", "lower case"},
      {"{“action”: “produced”, “object”: “nic/tx”, “to”: 6}", "plain double quotes"},
      {R"({"log": "{\"action\": \"produced\", \"object\": \"nic/tx\", \"to\": 6}"})", "escaped"},
      {R"("action": "produced", "object": "nic/tx", "to": 6})", "one object"},
      {R"({"event": {"action": "produced", "object": "nic/tx", "to": 6}})", "one object"},
      {R"(  "action": "produced",)", "put each on one line"}};
  for (const auto& [line, cause] : causes)
    for (const char* rest : {"", "\n", "\n{\"action\":\"sent\",\"object\":\"a\"}\n"})
      EXPECT_THAT(error_of([&] { read_log(sound_events + line + rest); }),
                  AllOf(HasSubstr("log0:3: "), HasSubstr(cause)))
          << line;
  EXPECT_THAT(read_log(std::string(sound_events) + "udev: action: removed\n").unexamined,
              IsEmpty());
}

TEST(LogCoverage, EventsThatCannotBeJudgedNameTheirLine) {
  const std::map<std::string, std::string_view> causes{
      {json_lines({"'action':'created','object':'nic/tx','size':4"}) + overrun_event,
       R"(line 2: 'nic/tx' has no "slots")"},
      {std::string(scif_request) + "{'action': 'sent', 'object': 'a'}",
       "line 2: this event is not valid JSON"},
      {overrun_event, R"(line 1: 'nic/tx' has no "slots")"},
      {R"({"action": "dma_read", "object": "nic/buf"})", "line 1: 'nic/buf' was never mapped"},
      {json_lines({"'action':'sent','object':'a','seq':1", "'action':'sent','object':'a','seq':3"}),
       "line 2: before seq 3, events are missing"},
      {R"({"action": "written", "object": "buf", "size": 4})", "line 1: 'buf' was never allocated"},
      {json_lines({"'action':'created','object':'a'", "'action':'taken','object':'a'"}),
       "line 2: 'a' was not made as a lock"},
      {json_lines({"'action':'produced','object':'tx','to':3,'slots':4,'modulus':4",
                   "'action':'produced','object':'tx','to':0"}),
       "line 2: 'tx' is full"},
      {json_lines({"'action':'mapped','object':'a','size':4",
                   "'action':'dma_read','object':'a','len':40"}),
       R"(line 2: "len" is not judged)"},
      {json_lines({"'action':'allocated','object':'a','size':4",
                   "'action':'read','object':'a','offest':8"}),
       R"(call it "offset")"}};
  for (const auto& [text, cause] : causes)
    EXPECT_THAT(read_log(text + '\n').unexamined, ElementsAre(HasSubstr(cause))) << text;
  EXPECT_THAT(read_log(sound_events).unexamined, IsEmpty());
}

TEST(LogCoverage, ABlockFromBeforeTheTraceIsJudgedOnceItIsFreed) {
  const std::string freed = json_lines({"'action':'freed','object':'a'"});
  EXPECT_THAT(read_log(freed).unexamined, IsEmpty());
  EXPECT_THAT(read_log(freed + freed).rules, ElementsAre("memory.double-free"));
  EXPECT_THAT(read_log(freed + R"({"action": "read", "object": "a"})").rules,
              ElementsAre("memory.use-after-free"));
}

TEST(LogCoverage, ACallOnAnUnknownTableIsNotClean) {
  EXPECT_THAT(read_log("app-10 [001] ..... 5.000000: freept: (nvidia_p2p_free_page_table+0x0/0x10 "
                       "[nvidia]) pt=0xffff888100000000\n")
                  .unexamined,
              ElementsAre(HasSubstr("line 1: a call is not judged")));
}

using LogVerdicts = Shell;

TEST_F(LogVerdicts, FollowWhatTheOtherFilesGive) {
  write("fatal.pcap", Traffic().sends({1}).answer(1, 0x63).pcap());
  write("sound.pcap", Traffic().sends({1}).answer(1).pcap());
  write("quiet", "[  408.100000] mlx5_core 0000:3b:00.0: firmware version: 16.35.2000\n");
  write("health", "[ 5000.120000] mlx5_core 0000:3b:00.0: a sensor is not responding\n");
  write("other.json", "{\"object\": \"chat\"}\n");
  write("noise",
        "mlx5_core 0000:a1:00.0: ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2), "
        "syndrome (0x1), err(-22)\n");
  write("empty.pcap", "");
  write("waiting", scif_request);
  const std::map<std::string_view, int> statuses{{"fatal.pcap quiet", 1},
                                                 {"sound.pcap quiet", 0},
                                                 {"quiet", 2},
                                                 {"quiet quiet", 2},
                                                 {"fatal.pcap health", 1},
                                                 {"sound.pcap health", 2},
                                                 {"fatal.pcap other.json", 1},
                                                 {"noise", 0},
                                                 {"noise health", 2},
                                                 {"noise empty.pcap", 2},
                                                 {"noise - < /dev/null", 2},
                                                 {"waiting", 2}};
  for (const auto& [files, status] : statuses)
    EXPECT_THAT(sh(fmt::format("fabscope check {}", files)), Exits(status)) << files;
}

TEST_F(LogVerdicts, ACutFileGivesItsFindingsSoFarAndIsNeverClean) {
  write("sound", sound_events);
  write("overrun", std::string(overrun_event) + '\n');
  for (const std::string_view pack : {"gzip", "zstd"}) {
    const auto check = [&](std::string_view parts) {
      return sh(fmt::format("({}) | {} | head -c -200 | fabscope check -", parts, pack));
    };
    const Ran hidden = check("cat sound; seq 90000; cat overrun");
    EXPECT_THAT(hidden, Exits(2)) << pack;
    EXPECT_THAT(hidden.out + hidden.err, HasSubstr("not checked beyond line")) << pack;
    EXPECT_THAT(check("cat sound overrun; seq 90000"), Exits(1)) << pack;
  }
  // Only a cut at the end of a line leaves no trace.
  for (std::size_t size = 1; size < std::string_view(overrun_event).size(); ++size) {
    const Read read = read_log(sound_events + std::string(overrun_event, size));
    EXPECT_THAT(read.unexamined, ElementsAre(HasSubstr("cut short"))) << size;
  }
}

}  // namespace
}  // namespace fabscope::test
