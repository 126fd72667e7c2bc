// Makes each RoCE rule fire.

#include "core/transports/roce/wire/management.h"
#include "tests/support/fuzzing.h"
#include "tests/support/rule_cases.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

RuleCase by_traffic(std::string rule, std::string blame, const Traffic& traffic) {
  return {std::move(rule), std::move(blame), [=] { return traffic.trace(); }};
}

Edit set_in_packet(const BitField& field, std::size_t base, std::uint64_t value) {
  return [=](Trace& trace, std::size_t position) {
    edit_packet(trace.events[position].bytes,
                [&](MutableBytes transport) { field.set(transport.subspan(base), value); });
  };
}

std::vector<RuleCase> rdma_cases() {
  const std::string open = "conn = roce.connect wire timeout=10; memory = roce.register wire; ";
  const std::string read_response = "action == sent && bth.opcode == read_response_last";
  const std::string region = "name == registered && r_key";
  return {
      by_running("roce.read-loss", "network", "roce-partial-read"),
      by_running("roce.access-error", "app", "roce-access-error"),
      by_running("roce.retry-exhausted", "network",
                 on_cable("conn = roce.connect wire retry_count=0; memory = roce.register wire; "
                          "roce.read conn memory bytes=3000",
                          "fault drop where bth.psn == 1")),
      by_editing("roce.segmentation", "wire.far", "roce-partial-read", read_response,
                 set_in_packet(roce::bth::pad_count, 0, 1)),
      by_editing("roce.segmentation", "wire.far", "roce-partial-read", read_response,
                 set_in_packet(roce::bth::opcode, 0, roce::opcode::read_response_only)),
      by_editing("roce.atomic-differs", "wire.far", "roce-atomics",
                 "action == sent && atomicacketh.origremdt == 5",
                 set_in_packet(roce::extension_fields::atomic_ack_eth[0],
                               roce::bth::size + roce::aeth::size, 7),
                 1),
      by_editing("roce.completion", "wire.near", "roce-partial-read", "name == completion",
                 set_value("size", 1024)),
      by_editing("roce.delivery", "wire.far", "roce-partial-read",
                 "verb == write && action == delivered", set_value("address", 0)),
      by_editing("roce.unauthorized", "wire.far", "roce-partial-read", region,
                 set_value("access", roce::access::remote_read)),
      by_editing("roce.unauthorized", "wire.far", "roce-partial-read", region,
                 set_value("size", 2999)),
      by_editing("roce.unauthorized", "wire.far", "roce-atomics", region, set_value("r_key", 1)),

      by_running("roce.wrong-icrc", "wire.near", "roce-segmentation", "roce.icrc-skips-pad"),
      by_running("roce.rnr-too-soon", "wire.near", on_cable(open + "roce.send conn"),
                 "roce.rnr-cut-short"),
      by_running("roce.needless-retry", "wire.near",
                 on_cable(open + "roce.read conn memory bytes=4096",
                          "fault drop once where bth.opcode == read_response_first"),
                 "roce.retry-per-response"),
      by_editing("roce.needless-failure", "wire.near", "roce-partial-read", "name == completion",
                 set_value("status", 12)),
      by_running("roce.resend-differs", "wire.near", "roce-partial-read", "roce.read-retry-length"),
      by_running(
          "roce.needless-nak", "wire.far",
          on_cable(open + "roce.receive conn; roce.read conn memory; roce.send conn bytes=2000",
                   "fault drop times=2 where bth.opcode in {read_response_only, send_last}"),
          "roce.duplicate-read-resets"),
  };
}

std::vector<RuleCase> send_cases() {
  using roce::aeth::sequence_nak;
  const std::string requester = "10.0.0.1";
  const std::string request = "actor == wire.near && action == sent && bth.psn";
  const std::string response = "action == sent && aeth.syndrome";
  const std::string too_long =
      on_cable("conn = roce.connect wire; roce.receive conn bytes=1; roce.send conn");
  Traffic hopeless;
  hopeless.sends({1}).answer(1);
  for (int round = 0; round < 8; ++round) hopeless.sends({2}).pause(roce::ack_timeout(14));
  return {
      by_traffic("roce.loss", "network",
                 Traffic().sends({1, 3}).answer(2, sequence_nak).sends({2, 3}).answer(3)),
      by_traffic("roce.capture-drop", "network", Traffic().sends({1, 3}).answer(3)),
      by_traffic("roce.reorder", "network", Traffic().sends({1, 3, 2}).answer(3)),
      by_running("roce.go-back-n", "network", "roce-go-back-n"),
      by_running("roce.timeout", "network", "roce-lost-ack"),
      by_running("roce.retry-exhausted", "network", "mlx5-send-error"),
      by_traffic("roce.retry-exhausted", "network",
                 hopeless.pause(roce::ack_timeout(14)).answer(0)),
      by_traffic("roce.unanswered", "network",
                 Traffic().sends({1}).pause(roce::ack_timeout(14)).sends({1})),
      by_traffic("roce.unfinished-message", "network",
                 Traffic().request(1, 0, 1024).pause(roce::ack_timeout(14)).other_traffic()),
      by_traffic("roce.not-followed", "network", Traffic().request(1, 0xc4)),
      by_traffic("roce.psn-overlap", requester,
                 Traffic()
                     .request(1, 0, 1024)
                     .request(2, 2)
                     .request(3, Traffic::read_request, 0)
                     .remote(0, 1025)
                     .sends({4})),
      by_running("roce.rnr", "app", "roce-rnr"),
      by_running("roce.rnr-exhausted", "app", "roce-rnr"),
      by_traffic("roce.access-error", requester,
                 Traffic().request(5, roce::opcode::write_only).remote(0x1000, 8).answer(5, 0x62)),
      by_running("roce.remote-error", "app", too_long),
      by_traffic("roce.bad-icrc", "network",
                 Traffic().sends({1}).change([](Bytes& frame) { frame.back() ^= 1U; })),
      by_traffic("roce.malformed", requester,
                 Traffic().sends({1}).change([](Bytes& frame) { frame.pop_back(); })),
      by_traffic("roce.malformed", requester, Traffic().request(1, 4, 0).change([](Bytes& frame) {
        edit_packet(frame, [](auto bth) { roce::bth::pad_count.set(bth, 1); });
      })),
      by_editing(
          "roce.wrong-icrc", "wire.near", "roce-segmentation", request,
          [](Trace& trace, std::size_t position) { trace.events[position].bytes.back() ^= 1U; }),
      by_editing("roce.psn-skipped", "wire.near", "roce-segmentation", request, drop, 1),
      by_traffic("roce.segmentation", requester,
                 Traffic().sends({1}).request(2, roce::opcode::send_last)),
      by_traffic("roce.segmentation", requester,
                 Traffic().request(1, 0, 1024).request(2, roce::opcode::send_middle, 512)),
      by_traffic("roce.segmentation", requester,
                 Traffic().request(1, 0, 1024).request(2, roce::opcode::write_last)),
      by_traffic("roce.segmentation", requester,
                 Traffic()
                     .request(1, roce::opcode::write_first, 1024)
                     .remote(0, 2000)
                     .request(2, roce::opcode::write_last, 8)),
      by_editing("roce.ack-unsent", "wire.far", "roce-segmentation", response,
                 set_in_packet(roce::bth::psn, 0, 1)),
      by_editing("roce.went-backwards", "wire.far", "roce-go-back-n", response,
                 set_in_packet(roce::bth::psn, 0, 10), 4),
      by_editing("roce.went-backwards", "wire.far", "roce-go-back-n", response,
                 set_in_packet(roce::aeth::msn, roce::bth::size, 1), 4),
      by_editing("roce.nak-repeated", "wire.far", "roce-go-back-n", response, repeat, 2),
      by_traffic("roce.resend-differs", requester,
                 Traffic().sends({1, 2}).answer(1, sequence_nak).request(1, 4, 12)),
      by_traffic("roce.resend-differs", requester,
                 Traffic()
                     .request(100, roce::opcode::read_request, 0)
                     .remote(0x1000, 3000)
                     .answer(100, 0x1f, roce::opcode::read_response_first, 1024)
                     .answer(102, 0x1f, roce::opcode::read_response_last, 952)
                     .request(101, roce::opcode::read_request, 0)
                     .remote(0x1400, 3000)),
      by_editing(
          "roce.rnr-too-soon", "wire.near", "roce-rnr", request,
          [](Trace& trace, std::size_t position) {
            trace.events[position].plain.time -= Time(10'000);
          },
          1),
      by_editing("roce.retry-limit", "card.nic", "mlx5-send-error",
                 "action == sent && bth.psn == 1", repeat, 7),
      by_editing("roce.after-fatal", "wire.far", too_long, response, repeat),
      by_editing("roce.delivery", "wire.far", "roce-go-back-n",
                 "name == request && action == delivered", repeat),
      by_editing("roce.delivery", "wire.far", "roce-go-back-n",
                 "name == request && action == delivered", set_value("checksum", 0)),
      by_editing("roce.completion", "wire.near", "roce-go-back-n", "name == completion", drop, 1),
      by_editing("roce.completion", "wire.near", "roce-segmentation",
                 "name == request && action == delivered", drop),
      by_editing("roce.psn-mismatch", "card.nic", "mlx5-create", "name == RTS",
                 set_field({"path.send_psn", 41, 3}, 0)),
  };
}

std::vector<RuleCase> fabric_cases() {
  Traffic paused;
  paused.frames.emplace_back(Time(), from_hex("0180c2000001 020000000007 8808 0001 00ff"));
  return {by_traffic("roce.congestion", "network", Traffic().answer(0, 0, 0x81, 16)),
          by_traffic("roce.pause", "02:00:00:00:00:07", paused),
          by_traffic("roce.connect-failed", "10.0.0.1", Traffic().manage(true, roce::cm::reject))};
}

std::vector<RuleCase> roce_cases() {
  std::vector<RuleCase> cases = send_cases();
  std::ranges::move(fabric_cases(), std::back_inserter(cases));
  std::ranges::move(rdma_cases(), std::back_inserter(cases));
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(roce_cases()));

TEST(RuleCases, CoverEveryRule) {
  // Only verbs can connect two queue pairs to one peer, and it is tested there.
  EXPECT_THAT(rules_without_case("roce", roce_cases()), ElementsAre("roce.shared-peer"));
}

TEST(Fuzzing, NoRuleFailsARandomRun) { EXPECT_THAT(random_failures("roce", 1000), IsEmpty()); }

TEST(Fuzzing, RandomRunsReachEachDefect) { EXPECT_THAT(defects_missed("roce", 30000), IsEmpty()); }

TEST(Refusals, AreTheCallersFaultWhereTheRequestIsInvalid) {
  for (const std::string request : {"roce.receive conn bytes=1500; roce.send conn bytes=1501",
                                    "roce.fetch_add conn memory offset=1"})
    EXPECT_THAT(simulate(on_cable("conn = roce.connect wire; memory = roce.register wire; " +
                                  request + "; wait idle; roce.deregister memory; roce.close conn"))
                    ->rules(),
                ElementsAre("roce.remote-error"));
}

TEST(Defects, EndsThatBothSkipThePadAgree) {
  const auto trace = simulate("roce-segmentation", 1, {.defects = {"roce.icrc-skips-pad"}});
  EXPECT_THAT(trace->values("name == complete && action == entered", "status"), ElementsAre(0));
}

}  // namespace
}  // namespace fabscope::test
