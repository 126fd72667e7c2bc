// What the RoCE analyser makes of traffic that is easy to misread.

#include "core/transports/roce/wire/management.h"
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
              ElementsAre("roce.read-loss", "roce.timeout", "roce.unanswered"));
}

TEST(Analyser, AGapInResponsesWithNoRetryIsTheCaptures) {
  EXPECT_THAT(diagnosis(read_with({100, 102}).sends({103}).answer(103)),
              ElementsAre("roce.capture-drop"));
}

TEST(Analyser, ARetryMayAskForOnlyTheMissingResponses) {
  const auto asking_for = [](std::uint32_t length) {
    return diagnosis(
        read_with({100, 102}).request(101, Traffic::read_request, 0).remote(0x1400, length));
  };
  EXPECT_THAT(asking_for(1024), ElementsAre("roce.read-loss"));
  for (const std::uint32_t length : {0U, 1000U, 2048U})
    EXPECT_THAT(asking_for(length), Contains("roce.resend-differs")) << length;
}

TEST(Analyser, ARequestWithAPsnOfTheReadBeforeItIsOneError) {
  Traffic pipelined = read_with({}).sends({102});
  const Traffic answered = read_with({100, 101, 102});
  for (const Traffic::Frame& frame : std::span(answered.frames).subspan(1))
    pipelined.frames.push_back(frame);
  for (Traffic traffic :
       {read_with({100, 101, 102}).pause(std::chrono::milliseconds(33)).sends({102}), pipelined}) {
    const auto trace = traffic.answer(102).sends({103}).answer(103).trace();
    ASSERT_THAT(trace->rules(), ElementsAre("roce.psn-overlap"));
    EXPECT_EQ(trace->findings[0].blame, "10.0.0.1");
    EXPECT_THAT(trace->findings[0].message, HasSubstr("PSNs 100 to 102"));
    EXPECT_THAT(trace->findings[0].message, HasSubstr("needs PSN 103"));
  }
}

TEST(Analyser, AFlushNeedsItsOwnResponse) {
  constexpr std::uint8_t flush = 0x1c;
  Traffic traffic;
  traffic.request(1, flush, 0).sends({2}).answer(2).request(1, flush, 0).sends({2});
  EXPECT_THAT(
      diagnosis(traffic.answer(1, roce::aeth::ack, roce::opcode::read_response_only).answer(2)),
      ElementsAre("roce.read-loss"));
}

TEST(Analyser, ATimeoutThatIsShorterThanTheRoundTripLosesNothing) {
  using std::chrono::milliseconds;
  Traffic traffic;
  traffic.sends({7}).pause(milliseconds(2)).sends({7}).pause(milliseconds(4)).sends({7});
  traffic.pause(milliseconds(4)).answer(7).pause(milliseconds(2)).answer(7);
  const auto trace = traffic.trace();
  ASSERT_THAT(trace->rules(), ElementsAre("roce.timeout"));
  EXPECT_EQ(trace->findings[0].blame, "10.0.0.1");
  EXPECT_THAT(trace->findings[0].message, HasSubstr("nothing was lost: the first answer took 10."));
}

TEST(Analyser, AnXrcReplyHasItsNumberInTheEeContextAndItsRequestNoRetryCount) {
  constexpr std::uint8_t send = 0xa4;
  Traffic traffic;
  traffic.connect_request(0).manage(false, roce::cm::reply, [](MutableBytes message) {
    roce::cm::reply_eecn.set(message, 0x12);
  });
  traffic.request(0, send).pause(roce::ack_timeout(14)).request(0, send);
  const auto trace = traffic.answer(0, roce::aeth::ack, 0xb1).trace();
  EXPECT_THAT(trace->values("name == paired", "path.remote_qpn"), ElementsAre(0x12, 0x11));
  EXPECT_THAT(trace->rules(), ElementsAre("roce.timeout"));
}

TEST(Analyser, AResentAtomicKeepsItsOperands) {
  Traffic traffic;
  traffic.request(1, roce::opcode::fetch_add, 0)
      .pause(roce::ack_timeout(14))
      .request(1, roce::opcode::fetch_add, 0);
  EXPECT_THAT(diagnosis(traffic), ElementsAre("roce.timeout", "roce.unanswered"));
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
  EXPECT_THAT(diagnosis(traffic), ElementsAre("roce.timeout", "roce.unanswered"));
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
  ASSERT_THAT(trace->rules(), ElementsAre("roce.rnr", "roce.unanswered"));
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
  Traffic traffic;
  traffic.sends({5}).sends({5}).to_queue_pair(0x99).answer(5);
  EXPECT_EQ(traffic.trace()->count("name == paired"), 0);
  EXPECT_THAT(traffic.sends({6}).answer(6).trace()->values("name == paired", "path.remote_qpn"),
              ElementsAre(0x12, 0x11));
}

TEST(Analyser, PairsByPsnAcrossTheWrap) {
  Traffic traffic;
  traffic.sends({0x5000}).to_queue_pair(0x99).sends({0xfffffe, 0xffffff, 0, 1}).answer(1);
  EXPECT_THAT(traffic.trace()->values("name == paired", "path.remote_qpn"),
              ElementsAre(0x12, 0x11));
}

TEST(Analyser, PairsOneOfVeryManyInStepOnlyByItsUdpPort) {
  const auto paired = [](bool has_own_port) {
    const auto set_port = [&](Bytes& frame) {
      constexpr std::size_t udp_start = 34;
      if (has_own_port) udp::src_port.set(MutableBytes(frame).subspan(udp_start), 50'505);
      edit_packet(frame, [](MutableBytes /*bth*/) {});
    };
    Traffic traffic;
    for (std::uint32_t qpn = 0x1000; qpn < 0x1200; ++qpn) traffic.sends({0}).to_queue_pair(qpn);
    traffic.sends({0}).change(set_port).answer(0).change(set_port);
    return traffic.trace()->values("name == paired", "path.remote_qpn");
  };
  EXPECT_THAT(paired(true), ElementsAre(0x12, 0x11));
  EXPECT_THAT(paired(false), IsEmpty());
}

TEST(Analyser, PairsConnectionsInStepByTheOrderOfTheirAnswers) {
  const auto paired = [](bool keeps_order) {
    Traffic traffic;
    for (std::uint32_t psn = 0; psn < 20; ++psn) {
      traffic.sends({psn}).to_queue_pair(0x32).sends({psn}).to_queue_pair(0x22);
      const bool swaps = !keeps_order && psn % 3 == 0;
      traffic.answer(psn).to_queue_pair(swaps ? 0x31 : 0x21);
      traffic.answer(psn).to_queue_pair(swaps ? 0x21 : 0x31);
    }
    return traffic.trace()->values("name == paired", "path.remote_qpn");
  };
  EXPECT_THAT(paired(true), ElementsAre(0x32, 0x21, 0x22, 0x31));
  EXPECT_THAT(paired(false), IsEmpty());
}

}  // namespace
}  // namespace fabscope::test
