// `check` on the captures that scapy_traffic.py builds. Building them takes seconds, so each test
// here covers many.

#include <fmt/format.h>

#include "core/base/text.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

struct WireCase {
  std::string file;
  /// Each finding as "RULE FRAME[-LAST] BLAME", without "roce.".
  std::vector<std::string> findings;
  std::string words;  ///< That one of the messages has.
  std::string flags;
};

std::vector<WireCase> diagnosis_cases() {
  const std::vector<std::string> damaged{"bad-icrc 2 network", "go-back-n 5-6 network"};
  return {
      {"loss-before",
       {"loss 2 network", "go-back-n 5-7 network"},
       "PSN 2 lost before the capture point"},
      {"loss-after", {"loss 4 network", "go-back-n 5-6 network"}, "ECN is off"},
      {"loss-one-way", {"loss 2 network", "go-back-n 4-6 network"}, "3 packets (24 bytes)"},
      {"loss-mirrored", {"loss 3 network", "go-back-n 9-13 network"}, "3 packets (24 bytes)"},
      {"loss-unpaired", {"loss 3 network", "go-back-n 7-8 network"}, "after a sequence NAK"},
      {"capture-drop", {"capture-drop 2 network"}, "PSN 2 missing"},
      {"reorder", {"reorder 2 network"}, "PSN 2 overtaken"},
      {"timeout", {"timeout 4 network"}, "timeout code 14"},
      {"lost-ack", {"timeout 3 network"}, "the ACK that was lost"},
      {"exhausted",
       {"timeout 4-10 network", "retry-exhausted 10 network"},
       "PSN 2 was sent 8 times"},
      {"exhausted-by-cm", {"timeout 6-7 network", "retry-exhausted 7 network"}, "sent 3 times"},
      {"capture-ends", {"timeout 4-10 network", "unanswered 10 network"}, "in 7 rounds"},
      {"read-loss", {"read-loss 3-4 network"}, "PSN 101 was lost before"},
      {"rnr-storm",
       {"rnr 3-11 10.0.0.2"},
       "a storm of 3 RNR NAKs for PSN 1, with a wait of 5.12ms"},
      {"rnr-unpaired", {"rnr 3 10.0.0.2"}},
      {"rnr-exhausted", {"rnr 5-13 10.0.0.2", "rnr-exhausted 13 10.0.0.2"}},
      {"access-error", {"access-error 3 10.0.0.1"}, "1032 bytes at 0xabc000, R_Key 0x1234"},
      {"remote-error", {"remote-error 2 10.0.0.2"}, "NAK 0x63"},
      {"congestion", {"congestion 1-4 network"}, "2 packets marked CE, and 1 CNP"},
      {"unnotified", {"congestion 1-3 network"}, "no notification"},
      {"bad-icrc", damaged, "does not verify"},
      {"bad-psn", damaged},
      {"bad-length", damaged},
      {"mispaired", {"access-error 7 10.0.0.1"}, "0xbad000"},
      {"mispaired-in-step", {"access-error 10 10.0.0.1"}, "0xbad000"},
      {"paired-by-port", {"access-error 3 10.0.0.1"}, "0xbad000"},
      {"timeout-in-step", {"timeout 4 network", "unanswered 4 network"}, "could not be matched"},
      {"quick-retries", {"timeout 4-10 network", "retry-exhausted 10 network"}, "sent 8 times"},
      {"missed-read", {"capture-drop 5-7 network"}, "PSNs 3 to 5"},
      {"missed-response", {"capture-drop 7 network"}, "PSN 4"},
      {"missed-response", {"read-loss 7 network"}, "PSN 4", "--lossless"},
      {"all-acks-lost", {"timeout 7-9 network"}},
      {"unanswered", {"connect-failed 1-3 network"}, "10.0.0.2 port 18515 is sent 3 times"},
      {"rejected", {"connect-failed 2 10.0.0.2"}, "reason 8 (invalid service id"},
  };
}

std::vector<WireCase> invariant_cases() {
  return {
      {"skipped", {"psn-skipped 2 10.0.0.1"}, "", "--lossless"},
      {"ack-unsent", {"ack-unsent 3 10.0.0.2"}, "", "--lossless"},
      {"ack-unsent", {}},
      {"msn-back", {"went-backwards 4 10.0.0.2"}, "MSN 4 after MSN 5"},
      {"psn-back", {"went-backwards 5 10.0.0.2"}, "", "--lossless"},
      {"psn-back", {}},
      {"nak-repeated", {"loss 2 network", "nak-repeated 5 10.0.0.2", "go-back-n 6-8 network"}},
      {"rnr-too-soon", {"rnr 2 10.0.0.2", "rnr-too-soon 3 10.0.0.1"}, "4.12ms before"},
      {"retry-limit", {"timeout 6-8 network", "retry-limit 7 10.0.0.1"}},
      {"after-fatal", {"remote-error 3 10.0.0.1", "after-fatal 4 10.0.0.2"}},
      {"atomic-differs", {"timeout 3 network", "read-loss 3 network", "atomic-differs 4 10.0.0.2"}},
      {"short-read", {"segmentation 2 10.0.0.2"}},
  };
}

class Scapy : public Shell {
 protected:
  void SetUp() override {
    must(FABSCOPE_PYTHON " -B " FABSCOPE_SOURCE_DIR "/tests/packets/scapy_traffic.py");
  }

  void expect_findings(const WireCase& wanted) const {
    const Ran ran = sh(fmt::format("fabscope check --json {} {}", wanted.file, wanted.flags));
    std::vector<std::string> found;
    bool fatal = false;
    int status_otherwise = 0;
    for (const nlohmann::json& finding : ran.json()) {
      if (finding["rule"] == "verdict.unexamined") continue;
      const int last = finding.value("last_frame", 0);
      found.push_back(fmt::format(
          "{} {}{} {}", finding["rule"].get<std::string>().substr(5), finding["frame"].dump(),
          last == 0 ? "" : fmt::format("-{}", last), finding["blame"].get<std::string>()));
      fatal |= finding["severity"] == "error";
      if (finding["rule"] == "roce.unanswered") status_otherwise = 2;
    }
    SCOPED_TRACE(wanted.file + '\n' + ran.out + ran.err);
    EXPECT_THAT(found, ::testing::UnorderedElementsAreArray(wanted.findings));
    EXPECT_THAT(ran.out, HasSubstr(wanted.words));
    EXPECT_EQ(ran.status, fatal ? 1 : status_otherwise);
  }

  void expect_usnic_findings() const {
    using ::testing::ContainsRegex;
    const std::map<std::string, std::string> cases{
        {"udp-checksum", "usnic.damaged.*2 datagrams from 10.0.0.1:5000 to .* a bad UDP checksum"},
        {"ip-checksum", "usnic.damaged.*a bad IP checksum"},
        {"lengths", "usnic.damaged.*lengths that disagree"},
        {"fragment", "usnic.damaged.*fragment"},
        {"no-port", "usnic.unreachable.*10.0.0.2 says that no endpoint has that port"},
        {"closed", "usnic.dropped.*no endpoint has that port"},
        {"mtu", "usnic.unreachable.*10.0.0.9 says .* MTU is 1500"},
        {"ttl", "usnic.unreachable.*TTL of 8"},
        {"no-route", "usnic.unreachable.*ICMP code 1"}};
    const std::string check =
        "fabscope check --usnic-port 5001 --filter 'udp.srcport == 5000' usnic-";
    const auto lacks_second_point = HasSubstr("no second capture point");
    for (const auto& [name, pattern] : cases)
      EXPECT_THAT(told(check + name), ElementsAre(ContainsRegex(pattern), lacks_second_point));
    EXPECT_THAT(told(check + "sound"), ElementsAre(lacks_second_point));
  }

  /// The rule and message of each finding.
  [[nodiscard]] std::vector<std::string> told(const std::string& command) const {
    std::vector<std::string> lines;
    for (const nlohmann::json& finding : sh(command + " --json").json())
      lines.push_back(finding["rule"].dump() + finding["message"].dump());
    return lines;
  }
};

TEST_F(Scapy, EachTroubleIsDiagnosedAndNormalTrafficIsNot) {
  std::vector<WireCase> cases = diagnosis_cases();
  std::ranges::move(invariant_cases(), std::back_inserter(cases));
  for (const char* normal : {"wrap", "mid-message", "mirror", "same-qp", "in-step", "ack-first",
                             "slow-reply", "reused", "run-twice", "same-port"})
    cases.push_back({normal, {}, "", "--lossless"});
  for (const char* file : {"services", "services-erf", "services-erf-grh"})
    expect_findings({file, {}, "", "--lossless"});
  for (WireCase& wanted : cases) {
    expect_findings(wanted);
    wanted.file += ".same-id";
    expect_findings(wanted);
  }
  for (const char* framing :
       {"big-endian", "vlan", "qinq", "fcs", "raw", "cooked", "cooked-v2", "erspan-1", "erspan-2",
        "erspan-3", "erspan-cut", "mirror-cut", "vxlan", "ipv6", "roce-v1", "infiniband",
        "infiniband-erf", "infiniband-erf-grh"})
    expect_findings(
        {framing, {"loss 2 network", "go-back-n 5-7 network"}, "3 packets (120 bytes)"});
  const std::string wrapped = sh("echo -n wrapped-*").out;
  EXPECT_EQ(split(wrapped, ' ').size(), 32U);
  for (const std::string_view framing : split(wrapped, ' '))
    expect_findings({std::string(framing),
                     {"loss 2 network", "go-back-n 5-7 network"},
                     "3 packets (120 bytes)"});
  expect_usnic_findings();
  expect_findings({"late-mirror"});
  expect_findings({"late-mirror-loss", {"loss 8 network", "go-back-n 10-14 network"}});
  // 1,000 quanta at 25 Gbit/s are 20.48 us, and the second pause is ended after 100 us.
  expect_findings({"pause", {"pause 1-2 02:00:00:00:00:09"}, "120.48us at 25", "--link-speed 25"});

  const nlohmann::json datagram = sh("fabscope import usnic --usnic-port 4000,5001-5003 -o u >&2 "
                                     "&& fabscope events u --json --filter frame")
                                      .json()
                                      .at(0);
  EXPECT_EQ(datagram["transport"], "usnic");
  EXPECT_EQ(datagram["fields"]["payload.len"], 5);
  EXPECT_THAT(sh("fabscope check usnic"), Exits(2));
  EXPECT_EQ(sh("fabscope events erspan-2 --json --filter 'erspan.spanid == 5'")
                .json()
                .at(0)["fields"]["ip.src"],
            "10.0.0.1");
  EXPECT_EQ(told("fabscope check ipv6 --filter 'ip.dst == fd00::1'").size(), 2);
  // The retry count is in the connection manager's messages, which the filter does not match.
  EXPECT_EQ(told("fabscope check exhausted-by-cm --filter 'bth.opcode == 4'"),
            told("fabscope check exhausted-by-cm"));
}

TEST_F(Scapy, OneCaptureReadsAlikeHoweverItComesAndCanBeNarrowed) {
  if (lacks("tshark editcap")) return;
  const std::vector<std::string> whole = told("fabscope check many");
  ASSERT_EQ(whole.size(), 16);
  must(
      "editcap -c 37 many part; gzip -k many; zstd -q many; fabscope import many -o many.fabcap; "
      "tshark -r many -Y 'ip.dst == 10.0.0.2' -w there; tshark -r many -Y 'ip.src == 10.0.0.2' -w "
      "back; "
      "editcap -t 0.002 many late; fabscope export many.fabcap -o out.pcapng; editcap -s 64 many "
      "snapped");
  for (const char* command :
       {"fabscope check $(ls -r part*)", "fabscope check many.gz", "fabscope check many.zst",
        "cat many.zst | fabscope check -", "fabscope check back there", "fabscope check late many",
        "fabscope check many.fabcap", "fabscope check out.pcapng", "fabscope check snapped"})
    EXPECT_EQ(told(command), whole) << command;
  EXPECT_EQ(sh("fabscope check back there --json").json().front()["file"], "there");
  EXPECT_EQ(sh("fabscope check back there --json").json().back()["file"], "back");
  EXPECT_THAT(sh("tshark -r out.pcapng -Y 'frame.comment contains \"access-error\"' -T fields -e "
                 "infiniband.aeth.syndrome")
                  .out,
              "98\n");
  EXPECT_THAT(sh("fabscope check snapped").err, HasSubstr("ICRC"));
  EXPECT_THAT(sh("editcap -s 56 many - | fabscope check - 2>&1").out, HasSubstr("snap length"));
  EXPECT_THAT(sh("editcap -s 50 many - | fabscope check -"), Exits(2));
  const Ran cut = sh("head -c -600 many.gz | fabscope check -");
  EXPECT_THAT(cut.err, HasSubstr("the gzip data is cut short after packet"));
  EXPECT_THAT(cut.out, HasSubstr("roce.timeout"));

  for (const std::string file : {"many", "many.fabcap"}) {
    const auto narrowed = [&](const std::string& flags) {
      return told(fmt::format("fabscope check {} {}", file, flags));
    };
    EXPECT_THAT(narrowed("--filter 'ip.src == 10.0.1.3 || ip.dst == 10.0.1.3'"),
                ElementsAre(whole[1]));
    EXPECT_THAT(narrowed("--from 2024-05-17T09:30:02Z --to '2024-05-17 11:30:05.5+02:00'"),
                ElementsAre(whole[1], whole[2]));
    EXPECT_THAT(narrowed("--to 1715938202"), ElementsAre(whole[0]));
  }
  for (const char* flags :
       {"--from noon", "--from 2024-02-30", "--from 2025-01-01", "--usnic-port 70000"})
    EXPECT_THAT(sh(fmt::format("fabscope check many {}", flags)), Exits(2)) << flags;

  const std::string report = sh("fabscope check many").out;
  const std::vector<std::string_view> lines = split(report, '\n');
  EXPECT_THAT(lines.at(0), HasSubstr("roce.access-error"));
  EXPECT_THAT(report, HasSubstr("and 12 more of roce.timeout"));
  EXPECT_EQ(std::ranges::count_if(lines, [](auto line) { return line.contains(" <-> "); }), 20);
  const std::vector<nlohmann::json> rows =
      sh("fabscope check many --json --connections 99 | grep peer_qp").json();
  ASSERT_EQ(rows.size(), 30);
  EXPECT_EQ(rows[0]["address"], "10.0.1.29");
  for (const auto& [key, value] : std::map<std::string, int>{{"messages", 10},
                                                             {"bytes", 1000},
                                                             {"requests", 11},
                                                             {"resent", 1},
                                                             {"ack_latency_ns", 5000},
                                                             {"stalled_ns", 67'109'000}})
    EXPECT_EQ(rows[1][key], value) << key;
  // 1,000 bytes from the first of 20 packets, 5 us apart, to the last.
  EXPECT_EQ(rows[29]["goodput_bps"], 84'210'526);
}

}  // namespace
}  // namespace fabscope::test
