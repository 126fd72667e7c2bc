// What a user does in the real window. Outcomes are checked on the screen, and against the
// command line.

#include "app/gui/model/live/live_run.h"
#include "tests/support/traffic.h"
#include "tests/window/real_window.h"

namespace fabscope::test {
namespace {

class Journeys : public RealWindow {
 protected:
  [[nodiscard]] std::vector<std::uint64_t> events_of(const std::string& file,
                                                     const std::string& filter) const {
    std::vector<std::uint64_t> found;
    for (const auto& event :
         sh(fmt::format("fabscope events {} --json --filter '{}'", file, filter)).json())
      found.push_back(event["seq"]);
    return found;
  }

  void write_lossy_pcap() const {
    write("lossy.pcap", Traffic()
                            .sends({1})
                            .answer(1)
                            .sends({2, 3})
                            .answer(2, roce::aeth::sequence_nak)
                            .sends({2, 3})
                            .answer(3)
                            .pcap());
  }
};

TEST_F(Journeys, OpenAFileAndFindItAgainAsItWasLeft) {
  write_lossy_pcap();
  write("broken.fabcap", "SQLite format 3");
  open("");
  click("Open a file");
  click("broken.fabcap");
  see("cut short");
  keys("Escape ctrl+o");
  type("lossy.pcap");
  keys("Return");
  see("A request packet was lost");
  keys("Return");
  see("never arrived");
  see("sent again");
  keys("b");
  type("the NAK");
  keys("Return ctrl+c");
  see("Copied");
  EXPECT_THAT(on_display("xclip -o -selection clipboard").out, HasSubstr("warning roce.loss"));
  const int edge = see("sidebar edge").left;
  drag("sidebar edge", 80, 0);
  wait_until("a wider sidebar", [&](const Screen& it) {
    return it.is_settled && it.find("sidebar edge")->left == edge + 80;
  });
  keys("ctrl+t F1");
  see("Next change of the object");
  keys("Escape");

  open("");
  click("lossy.pcap");
  see("Connections: 1");
  keys("Return");
  see("the NAK");
  EXPECT_EQ(see("sidebar edge").left, edge + 80);
  EXPECT_THAT(read("state/fabscope/window.conf"), HasSubstr("theme=light"));
}

TEST_F(Journeys, FilterWithCompletionMistakesAndFields) {
  must("fabscope run mlx5-echo -o a.fabcap");
  open("a.fabcap --at 1");
  keys("ctrl+f");
  type("bth.pns == 2");
  see("did you mean 'bth.psn'?");
  keys("ctrl+a");
  type("bth.ps");
  keys("Tab");
  type(" == 2");
  keys("Return");
  const auto matches = events_of("a.fabcap", "bth.psn == 2");
  see(fmt::format("{} listed", matches.size()));
  keys("Right Right");
  see_event(matches.at(1));
  keys("End");
  see_event(matches.back());
  const std::string source =
      sh(fmt::format("fabscope events a.fabcap --json --filter 'seq == {}'", matches.back()))
          .json()
          .at(0)["fields"]["eth.src"];
  click("eth");
  click("eth.src", 3);
  click("Filter by this");
  see(fmt::format("{} listed", events_of("a.fabcap", "eth.src == " + source).size()));
  click("Clear the filter");
  see_no("Clear the filter");
  keys("Home");
  drag("event list", 0, 300);
  click(std::to_string(events_of("a.fabcap", "seq > 0").back()));
  see_event(events_of("a.fabcap", "seq > 0").back());
}

TEST_F(Journeys, FromAFindingToItsCause) {
  open("");
  click("A GPUDirect race");
  see("A device reaches an address that is not mapped");
  keys("ctrl+s ctrl+a");
  type("a.fabcap");
  keys("Return");
  see("Saved as");
  const std::uint64_t finding = sh("fabscope check a.fabcap --json").json().at(0)["seq"];
  keys("Home w w w");
  see_event(1);
  click("mapping.stale-dma");
  see_event(finding);
  see(fmt::format("finding at {}", finding));
  see(fmt::format("revoked at {}",
                  events_of("a.fabcap", "object == pin && action == destroyed").at(0)));
  see("To blame: peer.driver");
  click("nvp2p.free memory=frame");
  const auto changes = events_of("a.fabcap", "object == frame");
  const auto freeing =
      std::ranges::find(changes, events_of("a.fabcap", "name == nvp2p.free").at(0));
  see_event(*freeing);
  keys("shift+Right");
  see_event(freeing[1]);
  keys("Escape BackSpace BackSpace 1");
  see_event(finding);
  click("rq");
  click("1");
  see("Slot 1 of conn/rq");
  see("data.lkey");
}

TEST_F(Journeys, ACleanScenarioOffersTheSettingThatBreaksIt) {
  for (const char* file :
       {"gpudirect-revoke", FABSCOPE_SOURCE_DIR "/captures/recorded/gpudirect-revoke.fabcap"}) {
    open(file);
    expect_tidy(file);
    click("Try waits=no");
    see("A device reaches an address that is not mapped");
    see_no("Try waits=no");
  }
}

TEST_F(Journeys, ALiveFaultIsSavedAndReplays) {
  open("mlx5-echo");
  keys("ctrl+b");
  type("bth.psn == 1 && action == sent");
  keys("Return plus plus space");
  see("Stopped where bth.psn == 1");
  keys("2");
  click("PSN 1", 3);
  click("Drop it");
  see("Done by hand: drop packet 1");
  keys("ctrl+p");
  type("mlx5.send conn bytes=77");
  keys("Return");
  see("Done by hand: mlx5.send");
  keys("ctrl+q");
  see("This run is not saved");
  keys("Escape ctrl+s Return");
  see("Saved as");
  EXPECT_THAT(sh("fabscope replay mlx5-echo.fabcap"), Exits(0));
  EXPECT_EQ(
      events_of("mlx5-echo.fabcap", "action == dropped && bth.psn == 1 && actor == network").size(),
      1);
  EXPECT_EQ(events_of("mlx5-echo.fabcap", "bytes == 77").size(), 1);
  see("roce.go-back-n");

  must("fabscope run mlx5-echo -o plain.fabcap");
  keys("ctrl+d");
  click("plain.fabcap");
  const std::uint64_t fault = events_of("mlx5-echo.fabcap", "kind == fault").at(0);
  see(fmt::format("They diverge at event {}", fault));
  see_event(fault);
  expect_tidy("two captures");
}

TEST_F(Journeys, FromACampaignToItsFinding) {
  if (sh("command -v fabscope-worker").status != 0) GTEST_SKIP() << "the worker is not built";
  open("");
  click("Fuzzing campaign");
  click("mlx5");
  click("Defects");
  click("mlx5.unmap-size");
  start_campaign();
  see("Edges covered");
  see("Open the capture");
  click("Stop");
  see("stopped");
  expect_tidy("a campaign");
  const std::string rule = see("mapping.").text;
  click("Open the capture");
  see("To blame: ");
  EXPECT_THAT(sh("fabscope check campaign/findings/*.fabcap").out,
              HasSubstr(rule.substr(0, rule.find_first_of(" :"))));
}

TEST_F(Journeys, FollowACaptureThatIsBeingWritten) {
  gui::LiveRun writer(registry(), find_scenario("mlx5-echo"));
  open(writer.capture());
  see_event(raw(writer.head()));
  for (const Seq seq : {Seq{100}, Seq{300}}) {
    writer.advance_towards(seq);
    writer.commit();
    see_event(raw(writer.head()));
  }
  keys("Home");
  see_event(1);
  see("incomplete");
  while (writer.advance_towards(Seq{UINT64_MAX})) {
  }
  writer.commit();
  see_no("incomplete");
  keys("End");
  see_event(raw(writer.head()));
}

TEST_F(Journeys, WaitAtRestForAWritersFirstEvent) {
  CaptureWriter writer(path("a.fabcap"), Overwrite::refuse, {});
  writer.flush();
  open("a.fabcap");
  see("Waiting for the first event of a.fabcap");
  CaptureReader recorded(FABSCOPE_SOURCE_DIR "/captures/recorded/roce-rnr.fabcap");
  State state;
  const auto batch = recorded.batch_at(Seq{1});
  for (const Event& event : batch->events()) {
    state.apply(event);
    writer.on_event(event, state);
  }
  writer.flush();
  see_event(raw(state.seq()));
}

TEST_F(Journeys, NothingOverlapsInAnyViewOfAnyTransport) {
  write_lossy_pcap();
  const std::string recorded = FABSCOPE_SOURCE_DIR "/captures/recorded/";
  for (const std::string& words :
       {recorded + "gpudirect-revoke.fabcap", recorded + "mlx5-lossy.fabcap --at 620",
        recorded + "scif-rma.fabcap --at 400", recorded + "btl-exchange.fabcap --at 300",
        recorded + "usnic-errors.fabcap", recorded + "mlx5-callback-deadlock.fabcap",
        std::string("lossy.pcap")}) {
    open(words);
    for (int key = 1; const std::string view :
                      {"rings", "queues", "mappings", "callbacks", "sequence", "psn", "all"}) {
      keys(std::to_string(key++));
      wait_until(view, [&](const Screen& it) {
        return it.is_settled && it.title.contains(fmt::format("- {} -", view));
      });
      expect_tidy(fmt::format("{} {}", words, view));
    }
  }
}

TEST_F(Journeys, AScreenshotHasTheSizeAskedFor) {
  ASSERT_THAT(on_display("fabscope open nvp2p-deadlock --screenshot a.png --transcript screen "
                         "--width 1000 --height 700 --theme light"),
              Exits(0));
  EXPECT_EQ(to_hex(as_bytes(read("a.png").substr(12, 12))), "49484452000003e8000002bc");
  EXPECT_THAT(read("screen"), HasSubstr("is held by"));
  expect_tidy("a deadlock");
}

using NoDisplay = Shell;

TEST_F(NoDisplay, PointsToTheCommands) {
  const Ran ran = sh("env -u DISPLAY -u WAYLAND_DISPLAY fabscope open roce-rnr --screenshot a.png");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.err, HasSubstr("'events'"));
  EXPECT_FALSE(exists(path("a.png")));
  EXPECT_THAT(sh("fabscope open ./missing.fabcap").err, HasSubstr("missing.fabcap: No such file"));
}

}  // namespace
}  // namespace fabscope::test
