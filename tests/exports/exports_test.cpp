// `export`, `sql` and `diff`, against what `events` prints or a trace written out by hand.

#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;

class Exports : public Shell {
 protected:
  /// Its events 1 to 3 make the machine, a thread and the ring.
  void write_ring(const std::string& name, int second_move, int time_ns = 2000) const {
    write(name, fmt::format(R"({{"action":"created","object":"tx","slots":4,"time_ns":0}}
{{"action":"called","object":"tx","name":"=cmd|\"a,b\"","time_ns":1000,"tag":"1e5","delta":-3}}
{{"action":"produced","object":"tx","to":1,"time_ns":1500}}
{{"action":"produced","object":"tx","to":{},"time_ns":{}}}
{{"action":"returned","object":"tx","name":"\u001b[2J","time_ns":3000}}
)",
                            second_move, time_ns));
  }

  [[nodiscard]] std::string exported_seqs(const std::string& flags) const {
    return sh(fmt::format(
                  "fabscope export a -o - --format csv {} | cut -d, -f1 | tail -n +2 | xargs",
                  flags))
        .out;
  }
};

TEST_F(Exports, CsvKeepsTextAsText) {
  write_ring("a", 5);
  must("fabscope export a -o a.csv");
  const std::string csv = read("a.csv");
  EXPECT_THAT(csv, ::testing::StartsWith(
                       "seq,time_ns,kind,action,transport,object,name,thread,actor,cause,findings,"
                       "type,parent,slots,modulus,start,tag,delta,from,to,result\r\n"));
  EXPECT_THAT(
      csv,
      HasSubstr(
          "\r\n4,1000,call,called,user,tx,\"'=cmd|\"\"a,b\"\"\",main,main,,,,,,,,'1e5,-3,,,\r\n"));
  EXPECT_THAT(csv, AllOf(HasSubstr("error ring.overrun: "), Not(HasSubstr("\x1b"))));
}

TEST_F(Exports, EventsAreChosenByFilterAndRange) {
  write_ring("a", 2);
  EXPECT_EQ(exported_seqs(""), "1 2 3 4 5 6 7\n");
  EXPECT_EQ(exported_seqs("--filter 'kind == ring'"), "5 6\n");
  EXPECT_EQ(exported_seqs("--from 3 --to 1.5us"), "3 4 5\n");
  EXPECT_EQ(exported_seqs("--around 6 --context 2 --filter 'kind != call'"), "5 6 7\n");
  write("a",
        "[2026-10-23 11:51:15] 00000000 93003204 100000b8 000524d2\n[2026-10-23 11:51:17] 00000000 "
        "93003204 100000b9 000524d2\n");
  EXPECT_EQ(exported_seqs("--from 2026-10-23T13:51:16+02:00"), "5\n");
}

TEST_F(Exports, MistakesHarmNoFile) {
  write_ring("a", 2);
  write("keep.csv", "precious");
  const std::map<std::string, std::string> mistakes{
      {"export a -o b.txt", "--format"},
      {"export a -o keep.csv", "--force"},
      {"export a -o a --format csv --force", "is an input"},
      {"export a -o keep.csv --force --filter 'kind == fault'", "none of its 7 events"},
      {"export a -o b.csv --around 8", "no event 8"},
      {"export a -o b.csv --from soon", "such as 5ms"},
      {"export a -o b.csv --from 5 --to 4", "after"},
      {"export a -o b.pcapng", "packet"},
      {"export a -o - --format csv > /dev/full", "cannot write"},
      {"sql a 'DELETE FROM events'", "one SELECT"},
      {"sql a \"ATTACH 'b.db' AS b\"", "one SELECT"},
      {"sql a \"VACUUM INTO 'b.db'\"", "one SELECT"},
      {"sql a 'SELECT 1; SELECT 2'", "one SELECT"},
      {"sql a 'SELECT \"bth.pns\" FROM events'", "did you mean 'bth.psn'?"},
      {"sql a 'SELECT bth.psn FROM events'", "in double quotes"},
      {"diff a missing", "No such file"}};
  for (const auto& [arguments, message] : mistakes) {
    const Ran ran = sh("fabscope " + arguments);
    EXPECT_THAT(ran, Exits(2)) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(message)) << arguments;
  }
  EXPECT_EQ(sh("ls").out, "a\nkeep.csv\n");
  EXPECT_EQ(read("keep.csv"), "precious");
}

TEST_F(Exports, PerfettoGetsSlicesCountersAndFindings) {
  write_ring("a", 5);
  const auto phases = [&](const std::string& flags) {
    const nlohmann::json trace =
        nlohmann::json::parse(sh("fabscope export a -o - --format perfetto " + flags).out);
    std::string text;
    for (const nlohmann::json& event : trace.at("traceEvents")) {
      if (event["ph"] == "M") continue;
      text += fmt::format("{}@{} ", event["ph"].get<std::string>(), event["ts"].get<double>());
      if (event["ph"] == "C") text += event["args"]["used"].dump() + ' ';
      if (event.value("cat", "") == "finding") text += event["name"].get<std::string>() + ' ';
    }
    return text;
  };
  EXPECT_EQ(phases("--from 4"), "B@1 i@1.5 C@1.5 1 i@2 C@2 5 i@2 ring.overrun E@3 ");
  // A slice is closed even if its end is not chosen, and an end alone is an instant.
  EXPECT_EQ(phases("--filter 'kind == call'"), "B@1 E@3 ");
  EXPECT_EQ(phases("--from 7"), "i@3 ");
}

TEST_F(Exports, SqlSeesEventsFieldsAndFindings) {
  write("a.pcap", Traffic().sends({7, 8}).answer(8).pcap());
  write_ring("a", 5);
  const std::map<std::string, std::string> answers{
      {R"(a.pcap "SELECT sum(e.bth_psn) AS n FROM events e WHERE ip_src = '10.0.0.1'")",
       R"({"n":15})"},
      {R"(a.pcap 'SELECT avg("bth.psn") AS n FROM events WHERE frame < 3')", R"({"n":7.5})"},
      {R"(a.pcap "SELECT label FROM fields WHERE name = 'bth.opcode' AND value = 17")",
       R"({"label":"acknowledge"})"},
      {R"(a "SELECT delta, json_extract(fields, '$.tag') AS t, cause FROM events WHERE kind = 'call'")",
       R"({"delta":-3,"t":"1e5","cause":null})"},
      {R"(a 'SELECT rule, findings.line, "to" FROM findings JOIN events USING (seq)')",
       R"({"rule":"ring.overrun","line":4,"to":5})"}};
  for (const auto& [arguments, answer] : answers)
    EXPECT_EQ(sh("fabscope sql --json " + arguments).out, answer + '\n') << arguments;
  EXPECT_THAT(sh("fabscope sql a 'SELECT seq, name FROM events WHERE seq = 7'").out,
              AllOf(::testing::StartsWith("seq  name\n7    "), Not(HasSubstr("\x1b"))));
}

TEST_F(Exports, DiffNamesTheFirstDivergenceAndSumsUp) {
  write_ring("a", 2);
  write_ring("b", 5);
  write_ring("late", 2, 2500);
  must(
      "fabscope import a -o a.fabcap; fabscope diff a a.fabcap; fabscope diff a late "
      "--ignore-time; head -3 a > short");
  const Ran ran = sh("fabscope diff a b --context 1");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("diverge at event 6\n  to: 2 in A, 5 in B\n"),
                    HasSubstr("from=0 to=1"), Not(HasSubstr("called")), HasSubstr("ring.overrun")));
  EXPECT_EQ(sh("fabscope diff a late --json").json().at(0)["changes"][0]["name"], "time");
  const nlohmann::json cut = sh("fabscope diff short a --json").json().at(0);
  EXPECT_EQ(cut["seq"], 6);
  EXPECT_EQ(cut["counts"][0].dump(), R"({"a":0,"b":1,"name":"produced tx producer"})");
}

// B has two more calls early on, and later another value, a delay and one more call at its end.
TEST_F(Exports, DiffFindsLaterDifferencesAndNotWhatHasOnlyShifted) {
  const auto calls = [](int first, int last, int delay_ns, std::string_view object = "tx") {
    std::string lines;
    for (int tag = first; tag <= last; ++tag)
      lines +=
          fmt::format(R"({{"action":"called","object":"{}","name":"post","tag":{},"time_ns":{}}})"
                      "\n",
                      object, tag, tag * 100 + delay_ns);
    return lines;
  };
  write("a", calls(1, 10, 0) + calls(11, 30, 0, "rx"));
  write("b", calls(1, 5, 0) + calls(0, 0, 500, "other") + calls(6, 10, 7) + calls(11, 14, 7, "rx") +
                 calls(0, 0, 1507, "rx") + calls(16, 22, 7, "rx") + calls(23, 31, 9, "rx"));
  const auto places = [&](const std::string& flags) {
    std::vector<std::array<int, 4>> found;
    const nlohmann::json told = sh("fabscope diff a b --json " + flags).json().at(0);
    for (const auto& it : told["differences"])
      found.push_back({it["seq_a"], it["events_a"], it["seq_b"], it["events_b"]});
    return found;
  };
  // Three events come before the first call, and one more makes each new object.
  using Places = std::vector<std::array<int, 4>>;
  EXPECT_EQ(places(""), (Places{{9, 0, 9, 2}, {19, 1, 21, 1}, {27, 1, 29, 1}, {35, 0, 37, 1}}));
  EXPECT_EQ(places("--ignore-time"), (Places{{9, 0, 9, 2}, {19, 1, 21, 1}, {35, 0, 37, 1}}));
  EXPECT_THAT(sh("fabscope diff a b").out,
              HasSubstr("difference 1: nothing after event 8 in A, events 9 to 10 in B\n"));
}

TEST_F(Exports, PcapngReadsBackAsTheSamePackets) {
  write("a.pcap", Traffic().sends({7, 8, 9}).answer(9).pcap());
  must(
      "fabscope export a.pcap -o b.pcapng; fabscope diff a.pcap b.pcapng; fabscope export a.pcap "
      "-o c.pcapng --filter 'bth.psn == 9'");
  EXPECT_EQ(sh("fabscope import c.pcapng -o c --json").json().at(0)["packets"], 2);
}

}  // namespace
}  // namespace fabscope::test
