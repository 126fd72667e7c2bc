// What a packet file could hide, and that it is then not called clean.

#include <fmt/format.h>

#include "tests/packets/packet_files.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;

constexpr std::size_t ip_offset = 14;
constexpr std::size_t udp_offset = 34;

Traffic sound_traffic() { return Traffic().sends({1}).answer(1); }

Traffic failing_traffic() {
  return Traffic().sends({1}).answer(1).sends({2}).answer(2).sends({3}).answer(3, 0x63);
}

/// Two sound packets, and then a frame.
Imports import_after_sound(const Bytes& frame) {
  Traffic traffic = sound_traffic();
  traffic.frames.emplace_back(std::chrono::microseconds(9), frame);
  return import_file(traffic.pcap());
}

Bytes behind_headers(std::string_view hex, ByteView inner) {
  Bytes frame = from_hex(fmt::format("020000000002 020000000001 {}", hex));
  frame.insert(frame.end(), inner.begin(), inner.end());
  return frame;
}

/// The pcap with its last packet cut by a snap length.
std::string with_last_cut(Traffic traffic, std::size_t size) {
  const std::size_t wire_length = traffic.frames.back().second.size();
  traffic.frames.back().second.resize(size);
  std::string file = traffic.pcap();
  file[file.size() - size - 4] = static_cast<char>(wire_length);
  return file;
}

TEST(PacketCoverage, RoceThatIsNotDecodedIsNotOtherTraffic) {
  const Bytes nak = failing_traffic().frames.back().second;
  const ByteView ip = ByteView(nak).subspan(ip_offset);
  Bytes other_port = nak;
  other_port[udp_offset + 3] ^= 1U;
  const std::string ipv6_addresses(64, '1');
  const std::map<std::string_view, Bytes> frames{
      {"an unknown tag", behind_headers("88b5 0001 0800", ip)},
      {"GRE with an unknown type",
       behind_headers("0800 45000048 00010000 402f0000 c6336401 c6336402 000088b5", ip)},
      {"VXLAN on another port", behind_headers("0800 45000062 00010000 40110000 c6336401 c6336402 "
                                               "13881389 004e0000 08000000 00000100",
                                               nak)},
      {"an IPv6 fragment",
       behind_headers("86dd 60000000 00242c40" + ipv6_addresses + "11000001 00000001",
                      ByteView(nak).subspan(udp_offset))},
      {"RoCEv1 behind an unknown tag",
       behind_headers("88b5 00018915 60000000 00141b40" + ipv6_addresses,
                      ByteView(nak).subspan(udp_offset + 8))},
      {"another port", other_port}};
  for (const auto& [name, frame] : frames) {
    const Imports result = import_after_sound(frame);
    EXPECT_THAT(result.unexamined,
                ElementsAre(HasSubstr("a: not checked, from frame 3 on: 1 packet of RoCE")))
        << name;
    EXPECT_THAT(result.examined, ElementsAre("2 packets followed", HasSubstr("1 packet of RoCE")));
  }
}

TEST(PacketCoverage, OtherTrafficIsCountedAndHidesNothing) {
  const Bytes request = sound_traffic().frames[0].second;
  Traffic traffic = sound_traffic();
  const auto add = [&](const Bytes& frame) { traffic.frames.emplace_back(Time(9000), frame); };
  // An ICMP error that quotes a packet of RoCE.
  add(behind_headers("0800 45000058 00010000 40010000 c6336401 0a000001 03040000 000005dc",
                     ByteView(request).subspan(ip_offset)));
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    add(behind_headers("0800 45000114 00010000 40060000 c6336401 c6336402",
                       pattern_bytes(256, seed)));
    add(behind_headers("0800 45000114 00010000 40110000 c6336401 c6336402 003512b8 01000000",
                       pattern_bytes(248, seed)));
  }
  const Imports result = import_file(traffic.pcap());
  EXPECT_THAT(result.examined,
              ElementsAre("2 packets followed", "4001 packets of other traffic skipped"));
  EXPECT_EQ(result.answer, Answer::pass);
}

TEST(PacketCoverage, TransportsThatAreNotFollowedAreNotClean) {
  // DC, RD, and an opcode that RC does not have.
  for (const std::uint8_t opcode : std::to_array<std::uint8_t>({0xc4, 0x44, 0x1f}))
    EXPECT_THAT(import_file(sound_traffic().request(7, opcode, 32).pcap()).unexamined,
                ElementsAre(HasSubstr("from frame 3 on: 1 packet of a transport whose PSNs")))
        << int{opcode};
  const Imports datagram =
      import_file(sound_traffic().request(7, roce::opcode::ud_send_only).pcap());
  EXPECT_EQ(datagram.answer, Answer::pass);
  EXPECT_THAT(datagram.examined, Contains(HasSubstr("1 packet read as datagrams")));

  const Bytes usnic =
      behind_headers("0800 4500001c 00010000 40110000 c6336401 c6336402 13881389 00080000", {});
  Traffic traffic;
  traffic.frames.emplace_back(Time(), usnic);
  EXPECT_THAT(import_file(traffic.pcap(), {.usnic_ports = {5000}}).unexamined,
              ElementsAre(HasSubstr("1 packet of usNIC")));
}

TEST(PacketCoverage, AnUnknownLinkIsNotCleanAndNoDamage) {
  const Imports result = import_file(Pcapng()
                                         .interface()
                                         .interface(147)
                                         .packets(sound_traffic())
                                         .packet(1, Time(9000), Bytes(40))
                                         .bytes);
  EXPECT_THAT(result.unexamined, ElementsAre(AllOf(HasSubstr("frame 3"), HasSubstr("type 147"))));
}

TEST(PacketCoverage, ASnapLengthNeverHidesAFatalNak) {
  constexpr std::size_t aeth_end = udp_offset + 8 + 12 + 4;
  const Traffic traffic = failing_traffic();
  for (std::size_t size = 0; size < traffic.frames.back().second.size(); ++size) {
    const Imports result = import_file(with_last_cut(traffic, size));
    EXPECT_EQ(result.answer, size < aeth_end ? Answer::inconclusive : Answer::fail) << size;
    if (size < aeth_end) EXPECT_THAT(result.unexamined, ElementsAre(HasSubstr("snap length")));
  }
}

TEST(PacketCoverage, ADamagedAnswerMattersOnlyIfItIsTheLast) {
  const auto damage = [](Bytes& frame) { frame.back() ^= 1U; };
  EXPECT_THAT(import_file(failing_traffic().change(damage).pcap()).unexamined,
              ElementsAre(HasSubstr("frame 6 is damaged")));
  EXPECT_EQ(import_file(failing_traffic().change(damage).sends({4}).answer(4).pcap()).answer,
            Answer::pass);
}

TEST(PacketDamage, OnlyACutBetweenTwoPacketsCanPass) {
  const Traffic traffic = failing_traffic();
  std::vector<std::size_t> record_ends{24};
  for (const auto& [time, frame] : traffic.frames)
    record_ends.push_back(record_ends.back() + 16 + frame.size());
  const Pcapng blocks = Pcapng().interface().packets(traffic);
  for (const auto& [file, ends] :
       {std::pair(traffic.pcap(), record_ends), std::pair(blocks.bytes, blocks.block_ends)}) {
    ASSERT_EQ(import_file(file).answer, Answer::fail);
    for (std::size_t size = 0; size < file.size(); ++size) {
      if (std::ranges::count(ends, size) != 0) continue;
      const Imports result = import_file(file.substr(0, size));
      ASSERT_EQ(result.answer, Answer::inconclusive) << size;
      if (size > ends[2]) ASSERT_THAT(result.unexamined, Contains(HasSubstr("not checked beyond")));
    }
    // What came before the cut still counts.
    EXPECT_EQ(import_file(file + file.substr(ends[2], 20)).answer, Answer::fail);
  }
}

TEST(PacketDamage, NoFlippedBitMakesAFailingFilePass) {
  // With records of 128 bytes, one bit of a length can make a record swallow the last two.
  Traffic swallowed = Traffic().sends({1}).answer(1).sends({2}).answer(2, 0x63);
  for (auto& [time, frame] : swallowed.frames) frame.resize(128 - 16);
  for (std::string file : {failing_traffic().pcap(), swallowed.pcap(),
                           Pcapng().interface().packets(failing_traffic()).statistics(0).bytes}) {
    ASSERT_EQ(import_file(file).answer, Answer::fail);
    std::vector<std::size_t> passed;
    for (std::size_t bit = 0; bit < 8 * file.size(); ++bit) {
      char& byte = file[bit / 8];
      const char original = std::exchange(byte, static_cast<char>(byte ^ (1 << (bit % 8))));
      if (import_file(file).answer == Answer::pass) passed.push_back(bit);
      byte = original;
    }
    EXPECT_THAT(passed, IsEmpty()) << "of " << file.size() << " bytes";
  }
}

using PacketVerdicts = Shell;

TEST_F(PacketVerdicts, ACutArchiveIsNeverClean) {
  Traffic traffic;
  for (std::uint32_t psn = 1; psn < 3000; ++psn) traffic.sends({psn}).answer(psn);
  write("sound.pcap", traffic.pcap());
  for (const std::string_view pack : {"gzip", "zstd"}) {
    EXPECT_THAT(sh(fmt::format("{} < sound.pcap | fabscope check -", pack)), Exits(0));
    for (const char* flags : {"", "--filter bth.psn"}) {
      const Ran cut =
          sh(fmt::format("{} < sound.pcap | head -c -3 | fabscope check - {}", pack, flags));
      EXPECT_THAT(cut, Exits(2));
      EXPECT_THAT(cut.out + cut.err, HasSubstr("not checked beyond"));
    }
  }
}

TEST_F(PacketVerdicts, AFileThatDroppedPacketsIsNotLossless) {
  const Traffic traffic = Traffic().sends({1}).answer(1).sends({3}).answer(3);
  write("whole", Pcapng().interface().packets(traffic).statistics(0).bytes);
  EXPECT_THAT(sh("fabscope check whole --lossless").out, HasSubstr("roce.psn-skipped"));

  write("at-the-end", Pcapng().interface().packets(traffic).statistics(1).statistics(2).bytes);
  Pcapng marked = Pcapng().interface();
  for (std::size_t index = 0; const auto& [time, frame] : traffic.frames)
    marked.packet(0, time, frame, index++ == 2 ? 2 : 0);
  write("on-a-packet", marked.statistics(2).bytes);
  for (const char* command :
       {"fabscope check at-the-end", "fabscope check on-a-packet",
        "gzip < at-the-end | fabscope check -",
        "fabscope import at-the-end -o a.fabcap --force && fabscope check a.fabcap"}) {
    EXPECT_THAT(sh(command), Exits(0)) << command;
    const Ran ran = sh(fmt::format("{} --lossless", command));
    EXPECT_THAT(ran, Exits(2)) << command;
    EXPECT_THAT(ran.out + ran.err,
                AllOf(HasSubstr("dropped 2 packets"), HasSubstr("roce.capture-drop"),
                      Not(HasSubstr("roce.psn-skipped"))));
  }
}

}  // namespace
}  // namespace fabscope::test
