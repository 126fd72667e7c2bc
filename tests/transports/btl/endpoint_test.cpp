// The endpoint beyond its conformance scenarios: failures, callbacks and departures from upstream.

#include "core/transports/btl/model/bridge.h"
#include "tests/transports/btl/support.h"

namespace fabscope::test {
namespace {

constexpr std::string_view then_close = "; wait idle; btl.finalize left; btl.finalize right";
constexpr std::string_view written_entries = "name == entry && action == sent";

TracePtr run_clean(const std::string& lines, std::string_view mca = "",
                   std::string_view rest = "") {
  TracePtr trace = simulate(on_bridge(lines + std::string(then_close), mca, rest));
  EXPECT_TRUE(trace->verdict.passed()) << ::testing::PrintToString(trace->rules());
  return trace;
}

TEST(BtlEndpoint, InitUnwindsFromEachFailureAndCanBeTriedAgain) {
  const std::vector<std::tuple<std::string_view, int, int>> faults{{"fail_map", 3, -1},
                                                                   {"fail_alloc", 5, -2}};
  for (const auto& [fault, count, result] : faults) {
    for (int nth = 1; nth <= count; ++nth) {
      const auto trace = simulate(
          on_bare_bridge("btl.init bridge near; left = btl.init bridge near; btl.finalize left", "",
                         fmt::format("fault {} nth={}", fault, nth)));
      EXPECT_THAT(results_of(*trace, "btl.init"), ElementsAre(result, 0)) << fault << nth;
      EXPECT_THAT(trace->rules(), ElementsAre("btl.no-endpoint"));
    }
  }
}

TEST(BtlEndpoint, InitRefusesParametersThatCannotWork) {
  const std::map<std::string_view, std::string_view> obstacles{
      {"recv_queue_len=64", "queue_too_short"},  {"free_list_max=0", "queue_too_short"},
      {"recv_queue_len=128KiB", "queue_length"}, {"first_frag_size=15", "fragment_sizes"},
      {"max_send_size=512", "fragment_sizes"},   {"max_send_size=64KiB", "pool_failed"}};
  for (const auto& [mca, obstacle] : obstacles)
    EXPECT_EQ(simulate(on_bare_bridge("btl.init bridge near", mca))
                  ->count(fmt::format("obstacle == {}", obstacle)),
              1)
        << mca;
  EXPECT_THAT(run_clean("btl.message left -> 0", "recv_queue_len=128")->findings, IsEmpty());
}

TEST(BtlEndpoint, AReplyFromTheCallbackPrecedesTheAck) {
  const auto trace = run_clean("btl.register right on_receive=reply; btl.message left", "",
                               "callback reply\n  btl.message this -> 0");
  EXPECT_THAT(trace->values(fmt::format("{} && actor == bridge.far", written_entries), "fifo.type"),
              ElementsAre(1, 0));
}

TEST(BtlEndpoint, EachTagHasItsOwnCallback) {
  const auto trace = run_clean(
      "btl.register right tag=254 on_receive=note -> 0; btl.register right tag=255 -> -5; "
      "btl.message left tag=254; btl.message left; btl.message left tag=255 -> -5",
      "", "callback note\n  btl.get this -> -7");
  EXPECT_THAT(trace->values("name == receive && action == entered", "status"),
              ElementsAre(254, 0x40));
  EXPECT_EQ(results_of(*trace, "btl.get").size(), 1);
}

TEST(BtlEndpoint, PrepareSrcPacksAfterTheReserveAndHasNoFallback) {
  const auto trace = run_clean(
      "btl.prepare_src left bytes=1000 reserve=8; btl.prepare_src left bytes=1001 reserve=8; "
      "btl.prepare_src left bytes=8 data=scattered -> -2; btl.prepare_src right bytes=9000 "
      "reserve=80; btl.prepare_src right bytes=8; btl.prepare_src right reserve=4081 -> -2",
      "free_list_max=1");
  EXPECT_THAT(trace->values("frag_type", "frag_type"), ElementsAre(1, 2, 2, 3));
  EXPECT_THAT(trace->values("frag_type", "size"), ElementsAre(1008, 1009, 4080, 8));
}

TEST(BtlEndpoint, ABufferIsPackedOrPutAsItIs) {
  const auto trace = run_clean(
      "data = alloc 300; write data; packed = btl.prepare_src left buffer=data data=scattered; "
      "whole = btl.prepare_src left buffer=data; btl.compare packed whole -> 0; "
      "btl.prepare_dst right buffer=data -> -5; part = btl.prepare_src left bytes=100 "
      "within=whole; "
      "target = btl.prepare_dst right bytes=100; btl.put part target -> 0; "
      "btl.compare part target -> 0; btl.free part; btl.free whole; free data");
  EXPECT_EQ(trace->count("action == mapped"), 2);
  EXPECT_THAT(trace->findings, IsEmpty());
}

TEST(BtlEndpoint, ASendWithNoSmaBufferChangesNothing) {
  const auto trace = run_clean(
      "btl.polling right off; btl.message left bytes=2000 -> 0; btl.message left bytes=2000 -> -2; "
      "heal",
      "free_list_num=1 max_send_size=600KiB");
  EXPECT_EQ(trace->count("name == complete && action == entered"), 1);
  EXPECT_THAT(trace->findings, IsEmpty());
}

TEST(BtlEndpoint, ARefusedAckIsWrittenLater) {
  const auto trace = run_clean(
      "btl.polling left off; btl.polling right off; btl.message left; btl.message right; "
      "btl.message right; wait idle; btl.progress right -> 1; btl.progress left -> 1; wait idle; "
      "btl.progress right -> 1; btl.progress right -> 0; heal",
      "recv_queue_len=2 size_check=off");
  const std::size_t ack =
      trace->find(fmt::format("{} && actor == bridge.far && fifo.type == ack", written_entries));
  EXPECT_GT(ack, trace->find("name == btl.progress && kind == call", 3));
  EXPECT_EQ(trace->count("name == complete && action == entered"), 3);
}

TEST(BtlEndpoint, AForgedEntryIsConsumedWithNoCallbackOrAck) {
  const std::map<std::string_view, std::string_view> flaws{
      {"btl.forge_entry left send 0xff7f0", "offset"},
      {"btl.forge_entry left send 8", "offset"},
      {"btl.forge_entry left ack 7", "unknown_ack"},
      {"btl.forge_header left 0xff7e0 length=1", "length"},
      {"btl.forge_header left 0 tag=9", "tag"},
      {"btl.forge_header left 0 cookie=0", "cookie"},
      {"btl.forge_header left 0 cookie=0x8000000000000000", "cookie"}};
  for (const auto& [lie, flaw] : flaws) {
    const auto trace =
        run_clean(fmt::format("{}; btl.message left bytes=3", lie), "", "excuse bridge.rogue");
    EXPECT_EQ(trace->count(fmt::format("flaw == {}", flaw)), 1) << lie;
    EXPECT_THAT(trace->values("action == entered", "size"), ElementsAre(3, 3)) << lie;
    EXPECT_EQ(trace->count(fmt::format("{} && actor == bridge.far", written_entries)), 1) << lie;
  }
}

TEST(BtlEndpoint, APutToADeadPeerEndsAfterASecond) {
  const auto trace = run_clean("kill b; btl.transfer left -> -1");
  EXPECT_THAT(trace->values("name == btl.transfer && kind == return", "result"), Each(UINT64_MAX));
  EXPECT_EQ(trace->events[trace->find("result == -1")].plain.time, std::chrono::seconds(1));
  EXPECT_THAT(trace->rules(), ElementsAre("btl.put-failed"));
}

TEST(BtlEndpoint, APutThatTimedOutCannotEndTheNext) {
  const auto trace = run_clean("stall b 1500ms; btl.transfer left -> -1; btl.transfer left -> 0");
  EXPECT_EQ(trace->count("action == dma_write"), 1);
}

TEST(BtlEndpoint, NoProgressRunsDuringAPutAndPutsTakeTurns) {
  const auto trace = run_clean(
      "btl.transfer left bytes=1MiB -> 0; join other", "",
      "thread other on a\n  wait until name == dma\n  btl.message right -> 0\n  sleep 9us\n"
      "  btl.progress left -> 0\n  btl.transfer left -> 0");
  const std::size_t first_done = trace->find("name == put_complete && action == entered");
  EXPECT_GT(trace->find("name == receive && action == entered"), first_done);
  EXPECT_GT(trace->find("name == dma && action == sent", 1), first_done);
}

TEST(BtlEndpoint, FinalizeEndsAPutAndLeavesNothing) {
  const auto trace = simulate(
      on_bridge("wait until name == dma; btl.finalize left; join other; btl.finalize right", "",
                "thread other on a\n  wait until name == ACTIVE times=4\n  btl.transfer left "
                "bytes=1MiB -> -1"));
  EXPECT_THAT(trace->verdict.unmet, IsEmpty());
  EXPECT_EQ(trace->count("action == mapped"), trace->count("action == unmapped"));
  EXPECT_THAT(trace->rules(), UnorderedElementsAre("btl.put-failed", "object.destroyed-in-use"));
}

/// The classes alone, for what a scenario's handles cannot express.
class BtlClasses : public ::testing::Test, EventSink {
 protected:
  void accept(const Event& event) override { state.apply(event); }

  State state;
  SeededChoices choices{1};
  Machine machine{{this, &choices, &state}};
  Node& first = machine.add_node("a");
  Node& second = machine.add_node("b");
  btl::Bridge bridge{machine, "bridge", {&first, std::endian::little}, {&second, std::endian::big}};
};

TEST_F(BtlClasses, AnEndpointSendsOnlyWhileActive) {
  using btl::Result;
  ASSERT_EQ(bridge.near.start("left", 1), Result::success);
  btl::Endpoint& endpoint = *bridge.near.endpoint();
  EXPECT_EQ(endpoint.local_device, "/dev/axon0");
  EXPECT_EQ(endpoint.remote_device, "/dev/axon1");
  EXPECT_EQ(endpoint.send_fifo().mask(), 255);
  EXPECT_EQ(endpoint.send_fifo().current_index(), 0);
  EXPECT_EQ(endpoint.recv_fifo().current_index(), 1);
  EXPECT_EQ(endpoint.fragment_base(), 0x810);
  EXPECT_EQ(endpoint.init(), Result::error);

  btl::Fragment received(endpoint, btl::FragmentType::recv, 0);
  EXPECT_EQ(endpoint.free(received), Result::bad_param);
  const btl::FragmentPtr fragment = endpoint.alloc(8, "fragment");
  EXPECT_EQ(btl::Endpoint::fini(), Result::success);
  EXPECT_EQ(endpoint.state(), btl::Endpoint::State::active);
  endpoint.finalize();
  EXPECT_EQ(endpoint.send(*fragment, btl::Tag::pml), Result::error);
  EXPECT_EQ(endpoint.alloc(8, "fragment"), nullptr);
}

TEST_F(BtlClasses, TheDriverHasSixteenHandles) {
  btl::Adapter& adapter = bridge.near.adapter;
  EXPECT_EQ(adapter.open("/dev/axon1"), -1);
  const BlockPtr block = first.memory.provide(first.subject, "data", 64);
  const auto register_one = [&] { return adapter.register_region(first.subject, block, 64, 0); };
  const std::uint64_t handle = register_one().value_or(btl::Region()).handle;
  for (int count = 2; count <= 16; ++count) EXPECT_TRUE(register_one());
  EXPECT_FALSE(register_one());
  EXPECT_EQ(adapter.deregister_region(handle), 0);
  EXPECT_EQ(adapter.deregister_region(handle), -1);
  EXPECT_TRUE(register_one());
  EXPECT_EQ(adapter.dma_request({}), -1);
}

TEST_F(BtlClasses, OpenNamesTheMappingThatFailed) {
  const std::array faults{FaultSpec{.type = FaultType::fail_map, .first = 1, .times = 1},
                          FaultSpec{.type = FaultType::fail_map, .first = 3, .times = 1},
                          FaultSpec{.type = FaultType::fail_map, .first = 6, .times = 1}};
  machine.faults.arm(faults);
  for (const int result : {-3, -4, -5, 0})
    EXPECT_EQ(bridge.near.adapter.open("/dev/axon0"), result);
}

}  // namespace
}  // namespace fabscope::test
