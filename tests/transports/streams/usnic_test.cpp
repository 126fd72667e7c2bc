#include "tests/transports/streams/stream_property.h"

namespace fabscope::test {
namespace {

struct DatagramEnd {
  std::string_view name;
  std::string text;
};

std::string datagram_post(Dice& dice, std::string_view verb, std::string_view handles,
                          std::uint64_t size) {
  const std::string_view form = dice.one_of({"", "v", "msg"});
  const std::uint64_t parts = dice.between(1, 3);
  return fmt::format("  usnic.{}{} {} bytes={}{} -> 0\n", verb, form, handles, size,
                     form.empty() ? "" : fmt::format(" parts={}", parts));
}

/// A datagram needs a receive before it comes, so both ends go in rounds of a few. The sizes are
/// around the shortest frame, the longest copy and the MTU.
std::string usnic_streams(Dice& dice) {
  const auto mtu = dice.one_of<std::uint64_t>({576, 1500, 9000});
  const std::uint64_t most = mtu - 28;
  std::array<DatagramEnd, 2> ends{{{"a"}, {"b"}}};
  for (std::size_t side = 0; side < 2; ++side)
    ends[side].text = fmt::format(
        "node {0}\nvic vic_{0} on {0} to lan mtu={2}\nthread on_{0} on {0}\n"
        "  av_{0} = usnic.av_open vic_{0}\n  ep_{0} = usnic.open av_{0} port=5000 mode={3} -> 0\n"
        "  from_{0} = usnic.av_insert av_{0} vic_{1} 5000 -> 1\n",
        ends[side].name, ends[1 - side].name, mtu, dice.one_of({"plain", "prefix"}));
  for (std::uint64_t round = dice.between(1, 12); round > 0; --round) {
    const std::uint64_t count = dice.between(1, 7);
    std::array<std::string, 2> sends;
    for (std::size_t index = 0; index < 2 * count; ++index) {
      DatagramEnd& receiver = ends[1 - index % 2];
      const std::uint64_t size = dice.size_near({0, 18, 950, most}, most);
      const std::uint64_t room = size + dice.one_of<std::uint64_t>({0, 1, 2000});
      receiver.text += datagram_post(dice, "recv", fmt::format("ep_{}", receiver.name), room);
      sends[index % 2] +=
          datagram_post(dice, "send", fmt::format("ep_{0} from_{0}", ends[index % 2].name), size);
    }
    const bool polls = dice.flip();
    for (std::size_t side = 0; side < 2; ++side) {
      DatagramEnd& end = ends[side];
      end.text += "  wait idle\n" + sends[side];
      end.text += polls ? fmt::format(
                              "  wait idle\n  usnic.read ep_{0} tx count=8 -> {1}\n"
                              "  usnic.read ep_{0} rx count=8 -> {1}\n",
                              end.name, count)
                        : fmt::format(
                              "  repeat {1}\n    usnic.sread ep_{0} tx -> 1\n"
                              "    usnic.sread ep_{0} rx -> 1\n",
                              end.name, count);
    }
  }
  return "switch lan\nexpect no finding usnic.dropped\nexpect no finding usnic.receive-error\n" +
         ends[0].text + ends[1].text;
}

TEST(Streams, FinishOnUsnic) {
  for_random_streams(30, usnic_streams, [](const Trace& trace) {
    // Of the calls only sends have a checksum, and of the completions only receives.
    for (const auto& [from, to] : {std::pair("ep_a", "ep_b"), {"ep_b", "ep_a"}})
      expect_same_values(trace, fmt::format("kind == call && checksum && object == {}", from),
                         fmt::format("name == completion && checksum && object == {}", to),
                         {"checksum"});
  });
}

}  // namespace
}  // namespace fabscope::test
