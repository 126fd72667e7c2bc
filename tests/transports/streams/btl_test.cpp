#include "tests/transports/streams/stream_property.h"

namespace fabscope::test {
namespace {

constexpr std::size_t btl_header_size = 16;

/// Bursts that the pools can hold, of sizes around the eager and the largest fragment. What is
/// longer goes by put, whose DMA has pieces of 16 KiB.
std::string btl_direction(Dice& dice, std::string_view from, std::string_view to,
                          std::uint64_t pool_size) {
  std::string text = fmt::format("thread from_{0} on {0}_node\n  join start\n", from);
  std::uint64_t sent = 0;
  for (std::uint64_t round = dice.between(1, 16); round > 0; --round) {
    for (std::uint64_t count = dice.flip() ? pool_size : 1; count > 0; --count, ++sent)
      text += fmt::format("  btl.message {} bytes={} -> 0\n", from,
                          dice.size_near({0, 16, 1008, 4080}, 4080));
    if (dice.between(0, 2) == 0)
      text += fmt::format(
          "  source_{0}{2} = btl.prepare_src {0} bytes={3} -> 0\n"
          "  target_{0}{2} = btl.prepare_dst {1} bytes={3} -> 0\n"
          "  btl.put source_{0}{2} target_{0}{2} -> 0\n"
          "  btl.compare source_{0}{2} target_{0}{2} -> 0\n"
          "  btl.free source_{0}{2} -> 0\n  btl.free target_{0}{2} -> 0\n",
          from, to, round, dice.size_near({0, 4080, 16'384, 32'768}, 100'000));
    text +=
        fmt::format("  wait until object == {}/complete && action == left times={}\n", from, sent);
  }
  return text;
}

std::string btl_streams(Dice& dice) {
  const auto pool_size = dice.one_of<std::uint64_t>({2, 8, 32});
  const std::string_view near_order = dice.one_of({"little", "big"});
  const std::string_view far_order = dice.one_of({"little", "big"});
  std::string text = fmt::format(
      "node left_node\nnode right_node\n"
      "mca tuning free_list_num=2 free_list_inc=2 free_list_max={} recv_queue_len={}\n"
      "axon bridge on left_node to right_node near={} far={} params=tuning\n"
      "thread start on left_node\n  left = btl.init bridge near -> 0\n"
      "  right = btl.init bridge far -> 0\n",
      pool_size, 4 * pool_size, near_order, far_order);
  text += btl_direction(dice, "left", "right", pool_size);
  text += btl_direction(dice, "right", "left", pool_size);
  return text;
}

std::vector<Bytes> btl_payloads(const Trace& trace, std::string_view filter) {
  std::vector<Bytes> payloads;
  for (const std::size_t position : trace.where(fmt::format("name == fragment && {}", filter))) {
    const ByteView payload = ByteView(trace.events[position].bytes).subspan(btl_header_size);
    payloads.emplace_back(payload.begin(), payload.end());
  }
  return payloads;
}

TEST(Streams, FinishOnTheBtl) {
  for_random_streams(20, btl_streams, [](const Trace& trace) {
    for (const auto& [from, to] : {std::pair("left", "right"), {"right", "left"}}) {
      const std::vector<Bytes> sent =
          btl_payloads(trace, fmt::format("action == sent && thread == from_{}", from));
      EXPECT_TRUE(btl_payloads(trace, fmt::format("object == {}", to)) == sent) << to;
      EXPECT_EQ(
          trace.values(fmt::format("object == {}/receive && action == entered", to), "size"),
          trace.values(fmt::format("object == {} && name == btl.message && kind == call", from),
                       "bytes"));
    }
  });
}

}  // namespace
}  // namespace fabscope::test
