// How a user arranges the real window: views side by side, their rows, the columns of the list, and
// the ways from a finding to its causes and from one difference to the next.

#include "app/gui/model/comparison.h"
#include "app/gui/model/preferences.h"
#include "replay/survey/units.h"
#include "tests/support/traffic.h"
#include "tests/window/documents.h"
#include "tests/window/real_window.h"

namespace fabscope::test {
namespace {

using namespace std::chrono_literals;

class LayoutJourneys : public RealWindow {
 protected:
  static std::string recorded(std::string_view name) {
    return fmt::format("{}/captures/recorded/{}.fabcap", FABSCOPE_SOURCE_DIR, name);
  }

  /// 300 connections, of which the one to QP 0x10b1 loses a packet.
  void write_many_connections() const {
    constexpr std::uint32_t sick = 177;
    Traffic traffic;
    for (std::uint32_t round = 0; round < 2; ++round)
      for (std::uint32_t index = 0; index < 300; ++index) {
        const std::uint32_t psn = index * 1000 + round;
        traffic.request(psn).to_queue_pair(0x1000 + index);
        if (index == sick && round == 1) {
          traffic.answer(psn, roce::aeth::sequence_nak).to_queue_pair(0x8000 + index);
          traffic.request(psn).to_queue_pair(0x1000 + index);
        }
        traffic.answer(psn).to_queue_pair(0x8000 + index);
      }
    write("many.pcap", traffic.pcap());
  }

  void see_view(const std::string& name) {
    wait_until(name, [&](const Screen& it) {
      return it.is_settled && it.title.contains(fmt::format("- {} -", name));
    });
  }
};

TEST_F(LayoutJourneys, AllShowsTheFourViewsOfALiveRun) {
  open("mlx5-echo --view all");
  keys("End");
  keys("g");
  type("250");
  keys("Return");
  see_event(250);
  const Label queues = see("Show Queue pairs alone");
  const Label rings = see("Show Rings alone");
  EXPECT_EQ(queues.top, rings.top);
  EXPECT_GT(see("Show Mappings alone").top, queues.bottom);
  EXPECT_EQ(see("Show Callbacks alone").left, rings.left);
  for (const char* content : {"in flight, ", "Bus addresses", " of 4", "event 2"}) see(content);
  expect_tidy("all");
  keys("i l");
  see("Caused by");
  see("Action");
  click("Show Rings alone");
  see_view("rings");
}

TEST_F(LayoutJourneys, ASplitOfAnyViewsIsThereAgainAtTheNextStart) {
  open(recorded("roce-go-back-n"));
  click("Split");
  click("Add a view below Rings");
  click("PSN");
  click("Close Sequence");
  click("Add a view beside PSN");
  click("Queue pairs");
  const int edge = see("edge before psn").top;
  drag("edge before psn", 0, -60);
  wait_until("a higher edge", [&](const Screen& it) {
    return it.is_settled && std::abs(it.find("edge before psn")->top - (edge - 60)) <= 1;
  });
  keys("o");
  see_no("Search objects");

  open(recorded("mlx5-lossy"));
  EXPECT_NEAR(see("edge before psn").top, edge - 60, 30);  // Its banner may have another height.
  EXPECT_EQ(see("Close PSN").top, see("Close Queue pairs").top);
  EXPECT_LT(see("Close Rings").top, see("Close PSN").top);
  see_no("Close Sequence");
  see_no("Search objects");
  expect_tidy("a split");
}

TEST_F(LayoutJourneys, OfManyConnectionsTheSickOneComesFirstAndOthersCanBePinnedOrHidden) {
  write_many_connections();
  open("many.pcap --view queues");
  keys("o i End");
  const int sick = see("qp-0x10b1 on ").top;
  EXPECT_LT(sick, see("qp-0x1000 on ").top);
  expect_tidy("300 connections");
  click("qp-0x1000 on ", 3);
  click("Pin to the top");
  wait_until("the pinned one first", [](const Screen& it) {
    const Label* pinned = it.find("qp-0x1000 on ");
    const Label* other = it.find("qp-0x10b1 on ");
    return it.is_settled && pinned != nullptr && other != nullptr &&
           std::pair(pinned->top, pinned->left) < std::pair(other->top, other->left);
  });
  see("psn: next 2 unacked 2");
  click("10.0.0.2  ↔  10.0.0.1", 3);
  click("Fold");
  see_no("psn: next 2 unacked 2");
  click("qp-0x1000 on ", 3);
  click("Hide");
  see_no("qp-0x1000 on ");
  click("Show 1 hidden");
  see("qp-0x1000 on ");

  keys("5");
  see("PSN 299000");
  click("Nodes");
  see("PSN 298001");
  keys("2 ctrl+f");
  type("bth.destqp == 0x1077");
  keys("Return");
  see("The filter leaves out 299 of 300");
  see("qp-0x8077 on ");
  keys("1");
  see("The filter leaves out 299 of 300");
  see("qp-0x8077");
  keys("5");
  see("PSN 119001");
  see_no("PSN 299001");

  keys("slash");
  type("0X8042");
  keys("Return i");
  see("10.0.0.1/qp-0x8042");
  see_no("qp-0x8043");
}

TEST_F(LayoutJourneys, TheFilterNarrowsTheViewsOfASimulation) {
  open(recorded("gpudirect-revoke") + " --view mappings");
  keys("o i l");
  see("cq.record");
  keys("ctrl+f");
  type("object == pin");
  keys("Return");
  see("The filter leaves out");
  see("gpu0.driver/frame");
  see_no("cq.record");
  keys("4");
  see("nvp2p.free");
  see("The filter leaves out");
  see_no("sender");
  click("Clear the filter");
  see("sender");
  keys("ctrl+f");
  type("bth.psn");
  keys("Return 1");
  see("The filter leaves out");
  see("conn/qp-0x123");
}

// The events are those of a driver that maps a page which it has pinned.
TEST_F(LayoutJourneys, AUsersPageDoesNotHaveTheSizeOfItsRecord) {
  write("a.json",
        R"({"action":"allocated","object":"pinned page of a user","address":4096,"size":40}
{"action":"mapped","object":"dma","address":65536,"size":512,"block":"pinned page of a user"}
)");
  open("a.json --view mappings");
  see("in a user's process");
  see("512 B");
  see_no("40 B");
}

TEST_F(LayoutJourneys, FieldsAreATreeAndBecomeColumnsThatAreRemembered) {
  write("a.pcap", Traffic()
                      .request(7001, roce::opcode::send_only, 8)
                      .change([](Bytes& frame) {
                        edit_packet(frame, [](MutableBytes packet) {
                          copy_bytes(as_bytes("greeting"), packet.subspan(12));
                        });
                      })
                      .answer(7001)
                      .pcap());
  const int seq = sh("fabscope events a.pcap --json --filter 'frame == 1'").json().at(0)["seq"];
  open(fmt::format("a.pcap --view sequence --at {}", seq));
  see("10.0.0.1 → 10.0.0.2");
  click("payload.len");
  see("eeting");
  see_no("ip.ttl");
  click("bth.psn", 3);
  click("Add as a column");
  click("ip");
  see("ip.ttl");
  keys("i");
  EXPECT_NEAR(see("7001").left, see("bth.psn").left, 2);
  click("Action", 3);
  click("Remove this column");
  click("Object", 3);
  click("Add a column…");
  type("bth.opcod");
  keys("Tab Return");
  see("acknowledge");
  drag("bth.opcode", see("bth.psn").left - see("bth.opcode").left - 20, 0);
  const Label object = see("Object");

  open("a.pcap --view sequence");
  EXPECT_LT(see("bth.opcode").left, see("bth.psn").left);
  EXPECT_EQ(see("Object").left, object.left);
  see_no("Action");
  click("Object", 3);
  click("Reset the columns");
  see("Action");
  see_no("bth.opcode");
}

TEST_F(LayoutJourneys, TheBannerStaysAlongTheCauses) {
  const std::string capture = "a.fabcap";
  ASSERT_THAT(sh("fabscope run gpudirect-revoke --set waits=no --explore 1000 -o a.fabcap"),
              Exits(1));
  const int finding = sh("fabscope check --json " + capture).json().at(0)["seq"];
  const std::string back = fmt::format("Back to {}", finding);
  open(capture);
  click("pin to revoking");
  see(back);
  // The causes that came after this one are still listed.
  click("pin to revoked");
  keys("Left");
  see(fmt::format("mapping.stale-dma at event {}", finding));
  expect_tidy("a cause");
  click(back);
  see_event(static_cast<std::uint64_t>(finding));
  click("pin to revoking");
  keys("End");
  see_no(back);
}

TEST_F(LayoutJourneys, AComparisonStepsThroughTheDifferencesThatDiffPrints) {
  must(
      "fabscope run mlx5-echo -o a.fabcap; fabscope run mlx5-echo --defect mlx5.unmap-size -o "
      "b.fabcap; true");
  const nlohmann::json told = sh("fabscope diff a.fabcap b.fabcap --json").json().at(0);
  const nlohmann::json& differences = told["differences"];
  ASSERT_GE(differences.size(), 3);
  open("a.fabcap b.fabcap");
  see("They diverge");
  keys("x x");
  see("Difference 3");
  see_event(differences[2]["seq_a"]);
  see("size: 2048 ↔ ");
  click("Previous difference");
  see_event(differences[1]["seq_a"]);
  expect_tidy("a later difference");
  keys("End x");
  see("There is no later difference");
  keys("shift+x");
  see(fmt::format("Difference {}", told["differing"].get<int>()));
}

using Comparisons = Documents;

TEST_F(Comparisons, TheSidesStayInStepAfterAPacketThatOnlyOneHas) {
  Traffic traffic;
  for (std::uint32_t psn = 1; psn < 10; ++psn) traffic.sends({psn}).answer(psn);
  write("a.pcap", traffic.pcap());
  traffic.frames.insert(traffic.frames.begin() + 5, traffic.frames[4]);
  write("b.pcap", traffic.pcap());
  const auto first = open("a.pcap");
  const auto second = open("b.pcap");
  gui::Comparison comparison;
  comparison.search(*first, *second);
  first->work();
  comparison.step(*first, *second, 0, true);
  first->work();
  EXPECT_EQ(first->remark, "There is no later difference");
  ASSERT_EQ(comparison.differences().size(), 1);
  EXPECT_LT(first->source().last(), second->source().last());
  EXPECT_EQ(comparison.counterpart(0, first->source().last()), second->source().last());
  EXPECT_EQ(comparison.counterpart(1, second->source().last()), first->source().last());
  EXPECT_EQ(comparison.counterpart(1, Seq{5}), Seq{5});
}

using Remembered = Shell;

TEST_F(Remembered, WhatMakesNoSenseLeavesTheDefaults) {
  for (const char* line :
       {"split=beside 0.5 rings", "split=beside 0.5 rings rings", "split=above nan rings psn",
        "split=beside 0.5 rings all", "split=rings psn", "all=beside 0.5 rings psn",
        "column=0 bth.psn", "column="}) {
    write("window.conf", line);
    EXPECT_EQ(gui::Preferences::load(path("")), gui::Preferences()) << line;
  }
  gui::Preferences changed;
  changed.split_layout.divide(gui::Command::rings, gui::ViewLayout::Axis::above, gui::Command::psn);
  changed.all_layout.share = 0.25F;
  changed.columns.add("a field");
  changed.columns.all[0].width = 7;
  changed.save(path(""));
  EXPECT_EQ(gui::Preferences::load(path("")), changed);
}

TEST(TimeFormat, HasTheDigitsThatTellTheRowsApart) {
  const auto last_of = [](std::initializer_list<Time> times) {
    const TimeFormat format(times);
    return fmt::format("{} {}", format.number_of(*std::rbegin(times)), format.unit_name());
  };
  EXPECT_EQ(last_of({14500ns, 14500ns}), "14.5 µs");
  EXPECT_EQ(last_of({10s, 10s + 3ns}), "10.000000003 s");
  EXPECT_EQ(last_of({44'471us, 44'478us}), "44.478 ms");
  EXPECT_EQ(last_of({1s + 7ns, 3456ms + 9ns}), "3.45 s");
  EXPECT_EQ(last_of({0ns, -1500ns}), "-1.5 µs");
}

}  // namespace
}  // namespace fabscope::test
