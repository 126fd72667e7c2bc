// Makes each mlx5 rule fire.

#include "core/transports/mlx5/wire/descriptors.h"
#include "tests/support/fuzzing.h"
#include "tests/support/rule_cases.h"

namespace fabscope::test {
namespace {

std::vector<RuleCase> mlx5_cases() {
  const std::string driver = "card.driver";
  const std::string open = "conn = mlx5.create card peer=sink; ";
  const std::string wqe = "object == sq && name == wqe && action == sent";
  const std::string doorbell = "object == sq && name == doorbell";
  return {
      by_editing("mlx5.slot-mismatch", driver, "mlx5-create", wqe, set_value("slot", 1)),
      by_editing("mlx5.slot-mismatch", driver, "mlx5-backlog", "action == entered",
                 [](Trace& trace, std::size_t position) {
                   trace.events[position].plain.object =
                       trace.events[trace.find("action == entered", 1)].plain.object;
                 }),
      by_editing("mlx5.backlog-idle", driver, "mlx5-backlog", "object == sq && action == produced",
                 drop, 2),
      by_editing(
          "mlx5.send-order", driver, "mlx5-backlog", wqe,
          [](Trace& trace, std::size_t position) {
            const KeptEvent& last =
                trace.events[trace.find("name == complete && action == registered", 3)];
            set_value("request", raw(last.plain.object))(trace, position);
          },
          2),
      by_editing("mlx5.doorbell", driver, "mlx5-create", doorbell, set_value("to", 0)),
      by_editing("mlx5.doorbell", driver, "mlx5-create", doorbell, drop),
      by_editing("mlx5.doorbell", driver, "mlx5-create", wqe, move_after(doorbell)),
      by_running("mlx5.direction", driver, "mlx5-create", "mlx5.stale-direction"),
      by_editing("mlx5.still-mapped", driver, "mlx5-create", "action == unmapped && object == send",
                 move_after("action == left")),
      by_editing("mlx5.still-mapped", driver, "mlx5-receive",
                 "action == unmapped && thread == card.irq", move_after("action == left")),
      by_running("mlx5.error-completion", "network", "mlx5-send-error"),
      by_running("mlx5.error-completion", "app", on_card(open + "mlx5.peer_send conn bytes=2049")),
      by_editing("mlx5.cqe-owner", driver, "mlx5-create", "name == cqe && action == delivered",
                 set_field(mlx5::cqe::owner, 1)),
      by_running("mlx5.cqe-counter", "card.nic", on_card(open + "mlx5.forge_cqe conn opcode=0")),
      by_running("mlx5.cqe-counter", "card.nic",
                 on_card(open + "mlx5.forge_cqe conn opcode=2 counter=1")),
      by_running("mlx5.cqe-length", "card.nic",
                 on_card(open + "mlx5.forge_cqe conn opcode=2 bytes=2049")),
      by_running("mlx5.cqe-opcode", "card.nic", on_card(open + "mlx5.forge_cqe conn opcode=5")),
      by_editing("mlx5.poll-budget", driver, "mlx5-budget", "name == cqe && action == delivered",
                 repeat),
      by_editing("mlx5.cq-unarmed", driver, "mlx5-create", "name == armed", drop, 0),
      by_editing("mlx5.cq-unarmed", driver, "mlx5-create", "name == armed", drop, 1),
      by_editing("mlx5.reactivated", driver, "mlx5-send-error", "name == active",
                 copy_after("name == inactive")),
      by_editing("mlx5.inactive-traffic", driver, "mlx5-send-error",
                 "name == mlx5.send && result < 0", set_value("result", 0)),
      by_editing("mlx5.inactive-traffic", driver, "mlx5-receive", "name == active",
                 rename_to("inactive")),
      by_editing("mlx5.send-result", driver, "mlx5-create", "name == mlx5.send && kind == return",
                 set_value("result", UINT64_MAX)),
      by_editing("mlx5.needless-error", driver, "mlx5-create",
                 "name == mlx5.create && kind == return",
                 set_value("result", -std::uint64_t{ENOMEM})),
      by_editing("mlx5.needless-inactive", driver, "mlx5-send-error",
                 "name == cqe && action == delivered && cqe.opcode == 13",
                 set_field(mlx5::cqe::opcode, 0)),
      by_editing("mlx5.qp-transition", "card.nic", "mlx5-create",
                 "name == INIT && object == qp-0x123", drop),
      by_running("mlx5.short-receive-queue", "app",
                 on_card("mlx5.create card", "fault fail_alloc nth=3 where name == receive")),
      by_running("mlx5.segment-gap", "app", on_card(open + "mlx5.send conn bytes=0 bytes2=8")),
      by_running("mlx5.cleanup-busy", "app", on_card(open + "mlx5.device_cleanup card")),
  };
}

INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(mlx5_cases()));

TEST(RuleCases, CoverEveryRule) {
  // Only a log gives these, and they are tested with the logs.
  EXPECT_THAT(rules_without_case("mlx5", mlx5_cases()),
              ::testing::IsSubsetOf<std::string_view>(
                  {"mlx5.flushed", "mlx5.common-host", "mlx5.query-refused"}));
}

TEST(Fuzzing, NoRuleFailsARandomRun) { EXPECT_THAT(random_failures("mlx5", 300), IsEmpty()); }

TEST(Fuzzing, RandomRunsReachEachDefect) { EXPECT_THAT(defects_missed("mlx5", 200), IsEmpty()); }

}  // namespace
}  // namespace fabscope::test
