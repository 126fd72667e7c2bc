// Makes every rule fire: by a scenario that misbehaves, by hand-made traffic, or, where only a
// broken model could break the rule, by editing the trace of a clean run.

#include "core/transports/mlx5/descriptors.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using Edit = std::function<void(Trace&, std::size_t position)>;

struct RuleCase {
  std::string rule;
  std::string blame;
  std::function<TracePtr()> make;
};

std::ostream& operator<<(std::ostream& stream, const RuleCase& rule_case) {
  return stream << rule_case.rule;
}

RuleCase by_running(std::string rule, std::string blame, const std::string& scenario,
                    const std::string& defect = "") {
  return {std::move(rule), std::move(blame), [=] {
            return simulate(
                scenario, 1,
                {.defects = defect.empty() ? std::vector<std::string>{} : std::vector{defect}});
          }};
}

RuleCase by_traffic(std::string rule, std::string blame, const Traffic& traffic) {
  return {std::move(rule), std::move(blame), [=] { return traffic.trace(); }};
}

/// Edits the `nth` event that matches. The rule must not have fired before.
RuleCase by_editing(const std::string& rule, std::string blame, const std::string& scenario,
                    const std::string& filter, const Edit& edit, std::size_t nth = 0) {
  return {rule, std::move(blame), [=] {
            TracePtr trace = simulate(scenario);
            EXPECT_THAT(trace->rules(), Not(Contains(rule)));
            edit(*trace, trace->find(filter, nth));
            trace->recheck();
            return trace;
          }};
}

auto at(Trace& trace, std::size_t position) {
  return trace.events.begin() + static_cast<std::ptrdiff_t>(position);
}

void drop(Trace& trace, std::size_t position) { trace.events.erase(at(trace, position)); }

void repeat(Trace& trace, std::size_t position) {
  trace.events.insert(at(trace, position), KeptEvent(trace.events[position]));
}

Edit set(std::size_t index, std::uint64_t value) {
  return [=](Trace& trace, std::size_t position) {
    trace.events[position].plain.values[index] = value;
  };
}

Edit rename_to(const std::string& name) {
  return [=](Trace& trace, std::size_t position) { trace.events[position].name = name; };
}

/// Puts a copy of the event after the first later one that matches.
Edit copy_after(const std::string& filter) {
  return [=](Trace& trace, std::size_t position) {
    const std::vector<std::size_t> matches = trace.where(filter);
    const std::size_t later = *std::ranges::upper_bound(matches, position);
    trace.events.insert(at(trace, later + 1), KeptEvent(trace.events[position]));
  };
}

Edit move_after(const std::string& filter) {
  return [=](Trace& trace, std::size_t position) {
    copy_after(filter)(trace, position);
    drop(trace, position);
  };
}

Edit set_field(const BitField& field, std::uint64_t value) {
  return
      [=](Trace& trace, std::size_t position) { field.set(trace.events[position].bytes, value); };
}

Edit set_in_packet(const BitField& field, std::size_t base, std::uint64_t value) {
  return [=](Trace& trace, std::size_t position) {
    edit_packet(trace.events[position].bytes,
                [&](MutableBytes transport) { field.set(transport.subspan(base), value); });
  };
}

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
      by_running("object.left-open", "app", on_card("mlx5.create card")),
      by_editing("object.destroyed-in-use", "app", "mlx5-echo",
                 "thread == worker && kind == return", drop),
      by_editing("object.leak", driver, "mlx5-create", "action == freed && object == sq.bufs",
                 drop),
      by_editing("object.leak", driver, "mlx5-unwind", "action == destroyed && object == gid",
                 drop),
      by_editing("ring.overrun", driver, "mlx5-create", "object == sq && action == produced",
                 set(ring_move::to, 9)),
      by_editing("ring.overrun", "card.nic", "mlx5-create", "object == cq && action == produced",
                 set(ring_move::to, 17)),
      by_editing("ring.underrun", driver, "mlx5-create", "object == sq && action == consumed",
                 set(ring_move::to, 2)),
      by_editing("ring.jump", driver, "mlx5-create", "object == cq && action == consumed", repeat),
      by_running("memory.use-after-free", "app", on_card("buf = alloc 8; free buf; read buf")),
      by_running("memory.double-free", "app", on_card("buf = alloc 8; free buf; free buf")),
      by_running("memory.out-of-bounds", "app",
                 on_card("buf = alloc 8; write buf offset=4 bytes=5")),
      by_running("memory.freed-while-mapped", "app", on_card(lent + "free buf")),
      by_running("memory.written-while-mapped", "app", on_card(lent + "write buf")),
      by_running("mapping.unmap-mismatch", driver, "mlx5-receive", "mlx5.unmap-size"),
      by_editing("mapping.unmap-mismatch", driver, "mlx5-create", "action == unmapped",
                 set(mapping_use::direction, 0)),
      by_editing("mapping.not-mapped", driver, "mlx5-create", "action == unmapped", repeat),
      by_editing("mapping.stale-dma", driver, "mlx5-create", "action == dma_read && object == send",
                 move_after("action == unmapped")),
      by_editing("mapping.out-of-bounds", driver, "mlx5-create",
                 "action == dma_read && object == send", set(mapping_use::size, 1501)),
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
      by_running("stall.blocked", "app", on_card("wait until name == never")),
      by_running("stall.livelock", "machine",
                 on_card("repeat 1000;   sleep 1us", "limit steps=100")),
      by_running("stall.livelock", "machine",
                 on_cable("storm = roce.connect wire rnr_timer=1; roce.send storm; slow = "
                          "roce.connect wire; roce.send slow",
                          "fault drop where bth.destqp == 0x14\nlimit stall=30ms")),
  };
}

std::vector<RuleCase> mlx5_cases() {
  const std::string driver = "card.driver";
  const std::string open = "conn = mlx5.create card peer=sink; ";
  const std::string wqe = "object == sq && name == wqe && action == sent";
  const std::string doorbell = "object == sq && name == doorbell";
  return {
      by_editing("mlx5.slot-mismatch", driver, "mlx5-create", wqe, set(ring_entry::slot, 1)),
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
            set(ring_entry::request, raw(last.plain.object))(trace, position);
          },
          2),
      by_editing("mlx5.doorbell", driver, "mlx5-create", doorbell, set(ring_move::to, 0)),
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
                 "name == mlx5.send && result < 0", set(call_return::result, 0)),
      by_editing("mlx5.inactive-traffic", driver, "mlx5-receive", "name == active",
                 rename_to("inactive")),
      by_editing("mlx5.send-result", driver, "mlx5-create", "name == mlx5.send && kind == return",
                 set(call_return::result, UINT64_MAX)),
      by_editing("mlx5.qp-transition", "card.nic", "mlx5-create",
                 "name == INIT && object == qp-0x123", drop),
      by_running("mlx5.short-receive-queue", "app",
                 on_card("mlx5.create card", "fault fail_alloc nth=3 where name == receive")),
      by_running("mlx5.segment-gap", "app", on_card(open + "mlx5.send conn bytes=0 bytes2=8")),
      by_running("mlx5.cleanup-busy", "app", on_card(open + "mlx5.device_cleanup card")),
  };
}

std::vector<RuleCase> roce_cases() {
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
      by_running("roce.rnr", "app", "roce-rnr"),
      by_running("roce.rnr-exhausted", "app", "roce-rnr"),
      by_traffic("roce.access-error", requester,
                 Traffic().request(5, Traffic::write_only).remote(0x1000, 8).answer(5, 0x62)),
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
                 Traffic().request(1, 0, 1024).request(2, Traffic::write_last)),
      by_traffic("roce.segmentation", requester,
                 Traffic()
                     .request(1, Traffic::write_first, 1024)
                     .remote(0, 2000)
                     .request(2, Traffic::write_last, 8)),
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
                     .request(100, Traffic::read_request, 0)
                     .remote(0x1000, 3000)
                     .answer(100, 0x1f, Traffic::read_response_first, 1024)
                     .answer(102, 0x1f, Traffic::read_response_last, 952)
                     .request(101, Traffic::read_request, 0)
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
                 "name == request && action == delivered", set(roce::request_event::checksum, 0)),
      by_editing("roce.completion", "wire.near", "roce-go-back-n", "name == completion", drop, 1),
      by_editing("roce.completion", "wire.near", "roce-segmentation",
                 "name == request && action == delivered", drop),
      by_editing("roce.psn-mismatch", "card.nic", "mlx5-create", "name == RTS",
                 set_field({"path.send_psn", 41, 3}, 0)),
  };
}

std::vector<RuleCase> all_cases() {
  std::vector<RuleCase> cases = general_cases();
  std::ranges::move(mlx5_cases(), std::back_inserter(cases));
  std::ranges::move(roce_cases(), std::back_inserter(cases));
  return cases;
}

class Rules : public ::testing::TestWithParam<RuleCase> {};
INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(all_cases()));

TEST_P(Rules, FiresAndBlames) {
  const TracePtr trace = GetParam().make();
  const auto finding = std::ranges::find(trace->findings, GetParam().rule, &Finding::rule);
  ASSERT_NE(finding, trace->findings.end()) << ::testing::PrintToString(trace->rules());
  EXPECT_EQ(finding->blame, GetParam().blame) << finding->message;
}

TEST(RuleCases, CoverEveryRule) {
  const std::vector<RuleCase> cases = all_cases();
  for (const Rule* rule : registry().rules())
    EXPECT_NE(std::ranges::find(cases, rule->name, &RuleCase::rule), cases.end()) << rule->name;
}

}  // namespace
}  // namespace fabscope::test
