// The conformance scenarios and checksum vectors of RoCE. Every expected value is the protocol
// description's.

#include "core/transports/roce/wire/packet.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

constexpr std::string_view requests_sent = "actor == wire.near && action == sent && bth.psn";
constexpr std::string_view responses_sent = "action == sent && aeth.syndrome";
constexpr std::string_view deliveries = "name == request && action == delivered";

std::vector<Time> gaps_between(const Trace& trace, std::string_view filter) {
  std::vector<Time> gaps;
  const std::vector<std::size_t> positions = trace.where(filter);
  for (std::size_t index = 1; index < positions.size(); ++index)
    gaps.push_back(trace.events[positions[index]].plain.time -
                   trace.events[positions[index - 1]].plain.time);
  return gaps;
}

class Roce : public ::testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Seed, Roce, ::testing::ValuesIn(seeds));

TEST_P(Roce, SegmentationAndWrap) {
  const auto trace = simulate("roce-segmentation", GetParam());
  EXPECT_THAT(trace->values(requests_sent, "bth.opcode"), ElementsAre(0, 1, 2));
  EXPECT_THAT(trace->values(requests_sent, "bth.psn"), ElementsAre(0xfffffe, 0xffffff, 0));
  EXPECT_THAT(trace->values(requests_sent, "payload.len"), ElementsAre(1024, 1024, 2));
  EXPECT_THAT(trace->values(requests_sent, "bth.padcnt"), ElementsAre(0, 0, 2));
  EXPECT_THAT(trace->values(requests_sent, "bth.a"), ElementsAre(0, 0, 1));
  EXPECT_EQ(trace->values(requests_sent, "udp.length").back(), 28);
  EXPECT_THAT(trace->values(responses_sent, "bth.psn"), ElementsAre(0));
  EXPECT_THAT(trace->values(responses_sent, "aeth.msn"), ElementsAre(1));
  EXPECT_THAT(trace->findings, IsEmpty());
}

TEST_P(Roce, GoBackN) {
  const auto trace = simulate("roce-go-back-n", GetParam());
  EXPECT_THAT(trace->values(requests_sent, "bth.psn"), ElementsAre(10, 11, 12, 13, 14, 12, 13, 14));
  EXPECT_THAT(trace->values(responses_sent, "aeth.syndrome"),
              ElementsAre(0x1f, 0x1f, 0x60, 0x1f, 0x1f, 0x1f));
  EXPECT_THAT(trace->values(responses_sent, "bth.psn"), ElementsAre(10, 11, 12, 12, 13, 14));
  EXPECT_THAT(trace->values(responses_sent, "aeth.msn"), ElementsAre(1, 2, 2, 3, 4, 5));
  EXPECT_EQ(trace->count(deliveries), 5);
  ASSERT_THAT(trace->rules(), ElementsAre("roce.loss", "roce.go-back-n"));
  EXPECT_THAT(trace->findings[1].message, HasSubstr("3 packets"));
}

TEST_P(Roce, LostAck) {
  const auto trace = simulate("roce-lost-ack", GetParam());
  EXPECT_THAT(trace->values(requests_sent, "bth.psn"), ElementsAre(7, 7));
  EXPECT_THAT(gaps_between(*trace, requests_sent), ElementsAre(Time(67'108'864)));
  EXPECT_THAT(trace->values(responses_sent, "bth.psn"), ElementsAre(7, 7));
  EXPECT_THAT(trace->values(responses_sent, "aeth.msn"), ElementsAre(1, 1));
  EXPECT_EQ(trace->count(deliveries), 1);
  EXPECT_THAT(trace->values("name == complete && action == entered", "status"), ElementsAre(0));
}

TEST_P(Roce, Rnr) {
  const auto trace = simulate("roce-rnr", GetParam());
  EXPECT_EQ(trace->count(requests_sent), 3);
  EXPECT_THAT(gaps_between(*trace, requests_sent), Each(::testing::Ge(Time(5'120'000))));
  EXPECT_THAT(trace->values(responses_sent, "aeth.syndrome"), ElementsAre(0x32, 0x32, 0x32));
  EXPECT_THAT(trace->values(responses_sent, "aeth.msn"), Each(0));
  EXPECT_THAT(trace->values("name == complete && action == entered", "status"), ElementsAre(13));
}

/// From the BTH up to the ICRC.
std::string transport_hex(const Trace& trace, std::string_view filter, std::size_t nth) {
  const Bytes& frame = trace.events[trace.find(filter, nth)].bytes;
  constexpr std::size_t bth_offset = 14 + 20 + 8;
  return to_hex(ByteView(frame).subspan(bth_offset, frame.size() - bth_offset - 4));
}

TEST_P(Roce, PartialRead) {
  const auto trace = simulate("roce-partial-read", GetParam());
  const std::uint64_t start = trace->values("name == registered && r_key", "address").at(0);
  const std::uint64_t key = trace->values("name == registered && r_key", "r_key").at(0);
  EXPECT_THAT(trace->values(requests_sent, "bth.psn"), ElementsAre(100, 101, 103));
  EXPECT_EQ(transport_hex(*trace, requests_sent, 0),
            fmt::format("0c40ffff0000001280{:06x}{:016x}{:08x}{:08x}", 100, start, key, 3000));
  EXPECT_EQ(
      transport_hex(*trace, requests_sent, 1),
      fmt::format("0c40ffff0000001280{:06x}{:016x}{:08x}{:08x}", 101, start + 1024, key, 1976));
  const std::string_view answers = "actor == wire.far && action == sent && payload.len > 0";
  EXPECT_THAT(trace->values(answers, "bth.psn"), ElementsAre(100, 101, 102, 101, 102));
  EXPECT_THAT(trace->values(answers, "bth.opcode"), ElementsAre(0x0d, 0x0e, 0x0f, 0x0d, 0x0f));
  EXPECT_THAT(trace->values(answers, "payload.len"), ElementsAre(1024, 1024, 952, 1024, 952));
  EXPECT_THAT(trace->values("action == landed && object == local", "offset"),
              ElementsAre(0, 1024, 2048));
  ASSERT_THAT(trace->rules(), ElementsAre("roce.read-loss", "roce.go-back-n"));
  EXPECT_THAT(trace->findings[0].message, HasSubstr("PSN 101"));
}

TEST_P(Roce, AccessError) {
  const auto trace = simulate("roce-access-error", GetParam());
  EXPECT_THAT(trace->values(requests_sent, "bth.opcode"), ElementsAre(0x0a, 0x04));
  EXPECT_THAT(trace->values(requests_sent, "bth.psn"), ElementsAre(5, 6));
  ASSERT_EQ(trace->count(responses_sent), 1);
  EXPECT_EQ(transport_hex(*trace, responses_sent, 0), "1140ffff000000110000000562000000");
  EXPECT_EQ(trace->count("action in {dma_write, landed}"), 0);
  EXPECT_EQ(trace->count(deliveries), 0);
  EXPECT_THAT(trace->values("name == complete && action == entered", "status"), ElementsAre(10, 5));
  ASSERT_THAT(trace->rules(), ElementsAre("roce.access-error"));
  EXPECT_THAT(trace->findings[0].message, HasSubstr("R_Key 0xbad"));
}

constexpr auto icrc_vectors = std::to_array<std::string_view>({
    "4500003c253440004011e1000a01103e0a01103d cba112b700280000 0400ffff0000002b80febd3d "
    "00005b269382e5e00000209500000040 = 85cf3153",
    "450000305ad140004011ab6f0a01103d0a01103e cba112b7001c0000 1100ffff0000002c00febd3d 1f000001 = "
    "3b80668b",
    "45c2003c718c4000401191610a0011010a001201 000012b700280000 8100ffff4000011800000000 "
    "00000000000000000000000000000000 = 82fd002a",
    "6e21face002c11ff 20220000000000000000000000001023 20230000000000000000000000001024 "
    "c00012b7002ce7c5 "
    "2460ffff000000d300cf1710 4630818be28935d90e9a95505401be885e500000 = 3e5b743b",
    "6020000000281b40 00000000000000000000ffff0f000002 00000000000000000000ffff0f000002 "
    "0a70ffff0000010a80a788bc "
    "000055d4c0726000000047b300000005 0000000001000000 = e3d856bb",
    "0002000400070001 1140ffff0087040800d40a55 1f000001 = a8035550 3081",
});

TEST(RoceVectors, VerifyAndDecode) {
  const std::array opcodes{"4 (send_only)",     "17 (acknowledge)", "129 (cnp)",
                           "36 (uc_send_only)", "10 (write_only)",  "17 (acknowledge)"};
  const std::array payload_sizes{"16", "0", "16", "18", "5", "0"};
  for (std::size_t index = 0; index < icrc_vectors.size(); ++index) {
    auto fields = decoded("roce", icrc_vectors[index]);
    EXPECT_EQ(fields["invariant.crc.status"], "good") << index;
    EXPECT_EQ(fields["bth.opcode"], opcodes[index]);
    EXPECT_EQ(fields["payload.len"], payload_sizes[index]);
  }
  EXPECT_EQ(decoded("roce", icrc_vectors[0])["bth.psn"], std::to_string(0xfebd3d));
  EXPECT_EQ(decoded("roce", icrc_vectors[2])["bth.becn"], "1");
  EXPECT_EQ(decoded("roce", icrc_vectors[4])["reth.va"], "0x55d4c0726000");
  EXPECT_EQ(decoded("roce", icrc_vectors[5])["variant.crc.status"], "good");
}

// Flips every bit in turn: the ICRC must survive exactly where switches may change a packet.
TEST(RoceVectors, IcrcIgnoresOnlyTheVariantFields) {
  const std::map<std::size_t, std::map<std::size_t, unsigned>> masks{
      {0, {{1, 0xff}, {8, 0xff}, {10, 0xff}, {11, 0xff}, {26, 0xff}, {27, 0xff}, {32, 0xff}}},
      {3,
       {{0, 0x0f}, {1, 0xff}, {2, 0xff}, {3, 0xff}, {7, 0xff}, {46, 0xff}, {47, 0xff}, {52, 0xff}}},
      {4, {{0, 0x0f}, {1, 0xff}, {2, 0xff}, {3, 0xff}, {7, 0xff}, {44, 0xff}}},
      {5, {{0, 0xf0}, {12, 0xff}, {28, 0xff}, {29, 0xff}}}};
  for (auto [vector, mask] : masks) {
    const Bytes original = from_hex(icrc_vectors[vector]);
    for (std::size_t bit = 0; bit < 8 * original.size(); ++bit) {
      Bytes changed = original;
      changed[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
      const roce::Packet packet =
          roce::dissect(vector == 5 ? roce::Framing::infiniband : roce::Framing::ip, changed);
      EXPECT_EQ(packet.icrc == roce::Crc::good, (mask[bit / 8] >> bit % 8 & 1U) != 0)
          << vector << ", bit " << bit;
    }
  }
}

TEST(RoceVectors, PaddingAndTagsLeaveTheIcrcAlone) {
  const std::string macs = "020000000001 020000000002 ";
  for (const std::string_view tags : {"0800 ", "8100 0005 0800 ", "88a8 0001 8100 0005 0800 "})
    EXPECT_EQ(decoded("roce", macs + std::string(tags) + std::string(icrc_vectors[1]) +
                                  " 00000000 deadbeef")["invariant.crc.status"],
              "good");
  EXPECT_EQ(decoded("roce", macs + "8915 " + std::string(icrc_vectors[4]))["invariant.crc.status"],
            "good");
  EXPECT_EQ(
      decoded("roce",
              "0180c2000001 020000000002 8808 0101 0008 0000 0000 0000 ffff 0000 0000 0000 0000")
          ["macc.cbfc.pause_time.c3"],
      "65535");
}

TEST(RoceOpcodes, HaveTheirExtensionHeaders) {
  // The bytes between the BTH and the payload.
  const std::map<int, std::vector<std::uint8_t>> sizes{
      {0, {0x00, 0x01, 0x02, 0x04, 0x07, 0x08, 0x0e, 0x20, 0x24, 0x80, 0x81}},
      {4, {0x03, 0x05, 0x09, 0x0d, 0x0f, 0x10, 0x11, 0x16, 0x17, 0x29, 0x4e, 0xa0, 0xb1}},
      {8, {0x51, 0x64, 0xa5, 0xb6}},
      {12, {0x12, 0x40, 0x55, 0x65}},
      {16, {0x06, 0x0a, 0x0c, 0x1d, 0x2a}},
      {20, {0x0b, 0x1c, 0x2b, 0xac}},
      {28, {0x13, 0x14, 0x4c}}};
  for (const auto& [size, opcodes] : sizes) {
    for (const std::uint8_t opcode : opcodes) {
      Bytes packet(64);
      packet[0] = opcode;
      EXPECT_EQ(roce::dissect(roce::Framing::transport, packet).payload_offset, 12 + size)
          << int{opcode};
      EXPECT_FALSE(roce::opcode_name(opcode).empty()) << int{opcode};
    }
  }
  for (const unsigned reserved :
       {0x15U, 0x18U, 0x2cU, 0x56U, 0x60U, 0x66U, 0x82U, 0xb5U, 0xb8U, 0xc0U})
    EXPECT_THAT(roce::opcode_name(reserved), IsEmpty()) << reserved;
}

TEST(RoceUnits, FollowTheTables) {
  EXPECT_EQ(roce::ack_timeout(14), Time(67'108'864));
  EXPECT_EQ(roce::ack_timeout(0), Time(0));
  EXPECT_EQ(roce::rnr_delay(0), Time(655'360'000));
  EXPECT_EQ(roce::rnr_delay(1), Time(10'000));
  EXPECT_EQ(roce::rnr_delay(25), Time(61'440'000));
  EXPECT_EQ(roce::rnr_delay(31), Time(491'520'000));
  EXPECT_EQ(roce::Psn(1) - roce::Psn(0xffffff), 2);
  EXPECT_EQ(roce::Psn(0xffffff) - roce::Psn(1), -2);
}

}  // namespace
}  // namespace fabscope::test
