// Captures of Linux's own RoCE stack under known faults. soft-roce/README.md has the truth of each.

#include <fmt/format.h>

#include "replay/import/packets/packet_file.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

constexpr std::array timed_out_cases{"dead-link", "dead-return", "big-frames-dropped",
                                     "psn-mismatch"};

std::string soft_roce_file(std::string_view name) {
  return fmt::format("{}/tests/packets/soft-roce/{}.pcap.zst", FABSCOPE_SOURCE_DIR, name);
}

Traffic soft_roce_traffic(std::string_view name) {
  InputStream input(soft_roce_file(name));
  PacketFile file(input);
  Traffic traffic;
  while (const auto record = file.next())
    traffic.frames.emplace_back(record->time, Bytes(record->bytes.begin(), record->bytes.end()));
  return traffic;
}

roce::Packet packet_in(const Traffic::Frame& frame) {
  return roce::outline(roce::Framing::ethernet, frame.second);
}

/// Where the PSN that is sent most often is sent.
std::vector<std::size_t> places_of_tries(const Traffic& traffic) {
  std::map<std::uint32_t, std::vector<std::size_t>> places;
  for (std::size_t index = 0; index < traffic.frames.size(); ++index)
    if (const roce::Packet packet = packet_in(traffic.frames[index]); packet.info.is_request())
      places[packet.psn.value()].push_back(index);
  return std::ranges::max_element(places, {}, [](const auto& it) { return it.second.size(); })
      ->second;
}

/// As it would be with fewer retries: the later rounds go, and what follows them comes sooner.
Traffic with_retry_count(Traffic traffic, std::size_t retry_count) {
  const std::vector<std::size_t> tries = places_of_tries(traffic);
  if (retry_count + 1 == tries.size()) return traffic;
  auto& frames = traffic.frames;
  const Time saved = frames[tries.back()].first - frames[tries[retry_count]].first;
  const auto rest = frames.begin() + static_cast<std::ptrdiff_t>(tries[retry_count + 1]);
  for (auto frame = rest; frame != frames.end(); ++frame) frame->first -= saved;
  frames.erase(std::remove_if(rest, frames.end(),
                              [](const auto& frame) { return !packet_in(frame).bth.empty(); }),
               frames.end());
  return traffic;
}

Traffic first_frames(Traffic traffic, std::size_t count) {
  traffic.frames.resize(count);
  return traffic;
}

class SoftRoce : public Shell {
 protected:
  struct Told {
    int status = 0;
    std::vector<std::string> rules;
    std::string text;
  };

  [[nodiscard]] Told check(std::initializer_list<std::string> names) const {
    std::string line = "fabscope check --json";
    for (const std::string& name : names) line += fmt::format(" '{}'", soft_roce_file(name));
    return told_by(line);
  }

  [[nodiscard]] Told told_by(const std::string& line) const {
    const Ran ran = sh(line);
    Told told{.status = ran.status, .text = ran.out};
    for (const nlohmann::json& finding : ran.json())
      if (finding.value("rule", "").starts_with("roce.")) told.rules.push_back(finding["rule"]);
    return told;
  }
};

TEST_F(SoftRoce, ADeadConnectionIsAnErrorThatNamesItsLikelyCause) {
  const std::map<std::string, std::string> hints{
      {"dead-link.client", "A capture on 192.0.2.2 tells which"},
      {"dead-return.client", "A capture on 192.0.2.2 tells which"},
      {"dead-return.server", "look at the path back from 192.0.2.2"},
      {"big-frames-dropped.client", "an MTU on the path may be too small"},
      {"psn-mismatch.client", "different first PSNs"}};
  for (const auto& [name, hint] : hints) {
    const Told told = check({name});
    EXPECT_EQ(told.status, 1) << name;
    EXPECT_THAT(told.rules, ElementsAre("roce.timeout", "roce.retry-exhausted")) << name;
    EXPECT_THAT(told.text, HasSubstr("was sent 7 times"));
    EXPECT_THAT(told.text, HasSubstr(hint));
  }
  EXPECT_THAT(check({"dead-link.client"}).text, Not(HasSubstr("MTU")));
  EXPECT_THAT(check({"psn-mismatch.client"}).text, Not(HasSubstr("network")));

  const Told refused = check({"rnr-dead.client"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.rules, ElementsAre("roce.rnr", "roce.rnr-exhausted"));
  EXPECT_THAT(refused.text, HasSubstr("status 13, at an RNR retry count of 3"));
}

TEST_F(SoftRoce, HalfAMessageAtTheServerIsNotClean) {
  const Told told = check({"dead-link.server"});
  EXPECT_EQ(told.status, 2);
  EXPECT_THAT(told.rules, ElementsAre("roce.unfinished-message"));
}

TEST_F(SoftRoce, AFileWithNoRoceSaysHowToCaptureSome) {
  const Ran ran =
      sh(fmt::format("fabscope check '{}'", soft_roce_file("big-frames-dropped.server")));
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.err, HasSubstr("tcpdump -i mlx5_0"));
}

TEST_F(SoftRoce, BothFilesTogetherTellWhereThePacketsWent) {
  const std::map<std::string, std::string> truths{
      {"dead-link", "The path from 192.0.2.1 to 192.0.2.2 is dead between client and server"},
      {"dead-return", "The path from 192.0.2.2 to 192.0.2.1 is dead between server and client"},
      {"big-frames-dropped",
       "Only large packets from 192.0.2.1 to 192.0.2.2 are lost between client and server"},
      {"psn-mismatch", "different first PSNs"},
      {"drop-middle", "PSN 1951499 lost between client and server"},
      {"drop-last", "PSN 12635073 lost between client and server"},
      {"drop-read-response", "PSN 3607819 was lost between server and client"},
      {"reorder", "PSN 8765242 overtaken by later packets between client and server"},
      {"corrupt", "in server, though no damage shows in client"}};
  for (const auto& [name, truth] : truths) {
    write("client", soft_roce_traffic(name + ".client").pcap());
    const std::vector<std::string> rules =
        check({name + (name == "corrupt" ? ".server" : ".client")}).rules;
    for (const Time offset : std::to_array<Time>({{},
                                                  std::chrono::microseconds(-700),
                                                  std::chrono::seconds(2),
                                                  std::chrono::hours(-9000)})) {
      // The server's clock also gains 100 ppm.
      Traffic server = soft_roce_traffic(name + ".server");
      for (const Time start = server.frames[0].first; Traffic::Frame & frame : server.frames)
        frame.first += offset + (frame.first - start) / 10'000;
      write("server", server.pcap());
      const Told told = told_by("fabscope check --json server client");
      EXPECT_EQ(told.rules, rules) << told.text;
      EXPECT_THAT(told.text, HasSubstr(truth));
      EXPECT_EQ(told.text.contains("MTU"), name == "big-frames-dropped") << name;
    }
  }

  for (std::size_t retry_count = 0; retry_count < 6; ++retry_count) {
    for (const std::string end : {"client", "server"})
      write(end, with_retry_count(soft_roce_traffic("dead-return." + end), retry_count).pcap());
    EXPECT_THAT(sh("fabscope check client server"), Exits(1)) << retry_count;
  }
}

TEST_F(SoftRoce, ARecoveredConnectionHasOnlyItsOwnWarnings) {
  const std::map<std::string, std::vector<std::string>> truths{
      {"drop-last", {"roce.timeout"}},
      {"drop-middle", {"roce.loss", "roce.go-back-n"}},
      {"drop-read-response", {"roce.read-loss"}},
      {"reorder", {"roce.reorder", "roce.go-back-n"}}};
  for (const auto& [name, rules] : truths)
    for (const Told& told : {check({name + ".client"}), check({name + ".server"}),
                             check({name + ".client", name + ".server"})}) {
      EXPECT_EQ(told.status, 0) << name;
      EXPECT_EQ(told.rules, rules) << told.text;
    }
  EXPECT_THAT(check({"rnr.client"}).rules, ElementsAre("roce.rnr"));
}

TEST_F(SoftRoce, AnyRetryCountIsAnError) {
  for (const std::string name : timed_out_cases)
    for (std::size_t retry_count = 0; retry_count <= 6; ++retry_count) {
      const Traffic traffic = with_retry_count(soft_roce_traffic(name + ".client"), retry_count);
      // With no answer and no resend, the RoCE packets might only come back by another path.
      const bool is_open = name == "big-frames-dropped" && retry_count == 0;
      EXPECT_THAT(traffic.trace()->rules(),
                  Contains(is_open ? "roce.unanswered" : "roce.retry-exhausted"))
          << name << ' ' << retry_count;
    }
  for (std::size_t retry_count = 0; retry_count <= 3; ++retry_count)
    EXPECT_THAT(
        with_retry_count(soft_roce_traffic("rnr-dead.client"), retry_count).trace()->rules(),
        ElementsAre("roce.rnr", "roce.rnr-exhausted"));
}

// It passes until the trouble shows, and fails only once the silence after the last try does.
TEST_F(SoftRoce, ADeadConnectionCutAtAnyPacketHasTheRightAnswer) {
  struct Frames {
    std::size_t first_trouble;  ///< The first resend or NAK, as tshark numbers it.
    std::size_t first_after_silence;
  };
  const std::map<std::string, Frames> cases{{"dead-link", {38, 110}},
                                            {"dead-return", {38, 110}},
                                            {"big-frames-dropped", {22, 94}},
                                            {"psn-mismatch", {22, 97}},
                                            {"rnr-dead", {24, 68}}};
  for (const auto& [name, frames] : cases) {
    const Traffic whole = soft_roce_traffic(name + ".client");
    for (std::size_t count = 1; count <= whole.frames.size(); ++count) {
      Answer expected = Answer::inconclusive;
      if (count < frames.first_trouble) expected = Answer::pass;
      if (count >= frames.first_after_silence) expected = Answer::fail;
      EXPECT_EQ(name_of(first_frames(whole, count).answer_of_check()), name_of(expected))
          << name << ", " << count;
    }
  }
}

TEST_F(SoftRoce, ALiveConnectionCutAtAnyPacketNeverFails) {
  for (const char* name : {"drop-last.client", "drop-last.server", "drop-middle.client",
                           "drop-read-response.client", "reorder.server", "rnr.client"}) {
    const Traffic whole = soft_roce_traffic(name);
    for (std::size_t count = 1; count <= whole.frames.size(); ++count)
      EXPECT_NE(first_frames(whole, count).answer_of_check(), Answer::fail) << name << count;
  }
}

TEST_F(SoftRoce, AHealthyConnectionIsSilentWhereverItIsCutAndInOneDirection) {
  for (const char* name : {"clean-send.client", "clean-read.client"}) {
    const Traffic whole = soft_roce_traffic(name);
    for (std::size_t count = 1; count <= whole.frames.size(); ++count)
      EXPECT_THAT(first_frames(whole, count).trace()->rules(), IsEmpty()) << name << count;
    for (const std::string_view host : {"192.0.2.1", "192.0.2.2"}) {
      Traffic half = whole;
      std::erase_if(half.frames,
                    [&](const auto& it) { return packet_in(it).source.text() != host; });
      EXPECT_THAT(half.trace()->rules(), IsEmpty()) << name << host;
    }
  }
}

}  // namespace
}  // namespace fabscope::test
