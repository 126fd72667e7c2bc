// mlx5, and the RoCE cable that it builds on.

#include "tests/transports/streams/stream_property.h"

namespace fabscope::test {
namespace {

constexpr std::uint64_t mlx5_receive_size = 2048;

/// Around a packet, the 64 packets between ACKs and the window of 128.
std::uint64_t connection_size(Dice& dice, std::uint64_t mtu) {
  if (dice.between(0, 7) != 0) return dice.size_near({0, 4, mtu, 2 * mtu, 4096}, 5 * mtu);
  return dice.size_near({64 * mtu, 128 * mtu, 129 * mtu}, 140 * mtu);
}

/// An echo has to fit the host's receive buffers. A sink takes any size, and sends its own.
std::string mlx5_streams(Dice& dice) {
  const bool echoes = dice.flip();
  const auto count = dice.one_of<std::uint64_t>({1, 3, 9, 20, 70});
  const auto tx_size = dice.one_of<std::uint64_t>({1, 2, 3, 8, 64});
  const auto rx_size = dice.one_of<std::uint64_t>({1, 2, 3, 8, 64});
  const auto receivable = [&] { return dice.size_near({0, 1024, 2048}, mlx5_receive_size); };
  std::string text = fmt::format(
      "node host\nfpga card on host\nthread app on host\n"
      "  conn = mlx5.create card tx_size={} rx_size={} peer={} -> 0\n",
      tx_size, rx_size, echoes ? "echo" : "sink");
  std::string from_fpga = "thread feeder on host\n  wait until name == mlx5.send\n";
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::uint64_t size = echoes ? receivable() : connection_size(dice, 1024);
    const std::uint64_t second = size > 1 && dice.flip() ? dice.between(1, size - 1) : 0;
    text += fmt::format("  mlx5.send conn bytes={} bytes2={} -> 0\n", size - second, second);
    if (dice.between(0, 7) == 0)
      text += fmt::format("  wait until name == complete && action == left times={}\n", index + 1);
    if (!echoes) from_fpga += fmt::format("  mlx5.peer_send conn bytes={} -> 0\n", receivable());
  }
  return text + fmt::format(
                    "  wait until "
                    "name == complete && action == entered && status == 0 times={0}\n"
                    "  wait until name == recv_cb && action == left times={0}\n"
                    "  wait idle\n  mlx5.destroy conn\n{1}",
                    count, from_fpga);
}

TEST(Streams, FinishOnMlx5) {
  for_random_streams(30, mlx5_streams, [](const Trace& trace) {
    const std::string sent = "name == request && action == sent && object == ";
    const std::string delivered = "name == request && action == delivered && object == ";
    expect_same_values(trace, sent + "qp-0x123", delivered + "qp-0x20", {"size", "checksum"});
    expect_same_values(trace, sent + "qp-0x20", delivered + "qp-0x123", {"size", "checksum"});
    expect_same_values(trace, sent + "qp-0x123", "name == complete && action == entered", {"size"});
    expect_same_values(trace, sent + "qp-0x20", "name == recv_cb && action == entered", {"size"});
  });
}

/// One end sends, writes and reads. The other posts its receives in a thread of their own, so they
/// may be late, and with room to spare or none.
std::string cable_direction(Dice& dice, std::uint64_t mtu, std::uint64_t count,
                            std::string_view from, std::string_view to) {
  std::string requests = fmt::format(
      "thread from_{0} on {0}_node\n  at_{1} = roce.register wire at={1} bytes=1MiB -> 0\n", from,
      to);
  std::string receives =
      fmt::format("thread to_{0} on {0}_node\n  sleep {1}us\n", to, dice.one_of({0, 0, 20}));
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::uint64_t size = connection_size(dice, mtu);
    if (index == 0 || dice.flip()) {
      requests += fmt::format("  roce.send conn from={} bytes={} -> 0\n", from, size);
      receives += fmt::format("  roce.receive conn at={} bytes={} -> 0\n", to,
                              size + dice.one_of<std::uint64_t>({0, 1, 5000}));
    } else {
      const std::string_view verb = dice.one_of({"write", "read"});
      requests += fmt::format("  roce.{} conn at_{} offset={} bytes={} -> 0\n", verb, to,
                              dice.between(0, 5000), size);
    }
  }
  return requests + receives;
}

std::string cable_streams(Dice& dice) {
  const std::uint64_t mtu = std::uint64_t{256} << dice.between(0, 4);
  const auto count = dice.one_of<std::uint64_t>({1, 4, 12, 40});
  const auto near_psn = dice.one_of<std::uint64_t>({0, 0x7f'fff0, 0xff'fff0});
  const auto far_psn = dice.one_of<std::uint64_t>({0, 0xff'ffff});
  std::string text = fmt::format(
      "node near_node\nnode far_node\ncable wire on near_node to far_node\n"
      "thread app on near_node\n  conn = roce.connect wire mtu={} near_psn={} far_psn={} -> 0\n"
      "expect reached name == completion && status == 0 times={}\n",
      mtu, near_psn, far_psn, 2 * count);
  text += cable_direction(dice, mtu, count, "near", "far");
  text += cable_direction(dice, mtu, count, "far", "near");
  return text;
}

TEST(Streams, FinishOnARoceCable) {
  for_random_streams(30, cable_streams, [](const Trace& trace) {
    for (const auto& [from, to] : {std::pair("qp-0x11", "qp-0x12"), {"qp-0x12", "qp-0x11"}})
      expect_same_values(trace,
                         fmt::format("name == request && action == sent && object == {}", from),
                         fmt::format("name == request && action == delivered && object == {}", to),
                         {"size", "checksum"});
  });
}

}  // namespace
}  // namespace fabscope::test
