#include <numeric>

#include "tests/transports/streams/stream_property.h"

namespace fabscope::test {
namespace {

/// Around the ring of 4096 bytes, which holds 4095.
std::uint64_t scif_size(Dice& dice) {
  return dice.size_near({0, 16, 2048, 4079, 4095, 8190, 8192, 12'285}, 20'000);
}

/// A writer on one endpoint and a reader on the other, which cut the stream in different places.
/// What a call that does not block moves is unknown, so with `mixed` the reader asks for all that
/// may come, and is interrupted when the writer has ended.
std::string scif_direction(Dice& dice, std::string_view from, std::string_view from_node,
                           std::string_view to, std::string_view to_node, bool mixed) {
  const auto call = [&](std::string_view verb, std::string_view endpoint, std::uint64_t size) {
    const std::string pause = dice.between(0, 7) == 0 ? "  sleep 1us\n" : "";
    return fmt::format("{}  scif.{} {} {}{}\n", pause, verb, endpoint, size,
                       mixed ? "" : fmt::format(" -> {}", size));
  };
  const auto attempt = [&](std::string_view verb, std::string_view endpoint, std::uint64_t size) {
    return fmt::format("  scif.{} {} {} flags=0\n", verb, endpoint, size);
  };
  std::string text =
      fmt::format("thread write_{} on {}\n  join server\n  join client\n", from, from_node);
  std::uint64_t total = 1;
  text += call("send", from, total);
  for (std::uint64_t count = dice.between(1, 8); count > 0; --count) {
    const std::uint64_t size = scif_size(dice);
    text += mixed && dice.flip() ? attempt("send", from, size) : call("send", from, size);
    total += size;
  }
  text += fmt::format("thread read_{} on {}\n  join server\n  join client\n", to, to_node);
  while (total != 0) {
    if (mixed && dice.flip()) text += attempt("recv", to, scif_size(dice));
    const std::uint64_t size = std::min(total, scif_size(dice));
    text += call("recv", to, size);
    total -= size;
  }
  if (!mixed) return text;
  return text + fmt::format(
                    "  join stop_{0}\n  scif.recv {0} 4096 flags=0\n"
                    "thread stop_{0} on {1}\n  join write_{2}\n  wait idle\n"
                    "  signal read_{0} times=1000\n",
                    to, to_node, from);
}

std::string scif_streams(Dice& dice) {
  const std::uint64_t server = dice.between(0, 2);
  const std::array<std::string_view, 3> nodes{"host", "one", "two"};
  const std::string_view client = nodes[dice.between(0, 1)];
  const std::string_view kind = dice.one_of({"0", "kernel"});
  std::string text = fmt::format(
      "node host\nscif fabric on host\nmic one on fabric\nmic two on fabric\n"
      "thread server on {0}\n  L = scif.open fabric client={3}\n  scif.bind L port=2050\n"
      "  scif.listen L\n  B = scif.accept L -> 0\n"
      "thread client on {1}\n  A = scif.open fabric client={3}\n  wait until name == LISTENING\n"
      "  scif.connect A {2} 2050\n",
      nodes[server], client, server, kind);
  const bool mixed = dice.flip();
  text += scif_direction(dice, "A", client, "B", nodes[server], mixed);
  text += scif_direction(dice, "B", nodes[server], "A", client, mixed);
  return text;
}

/// The bytes that the thread has moved, which its calls have to own up to.
std::string scif_bytes(const Trace& trace, std::string_view thread) {
  std::string bytes;
  for (const std::size_t position :
       trace.where(fmt::format("thread == {} && kind == message && name == data", thread)))
    bytes += as_text(trace.events[position].bytes);
  const std::vector<std::uint64_t> counts =
      trace.values(fmt::format("thread == {} && kind == return && result > 0", thread), "result");
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), bytes.size()) << thread;
  return bytes;
}

TEST(Streams, FinishOnScif) {
  for_random_streams(60, scif_streams, [](const Trace& trace) {
    for (const auto& [writer, reader] : {std::pair("write_A", "read_B"), {"write_B", "read_A"}}) {
      const std::string written = scif_bytes(trace, writer);
      EXPECT_FALSE(written.empty());
      EXPECT_TRUE(scif_bytes(trace, reader) == written) << reader;
    }
  });
}

}  // namespace
}  // namespace fabscope::test
