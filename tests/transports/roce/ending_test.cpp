// What the analyser makes of the way that a connection ends in a capture.

#include "core/transports/roce/wire/management.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using roce::ack_timeout;
using namespace std::chrono_literals;

constexpr std::uint8_t rnr_nak_of_5ms = 0x32;

std::vector<std::string> rules_of(const Traffic& traffic) { return traffic.trace()->rules(); }

/// PSN 1 is answered, and PSN 2 is sent `count` times.
Traffic tried(int count, Time timeout) {
  Traffic traffic;
  traffic.sends({1}).answer(1).sends({2});
  while (--count > 0) traffic.pause(timeout).sends({2});
  return traffic;
}

/// Timeout code 14, and the client's first PSN is 1.
Traffic connected(std::uint32_t retry_count) {
  return Traffic().connect_request(retry_count).connect_reply();
}

TEST(Endings, SilenceAfterAnyNumberOfTriesAtAnyTimeoutIsAnError) {
  for (std::uint32_t code = 5; code < 32; ++code)
    for (int count = 2; count <= 12; ++count) {
      const Time timeout = ack_timeout(code);
      EXPECT_THAT(rules_of(tried(count, timeout).pause(3 * timeout).other_traffic()),
                  UnorderedElementsAre("roce.timeout", "roce.retry-exhausted"))
          << code << ' ' << count;
      EXPECT_THAT(rules_of(tried(count, timeout).pause(timeout * 9 / 10).other_traffic()),
                  ElementsAre("roce.timeout", "roce.unanswered"))
          << code << ' ' << count;
      EXPECT_THAT(rules_of(tried(count, timeout).answer(2).pause(9 * timeout).other_traffic()),
                  ElementsAre("roce.timeout"))
          << code << ' ' << count;
    }
}

TEST(Endings, AWaitThatDoublesIsNotOverSoSoon) {
  Traffic traffic = tried(2, 3ms).pause(6ms).sends({2}).pause(12ms).sends({2});
  EXPECT_EQ(traffic.pause(23ms).other_traffic().answer_of_check(), Answer::inconclusive);
  EXPECT_EQ(traffic.pause(23ms).other_traffic().answer_of_check(), Answer::fail);
}

TEST(Endings, ARequestThatIsNeverResentIsOverdueOnlyWhereItsAnswerWouldBeSeen) {
  EXPECT_THAT(rules_of(tried(1, {}).pause(100us).other_traffic()), IsEmpty());
  EXPECT_THAT(rules_of(tried(1, {}).pause(5s).other_traffic()), ElementsAre("roce.unanswered"));
  EXPECT_THAT(rules_of(Traffic().sends({1, 2}).pause(5s).other_traffic()), IsEmpty());
  EXPECT_THAT(rules_of(Traffic().sends({1, 2}).pause(5s).other_traffic_back()),
              ElementsAre("roce.unanswered"));
  // One packet that the capture missed does not explain these.
  EXPECT_THAT(rules_of(tried(1, {}).sends({3}).pause(5s).other_traffic()),
              ElementsAre("roce.retry-exhausted"));
  EXPECT_THAT(tried(1, {}).pause(5s).other_traffic().trace(true)->rules(),
              ElementsAre("roce.retry-exhausted"));
}

TEST(Endings, ACaptureFromAnotherDayShowsNoSilence) {
  EXPECT_THAT(rules_of(tried(1, {}).sends({3}).pause(100h).sends({70}).to_queue_pair(0x33)),
              IsEmpty());
}

TEST(Endings, NoAnswerIsOwedWithoutAckReq) {
  Traffic traffic = tried(1, {}).change([](Bytes& frame) {
    edit_packet(frame, [](auto bth) { roce::bth::ack_request.set(bth, 0); });
  });
  EXPECT_THAT(rules_of(traffic.pause(5s).other_traffic()), IsEmpty());
}

TEST(Endings, OneDirectionNeedsThreeTriesAndThenSilence) {
  Traffic traffic = Traffic().sends({2}).pause(70ms).sends({2});
  const auto then_silent = [](Traffic it) {
    return it.pause(1s).other_traffic().answer_of_check();
  };
  EXPECT_EQ(then_silent(traffic), Answer::inconclusive);
  EXPECT_EQ(then_silent(traffic.pause(70ms).sends({2})), Answer::fail);
  EXPECT_EQ(then_silent(traffic.sends({3})), Answer::pass);
}

TEST(Endings, ARetryCountOfZeroEndsAtTheFirstTimeoutUnlessADisconnectComesFirst) {
  const auto after = [](std::uint32_t retry_count, Time silence) {
    return rules_of(connected(retry_count)
                        .sends({1})
                        .answer(1)
                        .sends({2})
                        .pause(silence)
                        .disconnect()
                        .pause(3s)
                        .other_traffic());
  };
  EXPECT_THAT(after(0, 3s), ElementsAre("roce.retry-exhausted"));
  EXPECT_THAT(after(0, 10ms), IsEmpty());
  // It would have resent, so it had the ACK that the capture lacks.
  EXPECT_THAT(after(7, 3s), IsEmpty());
}

TEST(Endings, AnswersThatDoNotStopTheResendsAreAnErrorOnlyAtAUsualLimit) {
  const auto after = [](int resend_count) {
    Traffic traffic = Traffic().sends({1}).answer(1);
    while (resend_count-- > 0) traffic.pause(70ms).sends({1}).answer(1);
    return traffic.pause(1s).other_traffic().answer_of_check();
  };
  EXPECT_EQ(after(1), Answer::pass);
  EXPECT_EQ(after(2), Answer::inconclusive);
  EXPECT_EQ(after(5), Answer::inconclusive);
  EXPECT_EQ(after(6), Answer::fail);
}

TEST(Endings, AReadThatGetsOnlyItsLastResponseDies) {
  Traffic traffic;
  for (int round = 0; round < 4; ++round)
    traffic.request(100, Traffic::read_request, 0)
        .remote(0, 4104)
        .answer(101, roce::aeth::ack, roce::opcode::read_response_last, 8)
        .pause(ack_timeout(14));
  const auto trace = traffic.pause(1s).other_traffic().trace();
  ASSERT_THAT(trace->rules(), Contains("roce.retry-exhausted"));
  EXPECT_THAT(trace->findings.back().message, HasSubstr("sent 4 times and never acknowledged"));
  EXPECT_THAT(trace->findings.back().message, HasSubstr("MTU"));
}

TEST(Endings, AFirstPsnThatIsFarOffIsNoLoss) {
  for (const std::uint32_t expected : {7U, 900'000U}) {
    // A responder takes a PSN behind its own for a duplicate, and acknowledges what it has.
    const bool is_behind = expected > 500'000;
    Traffic traffic;
    for (int round = 0; round < 4; ++round) {
      traffic.sends({500'000});
      if (is_behind) traffic.answer(expected - 1);
      if (!is_behind && round == 0) traffic.answer(expected, roce::aeth::sequence_nak);
      traffic.pause(ack_timeout(14));
    }
    const auto trace = traffic.pause(1s).other_traffic().trace();
    ASSERT_THAT(trace->rules(), ElementsAre("roce.timeout", "roce.retry-exhausted")) << expected;
    EXPECT_THAT(trace->findings[1].message, HasSubstr("different first PSNs"));
    EXPECT_EQ(trace->findings[1].blame, "10.0.0.1");
  }
}

TEST(Endings, OfConnectionsInStepOnlyOneThatLacksAnAnswerIsInDoubt) {
  Traffic traffic;
  for (const std::uint32_t qpn : {0x22U, 0x32U, 0x42U}) traffic.sends({1}).to_queue_pair(qpn);
  for (const std::uint32_t qpn : {0x21U, 0x31U}) traffic.answer(1).to_queue_pair(qpn);
  EXPECT_THAT(rules_of(Traffic(traffic).pause(1s).other_traffic()), ElementsAre("roce.unanswered"));
  traffic.pause(70ms).sends({1}).to_queue_pair(0x22);
  EXPECT_THAT(rules_of(Traffic(traffic).pause(1s).other_traffic()),
              UnorderedElementsAre("roce.timeout", "roce.retry-exhausted"));
  EXPECT_THAT(rules_of(traffic.answer(1).to_queue_pair(0x41).pause(1s).other_traffic()),
              ElementsAre("roce.timeout"));
}

TEST(Endings, ANewRunOnTheSameQueuePairIsNoRecovery) {
  for (const auto& [pause, psn] : {std::pair(10'000ms, 2U), {200ms, 1U}, {200ms, 700'000U}})
    EXPECT_THAT(rules_of(tried(4, 70ms).pause(pause).sends({psn, psn + 1}).answer(psn + 1)),
                ElementsAre("roce.timeout", "roce.retry-exhausted"))
        << psn;
}

TEST(Endings, ASequenceNakThatNothingFollowsIsNotCleanEvenWithoutItsRequests) {
  Traffic traffic = Traffic().answer(4).answer(5, roce::aeth::sequence_nak);
  EXPECT_EQ(traffic.answer_of_check(), Answer::pass);
  EXPECT_EQ(traffic.pause(1s).other_traffic().answer_of_check(), Answer::inconclusive);
  EXPECT_EQ(traffic.answer(5).answer_of_check(), Answer::pass);
}

TEST(Endings, AStaleConnectionHasToBeTriedAgain) {
  constexpr std::uint32_t stale_reason = 10;
  Traffic traffic = Traffic().connect_request().manage(
      false, roce::cm::reject,
      [](MutableBytes it) { roce::cm::reject_reason.set(it, stale_reason); });
  EXPECT_EQ(traffic.pause(1s).other_traffic().answer_of_check(), Answer::inconclusive);
  EXPECT_EQ(traffic.connect_request().connect_reply().answer_of_check(), Answer::pass);
}

TEST(Endings, AnRnrNakThatNothingFollowsIsAnErrorEvenWithoutItsRequests) {
  for (const bool has_requests : {true, false})
    for (int count = 1; count <= 9; ++count) {
      Traffic traffic;
      for (int round = 0; round < count; ++round) {
        traffic.pause(6ms);
        if (has_requests) traffic.sends({1});
        traffic.answer(1, rnr_nak_of_5ms);
      }
      EXPECT_THAT(rules_of(traffic.pause(6ms).other_traffic()),
                  ElementsAre("roce.rnr", "roce.unanswered"));
      EXPECT_THAT(rules_of(traffic.pause(count > 7 ? 2000ms : 50ms).other_traffic()),
                  ElementsAre("roce.rnr", "roce.rnr-exhausted"));
    }
}

TEST(Endings, HalfAMessageIsOverdueOnlyAfterSilence) {
  Traffic traffic = Traffic().request(1, roce::opcode::write_first, 1024).remote(0, 3000);
  EXPECT_THAT(rules_of(traffic.pause(1ms).other_traffic()), IsEmpty());
  EXPECT_THAT(rules_of(traffic.pause(1s).other_traffic()), ElementsAre("roce.unfinished-message"));
}

TEST(Endings, ASetUpThatNeverCompletesIsNotClean) {
  const auto then_silent = [](Traffic it) { return rules_of(it.pause(2s).other_traffic()); };
  EXPECT_THAT(rules_of(Traffic().connect_request()), IsEmpty());
  EXPECT_THAT(then_silent(Traffic().connect_request()), ElementsAre("roce.unanswered"));
  EXPECT_THAT(then_silent(Traffic().connect_request().manage(false, roce::cm::receipt)),
              ElementsAre("roce.unanswered"));
  Traffic traffic = connected(7);
  EXPECT_THAT(then_silent(traffic), IsEmpty());
  for (int round = 0; round < 2; ++round) traffic.pause(4s).connect_request().connect_reply();
  EXPECT_THAT(rules_of(traffic), ElementsAre("roce.connect-failed"));
  EXPECT_THAT(rules_of(traffic.manage(true, roce::cm::ready)), IsEmpty());
}

}  // namespace
}  // namespace fabscope::test
