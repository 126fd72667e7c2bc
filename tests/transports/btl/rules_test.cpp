// Makes each btl rule fire.

#include "core/transports/btl/wire/descriptors.h"
#include "core/transports/btl/wire/events.h"
#include "fuzz/targets/target_list.h"
#include "tests/support/fuzzing.h"
#include "tests/support/rule_cases.h"
#include "tests/transports/btl/support.h"

namespace fabscope::test {
namespace {

constexpr const char* near = "bridge.near";
constexpr const char* far = "bridge.far";
constexpr const char* rogue = "bridge.rogue";
constexpr const char* two_slots = "recv_queue_len=2 size_check=off";

std::vector<RuleCase> setup_cases() {
  return {
      by_running(
          "btl.config-syntax", "app",
          on_bare_bridge("btl.local_record bridge a 1 0 form=cut; btl.init bridge near cpus=2")),
      by_running("btl.config-cut-short", "app", "btl-config"),
      by_running("btl.no-endpoint", "app", on_bridge("btl.init bridge near")),
      by_running("btl.short-fifo", "app", "btl-full-fifo"),
      by_running("btl.queue-mismatch", "app",
                 "node a\nnode b\nmca other recv_queue_len=128\n"
                 "axon bridge on a to b far_params=other\n"
                 "thread app on a\n  btl.init bridge near\n  btl.init bridge far\n"),
  };
}

std::vector<RuleCase> caller_cases() {
  const std::string sent = "btl.polling left off; one = btl.alloc left; btl.send one; ";
  const std::string source = "source = btl.prepare_src left bytes=9; ";
  return {
      by_running("btl.fragment-busy", "app", on_bridge(sent + "btl.send one")),
      by_running("btl.fragment-busy", "app", on_bridge(sent + "btl.free one")),
      by_running("btl.wrong-descriptor", "app", on_bridge(source + "btl.send source")),
      by_running("btl.wrong-descriptor", "app", on_bridge(source + "btl.put source source")),
      by_running(
          "btl.short-target", "app",
          on_bridge(source + "target = btl.prepare_dst right bytes=8; btl.put source target")),
      by_running("btl.progress-reentered", "app",
                 on_bridge("btl.message left on_complete=again", "",
                           "callback again\n  btl.progress this")),
  };
}

std::vector<RuleCase> fifo_cases() {
  const std::string written = "name == entry && action == sent";
  const std::string read = "name == entry && object == recv_fifo";
  return {
      by_editing("btl.slot-order", near, "btl-hello", written, set_value("slot", 0)),
      by_editing("btl.slot-order", far, "btl-hello", read, set_value("slot", 2)),
      by_editing("btl.entry-order", far, "btl-hello", read, set_field(btl::entry::data, 0)),
      by_running("btl.slot-overwritten", "app",
                 on_bridge("btl.polling right off; btl.message right; btl.message right; "
                           "wait idle; btl.message left",
                           two_slots)),
      by_running("btl.zero-entry", rogue, on_bridge("btl.forge_entry left ack 0")),
      by_running("btl.fifo-closed", "app",
                 on_bare_bridge("left = btl.init bridge near; one = btl.alloc left; btl.send one; "
                                "wait idle; btl.init bridge far")),
      by_running("btl.fifo-closed", "app",
                 on_bridge("btl.finalize right; one = btl.alloc left; btl.send one")),
      by_editing("btl.credits", near, "btl-hello", "object == left/send_fifo && action == consumed",
                 drop),
      by_editing("btl.fifo-occupancy", near, "btl-hello", read, drop),
      by_editing("btl.progress-budget", far, "btl-hello", read, repeat),
  };
}

std::vector<RuleCase> message_cases() {
  const std::string filled = "name == fragment && action == sent";
  const std::string posted = "btl.polling right off; btl.message left; ";
  return {
      by_editing("btl.bad-buffer", near, "btl-hello", filled, set_field(btl::header::length, 1009)),
      by_running("btl.bad-buffer", rogue, on_bridge("btl.forge_header left 0")),
      by_running("btl.buffer-reused", rogue, on_bridge(posted + "btl.forge_header left 0x3c00")),
      by_editing("btl.buffer-reused", near, "btl-hello", "object == left/recv_fifo && fifo.type",
                 move_after("name == given-back")),
      by_running("btl.bad-send", rogue, on_bridge(posted + "btl.forge_entry left send 0x3c00")),
      by_editing("btl.entry-before-data", near, "btl-hello",
                 "name == fragment && action == delivered",
                 move_after("name == entry && action == delivered")),
      by_editing("btl.wrong-payload", far, "btl-hello", "name == fragment && object == right",
                 [](Trace& trace, std::size_t position) { ++trace.events[position].bytes.back(); }),
      by_editing("btl.wrong-payload", far, "btl-hello", "name == receive && action == entered",
                 set_value("size", 0x0500'0000)),
      by_running("btl.unknown-tag", "app", on_bridge("btl.message left tag=7")),
      by_running("btl.unknown-tag", "app",
                 on_bridge("btl.forge_status left; wait idle; btl.message left tag=7")),
      by_running("btl.entry-refused", rogue, on_bridge("btl.forge_entry left ack 9")),
      by_running("btl.bad-ack", rogue, on_bridge(posted + "btl.forge_entry right ack 1")),
      by_editing("btl.bad-ack", far, "btl-hello", "name == receive && action == left",
                 move_after("fifo.type == ack")),
      by_editing("btl.ack-missing", far, "btl-hello", "fifo.type == ack", drop),
      by_editing("btl.wrong-completion", near, "btl-hello", "fifo.type == send",
                 set_value("request", 0)),
      by_running("btl.credit-deadlock", "app", "btl-credit-deadlock"),
      by_running("btl.closed-in-flight", "app", on_bridge(posted + "btl.finalize left")),
      by_running("btl.closed-in-flight", "app", on_bridge(posted + "btl.finalize right")),
  };
}

std::vector<RuleCase> pool_and_put_cases() {
  const std::string pair =
      "source = btl.prepare_src left bytes=1MiB; target = btl.prepare_dst right bytes=1MiB; ";
  const std::string meanwhile = "thread other on b\n  wait until name == dma\n  ";
  return {
      by_editing("btl.pool-balance", near, "btl-hello", "name == taken", set_value("free", 16)),
      by_editing("btl.pool-balance", near, "btl-hello", "name == given-back", repeat),
      by_editing("btl.pool-balance", near, "btl-pools", "limit == 32", set_value("limit", 24)),
      by_editing("btl.buffer-overlap", near, "btl-hello", "object == sma_buf_max && name == grown",
                 set_value("element", 0x3ff0)),
      by_editing("btl.buffer-overlap", near, "btl-hello", "object == sma_buf_max && name == grown",
                 set_value("element", 0xf'0000)),
      by_editing("btl.refusal-leaks", near, "btl-full-fifo", "name == given-back", drop),
      by_editing("btl.needless-error", near, "btl-hello", "name == btl.send && result == 0",
                 set_value("result", UINT64_MAX)),
      by_editing("btl.needless-error", near, "btl-hello", "name == btl.send && result == 0",
                 set_value("result", UINT64_MAX - 1)),
      by_running("btl.put-range", "other",
                 on_bridge(pair + "btl.put source target", "", meanwhile + "btl.free target")),
      by_running("btl.put-range", "app",
                 on_bridge(pair + "part = btl.prepare_src left within=source; btl.free source; "
                                  "btl.put part target")),
      by_editing("btl.registration-limit", far, "btl-put", "action == mapped",
                 [](Trace& trace, std::size_t /*position*/) {
                   // All 17 become the far side's.
                   const Event model = trace.events[trace.find("action == mapped", 1)].plain;
                   for (const std::size_t mapped : trace.where("action == mapped")) {
                     set_value("parent", raw(*model.as<Creation>().parent))(trace, mapped);
                     trace.events[mapped].plain.actor = model.actor;
                   }
                 }),
      by_running(
          "btl.put-early", rogue,
          on_bridge("btl.transfer left bytes=1MiB", "", meanwhile + "btl.forge_status right")),
      by_running("btl.buffer-in-use", "other",
                 on_bridge("data = alloc 1MiB; source = btl.prepare_src left buffer=data; "
                           "target = btl.prepare_dst right bytes=1MiB; btl.put source target",
                           "", "thread other on a\n  wait until name == dma\n  write data")),
      by_running("btl.put-failed", "app", on_bridge("kill b; btl.transfer left")),
  };
}

std::vector<RuleCase> defect_cases() {
  return {
      by_running("btl.ack-missing", far,
                 on_bridge("btl.polling left off; btl.message right; btl.message right; "
                           "btl.message left; wait idle",
                           two_slots),
                 "btl.ack-dropped"),
      by_running("btl.bad-buffer", near,
                 on_bridge("btl.polling right off; btl.message left bytes=2000; "
                           "btl.message left bytes=2000",
                           "free_list_num=1 max_send_size=600KiB"),
                 "btl.null-buffer"),
      by_running("btl.bad-ack", near,
                 "node a\nnode b\naxon bridge on a to b far=little\nthread app on a\n"
                 "  left = btl.init bridge near\n  btl.init bridge far\n  btl.message left\n",
                 "btl.always-swaps"),
      by_running("btl.put-early", near, "btl-exchange", "btl.shared-status"),
  };
}

std::vector<RuleCase> btl_cases() {
  std::vector<RuleCase> cases;
  for (const auto& group : {setup_cases(), caller_cases(), fifo_cases(), message_cases(),
                            pool_and_put_cases(), defect_cases()})
    cases.insert(cases.end(), group.begin(), group.end());
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(btl_cases()));

TEST(RuleCases, CoverEveryRule) { EXPECT_THAT(rules_without_case("btl", btl_cases()), IsEmpty()); }

// A capture is untrusted input, so any event may be missing.
TEST(BtlRules, TakeATraceWithAnyOneEventLeftOut) {
  const TracePtr whole = simulate("btl-hello");
  std::size_t noticed_count = 0;
  for (std::size_t position = 0; position < whole->events.size(); ++position) {
    Trace trace;
    trace.events = whole->events;
    drop(trace, position);
    trace.recheck();
    if (!trace.findings.empty()) ++noticed_count;
  }
  EXPECT_GT(noticed_count, 0);
}

// The rules on entries and messages fall silent from there on, so the run must have failed by then.
TEST(Fuzzing, ABridgeIsNeverOutOfStepWithoutAnError) {
  const auto target = make_target(registry(), "btl-hostile");
  std::mt19937_64 random(seeds[0]);
  std::size_t out_of_step_count = 0;
  for (int round = 0; round < 1000; ++round) {
    const Bytes input = input_for(*target, random);
    Trace trace;
    static_cast<void>(target->run(input, trace));
    if (std::ranges::count(trace.events, btl::names::out_of_step, &KeptEvent::name) == 0) continue;
    ++out_of_step_count;
    ASSERT_THAT(trace.findings, Contains(::testing::Field(&Finding::severity, Severity::error)))
        << target->story_of(input).config.text;
  }
  EXPECT_GT(out_of_step_count, 10U);
}

TEST(Fuzzing, NoRuleFailsARandomRun) { EXPECT_THAT(random_failures("btl", 500), IsEmpty()); }

TEST(Fuzzing, RandomRunsReachEachDefect) { EXPECT_THAT(defects_missed("btl", 1000), IsEmpty()); }

}  // namespace
}  // namespace fabscope::test
