// A pcapng with a direction on each interface gives what one tap would have shown.

#include "tests/packets/packet_files.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

class TwoInterfaces : public Shell {
 protected:
  /// Three of 300 SENDs have to wait for a receive buffer.
  TwoInterfaces() {
    constexpr std::uint8_t rnr_for_1280_us = 0x2e;
    for (std::uint32_t psn = 1000; psn < 1300; ++psn) {
      if (psn % 100 == 50)
        traffic.sends({psn}).answer(psn, rnr_for_1280_us).pause(std::chrono::milliseconds(2));
      traffic.sends({psn}).answer(psn);
    }
  }

  /// Of each `burst_size` frames, the requests come first. The second interface is described only
  /// before its first packet, if it `comes_late`.
  [[nodiscard]] std::string in_bursts(std::size_t burst_size, bool comes_late = false) const {
    Pcapng file = Pcapng().interface();
    if (!comes_late) file.interface();
    for (std::size_t first = 0; first < traffic.frames.size(); first += burst_size) {
      for (const std::uint32_t side : {0U, 1U}) {
        if (side == 1 && std::exchange(comes_late, false)) file.interface();
        for (std::size_t at = first + side;
             at < std::min(first + burst_size, traffic.frames.size()); at += 2)
          file.packet(side, traffic.frames[at].first, traffic.frames[at].second);
      }
    }
    return file.bytes;
  }

  [[nodiscard]] std::vector<std::string> told(const std::string& command) const {
    std::vector<std::string> lines;
    for (const nlohmann::json& it : sh(command + " --json --connections 9").json())
      if (it.contains("rule") || it.contains("peer_qp"))
        lines.push_back(it.contains("rule") ? it["message"].dump() : it.dump());
    return lines;
  }

  Traffic traffic;
};

TEST_F(TwoInterfaces, AreMergedByTime) {
  write("tap.pcap", traffic.pcap());
  const std::vector<std::string> wanted = told("fabscope check tap.pcap");
  ASSERT_THAT(wanted, ElementsAre(HasSubstr("RNR NAK for PSN 1050"), HasSubstr("PSN 1150"),
                                  HasSubstr("PSN 1250"), HasSubstr("\"messages\":300")));
  for (const std::size_t burst_size : {2U, 170U, 1000U}) {
    write("bursts", in_bursts(burst_size));
    for (const char* command :
         {"fabscope check bursts", "cat bursts | fabscope check -",
          "gzip < bursts | fabscope check -", "gzip < bursts > packed; fabscope check packed",
          "cat bursts | fabscope check - --filter 'bth.psn == 1100'"})
      EXPECT_EQ(told(command), wanted) << burst_size << ": " << command;
  }
  // Frames keep the numbers that Wireshark shows: all 303 requests, and then 50 ACKs.
  EXPECT_EQ(sh("fabscope check bursts --json").json().at(0)["frame"], 354);
}

TEST_F(TwoInterfaces, OneThatComesLateIsMergedOrTold) {
  write("late", in_bursts(1000, true));
  EXPECT_THAT(import_file(read("late")).rules, ElementsAre("roce.rnr", "roce.rnr", "roce.rnr"));
  // What came through the pipe before has been judged already.
  const Ran piped = sh("cat late | fabscope check -");
  EXPECT_THAT(piped, Not(Exits(0)));
  EXPECT_THAT(piped.out + piped.err, HasSubstr("out of time order from frame 304"));
}

TEST_F(TwoInterfaces, AtEqualTimesTheFileDecides) {
  const Traffic fatal = Traffic().sends({1}).answer(1).sends({2}).answer(2, 0x63);
  Pcapng file = Pcapng().interface().interface();
  // The first packet is the newest, so that the two interfaces have to be merged.
  file.interface().packet(2, Time(9000), Bytes(60));
  for (std::uint32_t index = 0; const auto& [time, frame] : fatal.frames)
    file.packet(++index % 2, Time(1000), frame);
  EXPECT_THAT(import_file(file.bytes, {.lossless = true}).rules, ElementsAre("roce.remote-error"));
}

}  // namespace
}  // namespace fabscope::test
