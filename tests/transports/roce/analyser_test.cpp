// What the RoCE analyser makes of traffic that is easy to misread.

#include "core/transports/roce/rare.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using roce::aeth::sequence_nak;

std::vector<std::string> diagnosis(const Traffic& traffic) { return traffic.trace()->rules(); }

TEST(Analyser, NormalTrafficRaisesNothing) {
  EXPECT_THAT(diagnosis(Traffic().sends({0xfffffe, 0xffffff, 0, 1}).answer(1)), IsEmpty())
      << "wrap";
  EXPECT_THAT(diagnosis(Traffic().sends({1, 2, 3})), IsEmpty()) << "one direction";
  EXPECT_THAT(diagnosis(Traffic().answer(7).request(8, roce::opcode::send_last).answer(8)),
              IsEmpty())
      << "mid-message";
  Traffic mirrored;
  mirrored.sends({1}).frames.push_back(mirrored.frames.back());
  EXPECT_THAT(diagnosis(mirrored.answer(1)), IsEmpty()) << "mirror duplicate";
}

TEST(Analyser, AReadSpansPsnsByAnyMtuUntilOneIsKnown) {
  for (const std::uint32_t next : {101U, 102U, 103U, 106U, 112U})
    EXPECT_THAT(
        diagnosis(
            Traffic().request(100, roce::opcode::read_request, 0).remote(0, 3000).sends({next})),
        IsEmpty())
        << next;
  EXPECT_THAT(
      diagnosis(Traffic().request(100, roce::opcode::read_request, 0).remote(0, 3000).sends({104})),
      ElementsAre("roce.capture-drop"));
}

/// A READ of 3000 bytes at PSN 100, and those of its three responses.
Traffic read_with(std::initializer_list<std::uint32_t> responses) {
  Traffic traffic;
  traffic.request(100, roce::opcode::read_request, 0).remote(0x1000, 3000);
  for (const std::uint32_t psn : responses)
    traffic.answer(psn, roce::aeth::ack,
                   static_cast<std::uint8_t>(roce::opcode::read_response_first + psn - 100),
                   psn == 102 ? 952 : 1024);
  return traffic;
}

TEST(Analyser, ARetryTellsWhereAReadResponseWasLost) {
  const auto retried = [](Traffic traffic) {
    return traffic.request(101, roce::opcode::read_request, 0).remote(0x1400, 1976).trace();
  };
  const auto before = retried(read_with({100, 102}));
  ASSERT_THAT(before->rules(), ElementsAre("roce.read-loss"));
  EXPECT_THAT(before->findings[0].message, HasSubstr("PSN 101 was lost before"));
  EXPECT_EQ(before->findings[0].frame, 3);
  EXPECT_EQ(before->findings[0].last_frame, 4);

  EXPECT_THAT(retried(read_with({100, 101, 102}))->findings.at(0).message,
              HasSubstr("PSN 101 was lost after"));
  EXPECT_THAT(retried(read_with({100}).pause(roce::ack_timeout(14)))->rules(),
              ElementsAre("roce.read-loss", "roce.timeout"));
}

TEST(Analyser, AGapInResponsesWithNoRetryIsTheCaptures) {
  EXPECT_THAT(diagnosis(read_with({100, 102}).sends({103}).answer(103)),
              ElementsAre("roce.capture-drop"));
}

TEST(Analyser, AResentAtomicKeepsItsOperands) {
  Traffic traffic;
  traffic.request(1, roce::opcode::fetch_add, 0)
      .pause(roce::ack_timeout(14))
      .request(1, roce::opcode::fetch_add, 0);
  EXPECT_THAT(diagnosis(traffic), ElementsAre("roce.timeout"));
  traffic.change([](Bytes& frame) {
    edit_packet(frame, [](auto bth) {
      roce::atomic_eth::swap_or_add.set(bth.subspan(roce::bth::size), 2);
    });
  });
  EXPECT_THAT(diagnosis(traffic), Contains("roce.resend-differs"));
}

TEST(Analyser, TellsOnWhichSideAPacketWasLost) {
  const auto before =
      Traffic().sends({1, 3, 4}).answer(2, sequence_nak).sends({2, 3, 4}).answer(4).trace();
  ASSERT_THAT(before->rules(), ElementsAre("roce.loss", "roce.go-back-n"));
  EXPECT_THAT(before->findings[0].message, HasSubstr("PSN 2 lost before"));
  EXPECT_EQ(before->findings[0].frame, 2);
  EXPECT_THAT(before->findings[1].message, HasSubstr("3 packets (24 bytes)"));

  const auto behind =
      Traffic().sends({1, 2, 3}).answer(2, sequence_nak).sends({2, 3}).answer(3).trace();
  ASSERT_THAT(behind->rules(), ElementsAre("roce.loss", "roce.go-back-n"));
  EXPECT_THAT(behind->findings[0].message, HasSubstr("PSN 2 lost after"));
}

TEST(Analyser, AGapThatIsResentWithoutANakIsLoss) {
  EXPECT_THAT(
      diagnosis(
          Traffic().sends({1, 3}).answer(1).pause(roce::ack_timeout(14)).sends({2, 3}).answer(3)),
      ElementsAre("roce.loss", "roce.timeout"));
}

TEST(Analyser, ANakThatFollowsAnRnrNakOrDamageIsNoLoss) {
  EXPECT_THAT(diagnosis(Traffic()
                            .sends({1, 2})
                            .answer(1, 0x32)
                            .answer(1, sequence_nak)
                            .pause(roce::rnr_delay(0x12))
                            .sends({1, 2})
                            .answer(2)),
              ElementsAre("roce.rnr"));
  EXPECT_THAT(diagnosis(Traffic()
                            .sends({1, 2})
                            .change([](Bytes& frame) { frame.back() ^= 1U; })
                            .sends({3})
                            .answer(2, sequence_nak)
                            .sends({2, 3})
                            .answer(3)),
              ElementsAre("roce.bad-icrc", "roce.go-back-n"));
}

TEST(Analyser, EstimatesTheTimeoutFromTheSilence) {
  const auto trace = Traffic().sends({7}).pause(roce::ack_timeout(17)).sends({7}).answer(7).trace();
  ASSERT_THAT(trace->rules(), ElementsAre("roce.timeout"));
  EXPECT_THAT(trace->findings[0].message, HasSubstr("timeout code 17"));
}

TEST(Analyser, TheEndOfACaptureIsNotExhaustion) {
  Traffic traffic;
  for (int round = 0; round < 8; ++round) traffic.pause(roce::ack_timeout(14)).sends({2});
  EXPECT_THAT(diagnosis(traffic), ElementsAre("roce.timeout"));
}

TEST(Analyser, ANakCountsEvenWithoutItsRequest) {
  EXPECT_THAT(diagnosis(Traffic().answer(4).answer(5, 0x62)), ElementsAre("roce.access-error"));
  EXPECT_THAT(diagnosis(Traffic().sends({6}).answer(5, 0x61)), ElementsAre("roce.remote-error"));
  EXPECT_THAT(diagnosis(Traffic().answer(5, 0x32).answer(5, 0x32).answer(5)),
              ElementsAre("roce.rnr"));
  EXPECT_THAT(
      diagnosis(Traffic().sends({11, 12}).answer(10, sequence_nak).sends({10, 11, 12}).answer(12)),
      ElementsAre("roce.loss", "roce.go-back-n"));
}

TEST(Analyser, AQuickResendWithOneDirectionCapturedIsNoTimeout) {
  const auto trace = Traffic().sends({11, 13, 14, 12, 13, 14}).trace();
  ASSERT_THAT(trace->rules(), ElementsAre("roce.loss", "roce.go-back-n"));
  EXPECT_THAT(trace->findings[1].message, HasSubstr("3 packets (24 bytes) sent again from PSN 12"));
}

TEST(Analyser, MirrorCopiesNeedNotBeAdjacent) {
  Traffic traffic;
  traffic.sends({1, 2}).frames.push_back(traffic.frames[0]);
  traffic.frames.push_back(traffic.frames[1]);
  traffic.answer(2, 0x32).frames.push_back(traffic.frames.back());
  const auto trace = traffic.trace();
  ASSERT_THAT(trace->rules(), ElementsAre("roce.rnr"));
  EXPECT_THAT(trace->findings[0].message, HasSubstr("1 RNR NAK "));
}

TEST(Analyser, AReusedQpNumberStartsAgain) {
  const Time later = std::chrono::seconds(5);
  EXPECT_THAT(diagnosis(Traffic().sends({0, 1}).answer(1).pause(later).request(0, 4, 12).answer(0)),
              IsEmpty());
  EXPECT_THAT(
      diagnosis(Traffic().sends({900}).answer(900).pause(later).sends({5, 6}).answer(6, 0x62)),
      ElementsAre("roce.access-error"));
}

TEST(Analyser, AResentWriteKeepsItsAddress) {
  EXPECT_THAT(diagnosis(Traffic()
                            .request(1, roce::opcode::write_only)
                            .remote(0x1000, 8)
                            .pause(roce::ack_timeout(14))
                            .request(1, roce::opcode::write_only)
                            .remote(0x9000, 8)),
              Contains("roce.resend-differs"));
}

TEST(Analyser, PairsByPsnOnlyWhenOneFlowFits) {
  const auto to_other_qp = [](Bytes& frame) {
    edit_packet(frame, [](auto bth) { roce::bth::dest_qp.set(bth, 0x99); });
  };
  Traffic traffic;
  traffic.sends({5}).sends({5}).change(to_other_qp).answer(5);
  EXPECT_EQ(traffic.trace()->count("name == paired"), 0);
  EXPECT_THAT(traffic.sends({6}).answer(6).trace()->values("name == paired", "path.remote_qpn"),
              ElementsAre(0x12, 0x11));
}

TEST(Analyser, ACopyOfARareValueIsItsOwn) {
  roce::Rare<int> original;
  EXPECT_FALSE(roce::Rare<int>(original));
  original = 1;
  const roce::Rare<int> copy = original;
  original = 2;
  EXPECT_EQ(*copy, 1);
  original = copy;
  EXPECT_EQ(*original, 1);
}

}  // namespace
}  // namespace fabscope::test
