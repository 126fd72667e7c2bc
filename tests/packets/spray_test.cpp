// Packets that are spread over paths of different lengths, to a responder that takes any order.

#include <random>

#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

/// Sends the PSNs from `first` up to `end`, and lets each fall behind up to seven others.
void spray(Traffic& traffic, std::uint32_t first, std::uint32_t end, std::mt19937_64& random) {
  const std::size_t start = traffic.frames.size();
  std::vector<std::pair<std::uint64_t, Bytes>> arrivals;
  for (std::uint32_t psn = first; psn < end; ++psn)
    arrivals.emplace_back(psn + random() % 8, traffic.sends({psn}).frames.back().second);
  std::ranges::sort(arrivals);
  for (std::size_t at = 0; at < arrivals.size(); ++at)
    traffic.frames[start + at].second = arrivals[at].second;
}

void lose(Traffic& traffic, std::uint32_t psn) {
  std::erase_if(traffic.frames, [&](const Traffic::Frame& it) {
    return roce::outline(roce::Framing::ethernet, it.second).psn.value() == psn;
  });
}

std::vector<std::string> messages_of(Traffic traffic, bool has_ids) {
  for (Traffic::Frame& frame : traffic.frames) {
    // Other traffic has no packet to edit.
    if (roce::dissect(roce::Framing::ethernet, frame.second).bth.empty()) continue;
    if (!has_ids) ipv4::id.set(MutableBytes(frame.second).subspan(eth::size), 0);
    edit_packet(frame.second, [](MutableBytes) {});
  }
  std::vector<std::string> messages;
  for (const TracePtr trace = traffic.trace(); const Finding& finding : trace->findings)
    messages.push_back(finding.message);
  return messages;
}

TEST(Spray, IsOneFindingAndHidesNoLoss) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    std::mt19937_64 random(seed);
    const bool has_ids = seed % 2 == 0;
    Traffic traffic = Traffic().sends({0}).answer(0);
    spray(traffic, 1, 64, random);
    EXPECT_THAT(messages_of(Traffic(traffic).answer(63), has_ids),
                ElementsAre(HasSubstr("packets in all come late")))
        << seed;

    lose(traffic, 30);
    traffic.answer(30, roce::aeth::sequence_nak).pause(std::chrono::microseconds(5));
    spray(traffic, 30, 64, random);
    EXPECT_THAT(messages_of(traffic.answer(63), has_ids),
                ElementsAre(HasSubstr("overtaken"), HasSubstr("PSN 30 lost before the capture"),
                            HasSubstr("34 packets (272 bytes) sent again from PSN 30 after a seq")))
        << seed;
  }
}

TEST(Spray, HidesNoDeadConnection) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    std::mt19937_64 random(seed);
    Traffic traffic = Traffic().sends({0}).answer(0);
    for (int tries = 0; tries < 8; ++tries) {
      spray(traffic, 1, 33, random);
      traffic.pause(std::chrono::milliseconds(67));
    }
    traffic.pause(std::chrono::seconds(1)).other_traffic();
    EXPECT_THAT(messages_of(traffic, seed % 2 == 0), Contains(HasSubstr("PSN 1 was sent 8 times")))
        << seed;
  }
}

}  // namespace
}  // namespace fabscope::test
