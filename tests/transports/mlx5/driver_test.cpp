// The mlx5 driver's behaviour beyond the conformance scenarios: its quirks, and every failure path.

#include "core/transports/mlx5/wire/descriptors.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

constexpr std::string_view completed = "name == complete && action == entered";
constexpr std::string_view received = "name == recv_cb && action == entered";

// Fails each call of a kind in turn, once and then from there on. No failure may break a rule or
// leave anything behind.
TEST(Driver, SurvivesEveryFailure) {
  for (const std::string_view fault : {"fail_alloc", "fail_map", "fail_command"}) {
    for (const int times : {1, 1000}) {
      int nth = 1;
      for (;; ++nth) {
        const auto trace = simulate(on_card(
            "conn = mlx5.create card tx_size=2 rx_size=2; mlx5.send conn bytes2=8; wait idle; "
            "mlx5.destroy conn; mlx5.device_cleanup card -> 0",
            fmt::format("fault {} nth={} times={}", fault, nth, times)));
        if (trace->count("kind == fault") == 0) break;
        // A connection that was left with no receive buffer never gets the echo of what it sends.
        const bool is_deaf = trace->count(completed) != 0 &&
                             std::ranges::any_of(trace->findings, [](const Finding& it) {
                               return it.message.contains("has 0 of its 2 receive buffers");
                             });
        EXPECT_EQ(trace->verdict.answer(), is_deaf ? Answer::inconclusive : Answer::pass)
            << fault << nth << ::testing::PrintToString(trace->rules());
        const State state = trace->state_after(trace->events.size() - 1);
        for (const Object* object : state.objects())
          EXPECT_FALSE(object->alive() &&
                       (object->type == ObjectType::block || object->type == ObjectType::mapping ||
                        object->type == ObjectType::resource ||
                        object->type == ObjectType::queue_pair))
              << fault << nth << object->name;
      }
      EXPECT_GT(nth, 9) << fault;
    }
  }
}

TEST(Driver, RefusesBadAttributes) {
  const auto trace = simulate(
      "node host\nfpga card on host gids=1\nthread app on host\n"
      "  mlx5.create card on_receive=none -> -EINVAL\n  mlx5.create card tx_size=0 -> -EINVAL\n"
      "  mlx5.create card rx_size=32769 -> -EINVAL\n  first = mlx5.create card -> 0\n"
      "  second = mlx5.create card -> -ENOSPC\n  mlx5.send second -> -EBADF\n  mlx5.destroy first\n"
      "  third = mlx5.create card -> 0\n  mlx5.destroy third\nexpect no findings\n");
  EXPECT_TRUE(trace->verdict.passed());
}

TEST(Driver, EchoReturnsTheBytesThroughTheSmallestRingsForManyLaps) {
  const auto trace =
      simulate(on_card("conn = mlx5.create card tx_size=1 rx_size=1; repeat 12; >mlx5.send conn "
                       "bytes=1100 bytes2=30; "
                       "wait idle; mlx5.destroy conn"));
  EXPECT_EQ(
      trace->values("name == request && action == delivered && actor == card.nic", "checksum"),
      trace->values("name == request && action == sent && actor == card.nic", "checksum"));
  EXPECT_THAT(trace->values(received, "size"), ::testing::AllOf(::testing::SizeIs(12), Each(1130)));
  const std::vector<std::uint64_t> owners =
      trace->values("name == cqe && action == delivered", "cqe.owner");
  ASSERT_EQ(owners.size(), 24);
  for (std::size_t index = 0; index < owners.size(); ++index)
    EXPECT_EQ(owners[index], index / 4 % 2);
  EXPECT_TRUE(trace->verdict.passed());
}

TEST(Driver, ASendFromTheFirstFailingCallbackIsAccepted) {
  const auto trace = simulate(on_card(
      "conn = mlx5.create card; mlx5.send conn on_complete=again; wait idle; mlx5.destroy conn",
      "callback again\n  mlx5.send this -> 0\nfault drop\nexcuse network"));
  EXPECT_THAT(trace->values(completed, "status"), ElementsAre(0x15, 5));
  EXPECT_TRUE(trace->verdict.passed());
}

TEST(Driver, RecvCbMayRunBeforeCreateReturns) {
  bool early = false;
  for (std::uint64_t seed = 1; seed < 200 && !early; ++seed) {
    const auto trace = simulate(
        on_card("conn = mlx5.create card peer=source; wait idle; mlx5.destroy conn"), seed);
    early = trace->find(received) < trace->find("name == mlx5.create && kind == return");
  }
  EXPECT_TRUE(early);
}

TEST(Driver, AnUnexpectedOpcodeMovesNoWorkQueue) {
  const auto trace = simulate(on_card(
      "conn = mlx5.create card; mlx5.forge_cqe conn opcode=5; wait idle; mlx5.send conn -> 0; "
      "wait idle; mlx5.destroy conn"));
  EXPECT_THAT(trace->rules(), ElementsAre("mlx5.cqe-opcode"));
  EXPECT_EQ(trace->count(received), 1);
}

TEST(Driver, ALyingNicNeverReachesTheCallback) {
  for (const std::string_view lie : {"opcode=2 bytes=2049", "opcode=2 counter=3", "opcode=0"}) {
    const auto trace =
        simulate(on_card(fmt::format("conn = mlx5.create card; mlx5.forge_cqe conn {}; wait idle; "
                                     "mlx5.send conn -> -ENOTCONN; mlx5.destroy conn",
                                     lie),
                         "excuse card.nic"));
    EXPECT_EQ(trace->count("action == entered"), 0) << lie;
    EXPECT_TRUE(trace->verdict.passed()) << lie;
  }
}

TEST(Driver, ABusyPeerDelaysASendWithoutFailingIt) {
  const auto trace = simulate(on_card(
      "conn = mlx5.create card peer=sink; mlx5.peer conn busy; mlx5.send conn; sleep 100ms; "
      "mlx5.peer conn ready; wait idle; mlx5.destroy conn"));
  EXPECT_EQ(trace->count("action == sent && aeth.syndrome == 0x32"), 20);
  EXPECT_THAT(trace->values(completed, "status"), ElementsAre(0));
  EXPECT_THAT(trace->rules(), ElementsAre("roce.rnr"));
}

TEST(Driver, TheFpgaReportsItsOwnRetriesRunningOut) {
  const auto trace = simulate(on_card(
      "conn = mlx5.create card; mlx5.peer_send conn; wait idle; mlx5.destroy conn", "fault drop"));
  EXPECT_THAT(trace->values("name == fpga_qp_error", "event.syndrome"), ElementsAre(1));
}

TEST(Driver, ADeadFpgaFailsTheSend) {
  const auto trace = simulate(
      on_card("conn = mlx5.create card; kill card; mlx5.send conn; wait idle; mlx5.destroy conn"));
  EXPECT_THAT(trace->values(completed, "status"), ElementsAre(0x15));
}

TEST(Driver, ADeadFpgaFailsCreate) {
  EXPECT_TRUE(simulate(on_card("kill card; mlx5.create card -> -EIO", "expect no findings"))
                  ->verdict.passed());
}

TEST(Driver, HasUpstreamsConstants) {
  EXPECT_EQ(mlx5::receive_size, 2048);
  EXPECT_EQ(mlx5::cq_budget, 64);
  EXPECT_EQ(mlx5::sbu_qp_queue_size, 8);
  EXPECT_EQ(mlx5::command_timeout, std::chrono::seconds(60));
  EXPECT_EQ(mlx5::send_queue_offset(8), 128);
  EXPECT_EQ(mlx5::send_queue_offset(1), 64);
}

// A forged completion makes the connection inactive, with sends in its backlog, just after another
// send has found it active. The flush then makes room in the queue.
TEST(Driver, ASendThatRacesAFailureDoesNotOvertakeTheBacklog) {
  const std::string scenario = on_card(
      "conn = mlx5.create card; mlx5.forge_cqe conn opcode=0; stall host 200us; repeat 5;"
      ">mlx5.send conn; mlx5.destroy conn",
      "thread other on host\n  alloc 1\n  repeat 6\n    mlx5.send conn\n"
      "fault fail_alloc times=1");
  std::size_t race_count = 0;
  for (std::uint64_t seed = 100; seed < 300; ++seed) {
    const auto trace = simulate(scenario, seed);
    for (const Finding& finding : trace->findings)
      EXPECT_NE(finding.blame, "card.driver") << seed << ": " << finding.message;
    const auto backlogged = trace->where("object == backlog && action == produced");
    const auto drained = trace->where("object == sq && action == consumed");
    if (!backlogged.empty() && drained.size() > 1 && backlogged.back() > drained[1]) ++race_count;
  }
  EXPECT_GT(race_count, 0U);
}

}  // namespace
}  // namespace fabscope::test
