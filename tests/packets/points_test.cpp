// Captures of one path at several points, each with a clock of its own.

#include <fmt/format.h>

#include "core/transports/usnic/wire/packet.h"
#include "tests/packets/packet_files.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using std::chrono::hours;
using std::chrono::microseconds;
using std::chrono::milliseconds;
using ::testing::AllOf;

/// Three points, a to c, from 10.0.0.1 to 10.0.0.2.
class CapturePoints : public Shell {
 protected:
  static constexpr std::size_t point_count = 3;
  static constexpr std::array<Time, point_count> clocks{hours(9), hours(2),
                                                        hours(9) + milliseconds(7)};

  /// The latest frame gets only to that many points.
  void reaches(std::size_t count) { reach[traffic.frames.size() - 1] = count; }

  /// Requests and their ACKs, with time for each to pass all points.
  void exchange(std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t psn = first; psn < end; ++psn) step().sends({psn}), step().answer(psn);
  }
  void go_on_for(Time time) {
    traffic.pause(time).other_traffic().change([](Bytes& frame) { frame.assign(60, 0); });
  }
  Traffic& step() { return traffic.pause(microseconds(20)); }

  [[nodiscard]] Traffic seen_at(std::size_t point) const {
    Traffic seen;
    for (std::size_t index = 0; const auto& [time, frame] : traffic.frames) {
      const bool is_back =
          roce::outline(roce::Framing::ethernet, frame).source.text() == "10.0.0.2";
      const std::size_t hops = is_back ? point_count - 1 - point : point;
      const auto limit = reach.find(index++);
      if (limit == reach.end() || hops < limit->second)
        seen.frames.emplace_back(clocks.at(point) + time + hops * microseconds(3), frame);
    }
    return seen;
  }

  void write_points() {
    for (std::size_t point = 0; point < point_count; ++point)
      write(std::string(1, static_cast<char>('a' + point)), seen_at(point).pcap());
  }

  [[nodiscard]] std::vector<std::string> told(const std::string& arguments) const {
    std::vector<std::string> lines;
    for (const nlohmann::json& it : sh("fabscope check --json " + arguments).json())
      lines.push_back(
          fmt::format("{}: {}", it["rule"].get<std::string>(), it["message"].get<std::string>()));
    return lines;
  }

  /// PSN 11 is lost between a and b, and PSN 13 between b and c.
  void lose_two() {
    exchange(1, 11);
    step().sends({11}), reaches(1);
    step().sends({12, 13}), reaches(2);
    step().sends({14}), step().answer(11, roce::aeth::sequence_nak);
    exchange(11, 20);
  }
  static auto are_two_losses(std::string_view first, std::string_view second) {
    return ElementsAre(HasSubstr(fmt::format("roce.loss: PSN 11 lost between {}", first)),
                       HasSubstr(fmt::format("roce.loss: PSN 13 lost between {}", second)),
                       HasSubstr("roce.go-back-n: 4 packets"));
  }

  /// A usNIC datagram between ports 5000 and 5001.
  void datagram(bool forwards, std::size_t size) {
    const usnic::Station near{.address = {0x0a000001, 5000}};
    const usnic::Station far{.address = {0x0a000002, 5001}};
    step().other_traffic().change([&](Bytes& frame) {
      frame.assign(usnic::header_size + size, 7);
      copy_bytes(forwards ? usnic::make_header(near, far) : usnic::make_header(far, near), frame);
      usnic::set_payload_size(frame, size);
      usnic::finish_frame(frame);
    });
  }
  void ping_pong(std::size_t count) {
    for (; count > 0; --count) datagram(true, 100), datagram(false, 100);
  }

  Traffic traffic;
  std::map<std::size_t, std::size_t> reach;
};

TEST_F(CapturePoints, EachLossIsPlacedInAnyOrderOfTheFiles) {
  lose_two();
  write_points();
  for (const char* files : {"a b c", "c a b", "b c a"})
    EXPECT_THAT(told(files), are_two_losses("a and b", "b and c")) << files;
  EXPECT_THAT(told("c a"), are_two_losses("a and c", "a and c"));
  EXPECT_THAT(told("a b"), Contains(HasSubstr("PSN 11 lost between a and b")));
  EXPECT_THAT(told("b c"), Contains(HasSubstr("PSN 11 lost before the capture point of b")));
  EXPECT_THAT(sh("fabscope check c b a").out,
              AllOf(HasSubstr("packets from 10.0.0.1 to 10.0.0.2 pass a, then b, then c"),
                    HasSubstr("the clock of b is 25200s behind that of a"),
                    HasSubstr("the clock of c is 7ms ahead of that of a")));
  must("cp a node1.pcap && cp c node2.pcap");
  EXPECT_THAT(told("node*"), Contains(HasSubstr("between node1.pcap and node2.pcap")));
  must("fabscope import b a c -o all.fabcap");
  EXPECT_THAT(told("all.fabcap"), are_two_losses("a and b", "b and c"));
  EXPECT_THAT(told("a - c --filter 'bth.psn == 3' < b"), Contains(HasSubstr("between a and -")));
}

TEST_F(CapturePoints, RotatedFilesAndInterfacesArePointsToo) {
  lose_two();
  write_points();
  for (const std::size_t point : {0U, 1U}) {
    const Traffic whole = seen_at(point);
    const auto middle = whole.frames.begin() + static_cast<std::ptrdiff_t>(22 - 9 * point);
    Traffic part;
    part.frames = {whole.frames.begin(), middle};
    write(point == 0 ? "a1" : "b1", part.pcap());
    part.frames = {middle, whole.frames.end()};
    write(point == 0 ? "a2" : "b2", part.pcap());
  }
  EXPECT_THAT(told("b2 a2 c a1 b1"), are_two_losses("a1..a2 and b1..b2", "b1..b2 and c"));
  write("both",
        Pcapng().interface().interface().packets(seen_at(2), 0).packets(seen_at(0), 1).bytes);
  // A tap has an interface for each direction.
  Pcapng tap = Pcapng().interface().interface();
  for (const auto& [time, frame] : seen_at(1).frames)
    tap.packet(roce::outline(roce::Framing::ethernet, frame).info.is_response() ? 1 : 0, time,
               frame);
  write("tap", tap.bytes);
  EXPECT_THAT(told("tap a c"), are_two_losses("a and tap", "tap and c"));
  const char* stretch = "interface 1 of both and interface 0 of both";
  EXPECT_THAT(told("both"), are_two_losses(stretch, stretch));
}

TEST_F(CapturePoints, AResendInTheNextFileIsNoSecondPoint) {
  exchange(1, 5);
  const Traffic::Frame request = traffic.frames[6];
  const Traffic::Frame ack = traffic.frames[7];
  for (Traffic::Frame& frame : traffic.frames) {
    ipv4::id.set(MutableBytes(frame.second).subspan(eth::size), 0);
    edit_packet(frame.second, [](MutableBytes) {});
  }
  Traffic again;
  again.frames = {{request.first + milliseconds(67), traffic.frames[6].second},
                  {ack.first + milliseconds(67), traffic.frames[7].second}};
  write("one", traffic.pcap());
  write("two", again.pcap());
  EXPECT_THAT(told("one two"), ElementsAre(HasSubstr("roce.timeout")));
}

TEST_F(CapturePoints, WhatOnlyACaptureMissesIsNoLoss) {
  exchange(1, 20);
  for (std::size_t point = 0; point < point_count; ++point) {
    // Each misses a request and an ACK, and begins and ends at another time.
    Traffic seen = seen_at(point);
    const auto skip = static_cast<std::ptrdiff_t>(point);
    seen.frames.erase(seen.frames.begin() + 10 + 4 * skip, seen.frames.begin() + 12 + 4 * skip);
    seen.frames = {seen.frames.begin() + 5 - 2 * skip, seen.frames.end() - 6 + 3 * skip};
    write(std::to_string(point), seen.pcap());
  }
  EXPECT_THAT(told("0 1 2"), IsEmpty());
}

TEST_F(CapturePoints, ALostAnswerIsPlacedAndAFatalOneStillCounts) {
  exchange(1, 5);
  step().sends({5}), step().answer(5), reaches(2);
  traffic.pause(milliseconds(67));
  exchange(5, 8);
  step().sends({8}), step().answer(8, roce::aeth::access_nak), reaches(1);
  go_on_for(milliseconds(5));
  write_points();
  EXPECT_THAT(told("a b c"), ElementsAre(HasSubstr("the answer for PSN 5 was lost between b and a"),
                                         HasSubstr("roce.access-error")));
}

// Captured with a filter, a file ends at the last packet that gets to its point.
TEST_F(CapturePoints, ADeadDirectionIsNotCleanWhereTheFilesJustEnd) {
  for (const bool is_back : {false, true}) {
    traffic = {};
    reach.clear();
    exchange(1, 6);
    for (int tries = 0; tries < 8; ++tries) {
      traffic.pause(milliseconds(67)).sends({6});
      if (is_back) step().answer(6);
      reaches(1);
    }
    write_points();
    EXPECT_THAT(sh("fabscope check a b c"), Exits(2));
    EXPECT_THAT(told("a b c"),
                Contains(HasSubstr(is_back ? "from 10.0.0.2 to 10.0.0.1 is dead between c and b"
                                           : "from 10.0.0.1 to 10.0.0.2 is dead between a and b")));
  }
}

TEST_F(CapturePoints, RequestsThatArriveUnansweredPointToThePeer) {
  exchange(1, 6);
  for (int tries = 0; tries < 8; ++tries) traffic.pause(milliseconds(67)).sends({6});
  go_on_for(milliseconds(500));
  write_points();
  EXPECT_THAT(told("a b c"),
              Contains(AllOf(HasSubstr("roce.retry-exhausted"),
                             HasSubstr("The requests reach c, which has no answer"))));
}

TEST_F(CapturePoints, AMarkCountsOnceWhereverItIsMade) {
  exchange(1, 6);
  for (std::size_t point = 0; point < point_count; ++point) {
    Traffic seen = seen_at(point);
    if (point != 0) ipv4::ecn.set(MutableBytes(seen.frames[4].second).subspan(eth::size), 3);
    write(std::to_string(point), seen.pcap());
  }
  EXPECT_THAT(told("0 1 2"), ElementsAre(HasSubstr("1 packet marked CE")));
}

TEST_F(CapturePoints, UsnicIsCleanOnlyBetweenTwoOfThem) {
  ping_pong(10);
  write_points();
  EXPECT_THAT(sh("fabscope check a c --usnic-port 5000"), Exits(0));
  EXPECT_THAT(sh("fabscope check a --usnic-port 5000"), Exits(2));

  datagram(true, 100), reaches(2);
  ping_pong(10);
  write_points();
  EXPECT_THAT(told("a b c --usnic-port 5000"),
              ElementsAre(HasSubstr("usnic.dropped: 1 of 21 datagrams from 10.0.0.1:5000 to "
                                    "10.0.0.2:5001 is in b but not in c")));
}

TEST_F(CapturePoints, UsnicDatagramsThatNeverArriveAreAnError) {
  for (int count = 0; count < 3; ++count) ping_pong(3), datagram(true, 4000), reaches(1);
  ping_pong(3);
  for (int count = 0; count < 3; ++count) datagram(false, 100), reaches(1);
  go_on_for(milliseconds(5));
  write_points();
  EXPECT_THAT(sh("fabscope check a b c --usnic-port 5000"), Exits(1));
  EXPECT_THAT(told("a b c --usnic-port 5000"),
              ElementsAre(AllOf(HasSubstr("usnic.unreachable"), HasSubstr("lost between a and b"),
                                HasSubstr("ping -M do -s 4000 10.0.0.2")),
                          HasSubstr("from 10.0.0.2 to 10.0.0.1 is dead between c and b")));
}

}  // namespace
}  // namespace fabscope::test
