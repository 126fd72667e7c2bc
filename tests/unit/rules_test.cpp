// Makes each general rule fire.

#include "tests/support/rule_cases.h"

namespace fabscope::test {
namespace {

std::vector<RuleCase> general_cases() {
  const std::string driver = "card.driver";
  const std::string open = "conn = mlx5.create card peer=sink; ";
  const std::string lent =
      open + "buf = alloc 64; mlx5.interrupts card off; mlx5.send conn buffer=buf; ";
  return {
      by_running("object.use-after-destroy", "app",
                 on_card(open + "mlx5.destroy conn; mlx5.send conn")),
      by_running("object.double-destroy", "app",
                 on_card(open + "mlx5.destroy conn; mlx5.destroy conn")),
      by_editing("trace.abridged", "abridged-machine", "mlx5-create", "seq == 1",
                 rename_to("abridged-machine")),
      by_running("object.left-open", "app", on_card("mlx5.create card")),
      by_editing("object.destroyed-in-use", "app", "mlx5-echo",
                 "thread == worker && kind == return", drop),
      by_editing("object.leak", driver, "mlx5-create", "action == freed && object == sq.bufs",
                 drop),
      by_editing("object.leak", driver, "mlx5-unwind", "action == destroyed && object == gid",
                 drop),
      by_editing("ring.overrun", driver, "mlx5-create", "object == sq && action == produced",
                 set_value("to", 9)),
      by_editing("ring.overrun", "card.nic", "mlx5-create", "object == cq && action == produced",
                 set_value("to", 17)),
      by_editing("ring.underrun", driver, "mlx5-create", "object == sq && action == consumed",
                 set_value("to", 2)),
      by_editing("ring.jump", driver, "mlx5-create", "object == cq && action == consumed", repeat),
      by_running("memory.use-after-free", "app", on_card("buf = alloc 8; free buf; read buf")),
      by_running("memory.double-free", "app", on_card("buf = alloc 8; free buf; free buf")),
      by_running("memory.out-of-bounds", "app",
                 on_card("buf = alloc 8; write buf offset=4 bytes=5")),
      by_running("memory.freed-while-mapped", "app", on_card(lent + "free buf")),
      by_running("memory.written-while-mapped", "app", on_card(lent + "write buf")),
      by_running("mapping.unmap-mismatch", driver, "mlx5-receive", "mlx5.unmap-size"),
      by_editing("mapping.unmap-mismatch", driver, "mlx5-create", "action == unmapped",
                 set_value("direction", 0)),
      by_editing("mapping.not-mapped", driver, "mlx5-create", "action == unmapped", repeat),
      by_editing("mapping.stale-dma", driver, "mlx5-create", "action == dma_read && object == send",
                 move_after("action == unmapped")),
      by_editing("mapping.out-of-bounds", driver, "mlx5-create",
                 "action == dma_read && object == send", set_value("size", 1501)),
      by_running("mapping.direction", driver, on_card(open + "mlx5.send conn dma_dir=from_device"),
                 "mlx5.stale-direction"),
      by_editing("callback.twice", driver, "mlx5-create", "action == entered", repeat),
      by_editing("callback.late", driver, "mlx5-receive", "action == entered",
                 copy_after("name == mlx5.destroy && kind == return")),
      by_editing("callback.missed", driver, "mlx5-backlog", "action == entered && size == 4",
                 [](Trace& trace, std::size_t position) {
                   trace.events.erase(at(trace, position), at(trace, position + 2));
                 }),
      by_running("lock.deadlock", "app", "mlx5-callback-deadlock"),
      by_running("lock.not-held", "app", on_card("unlock big", "lock big")),
      by_running("lock.held-at-exit", "app", on_card("lock big", "lock big")),
      by_running("stall.owed-completion", "wire.near",
                 on_cable("conn = roce.connect wire timeout=0; roce.receive conn; roce.send conn",
                          "fault drop")),
      // A thread that died while it waited for a lock holds nothing up.
      by_running("stall.owed-completion", "wire.near",
                 on_cable("lock big; wait idle; kill third; unlock big; "
                          "conn = roce.connect wire timeout=0; roce.receive conn; roce.send conn",
                          "fault drop\nlock big\nnode third\nthread victim on third\n"
                          "  wait until action == taken\n  lock big")),
      by_running("stall.blocked", "app", on_card("wait until name == never")),
      by_running("stall.livelock", "machine",
                 on_card("repeat 1000; >sleep 1us", "limit steps=100")),
      by_running("stall.livelock", "machine",
                 on_cable("storm = roce.connect wire rnr_timer=1; roce.send storm; slow = "
                          "roce.connect wire; roce.send slow",
                          "fault drop where bth.destqp == 0x14\nlimit stall=30ms")),
  };
}

INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(general_cases()));

TEST(RuleCases, CoverEveryRule) {
  // Those on the logs of jobs have their cases in tests/logs/, and that on programs in tests/host/.
  EXPECT_THAT(rules_without_case("core", general_cases()),
              Each(::testing::AnyOf(::testing::StartsWith("job."), ::testing::StartsWith("host."),
                                    "program.used-in-flight")));
}

}  // namespace
}  // namespace fabscope::test
