// The window's model, without a display.

#include <fmt/core.h>

#include "app/gui/model/comparison.h"
#include "app/gui/model/completion.h"
#include "app/gui/model/hands.h"
#include "app/gui/model/overview.h"
#include "app/gui/model/psn_flows.h"
#include "core/trace/describe.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using gui::Document;

class Documents : public Shell {
 protected:
  /// A name with a dot is a file in the test's folder.
  [[nodiscard]] std::unique_ptr<Document> open(const std::string& name) const {
    const gui::Opening opening(registry(), name.contains('.') ? path(name).string() : name, {},
                               gui::Opening::IfEmpty::refuse);
    return std::make_unique<Document>(registry(), opening.result({}).value_or(gui::Opened()),
                                      path("state"));
  }

  static void filter(Document& document, std::string_view text) {
    document.set_filter(Filter::parse(text, registry().filter_scope()));
  }

  static void go_to_next(Document& document, std::string_view text) {
    filter(document, text);
    document.step(1);
    document.work();
  }

  /// Saves the run as a.fabcap, and expects `replay` to reproduce it.
  void save_and_replay(Document& document) const {
    document.work();
    save_as(document, path("a.fabcap"), Overwrite::allow);
    document.work();
    EXPECT_FALSE(document.has_unsaved_work);
    const Ran ran = sh("fabscope replay a.fabcap");
    EXPECT_THAT(ran, Exits(0));
    EXPECT_EQ(ran.err, "");
  }

  [[nodiscard]] std::size_t saved_count(const std::string& condition) const {
    return sh(fmt::format("fabscope events a.fabcap --json --filter '{}'", condition))
        .json()
        .size();
  }
};

TEST_F(Documents, ACaptureOpensAtTheFindingThatFailedIt) {
  static_cast<void>(sh("fabscope run mlx5-lost-packet --defect mlx5.unmap-size -o a.fabcap"));
  const auto document = open("a.fabcap");
  ASSERT_EQ(document->findings_here().size(), 1);
  EXPECT_EQ(document->findings_here()[0].rule, "mapping.unmap-mismatch");
  EXPECT_TRUE(document->is_involved(document->findings_here()[0].objects[0]));
}

// Long enough for several snapshots, batches and stretches of history.
TEST_F(Documents, SeekingFilteringAndTheTimelineAgreeWithTheCommandLine) {
  must("fabscope run mlx5-stream --set messages=2500 -o a.fabcap");
  const auto document = open("a.fabcap");
  CaptureReader reader(path("a.fabcap"));
  ASSERT_GT(reader.event_count(), 66'000);
  for (const std::uint64_t seq : {66'000U, 65'535U, 1U, 8192U, 8191U, 12'288U, 40'000U}) {
    document->move_to(Seq{seq});
    const State expected = reader.state_at(Seq{seq});
    EXPECT_EQ(raw(document->event().seq), seq);
    EXPECT_TRUE(std::ranges::equal(document->objects(), expected.objects(),
                                   [](auto one, auto other) { return *one == *other; }))
        << seq;
  }
  const Object& pair = **std::ranges::find(document->objects(), "qp-0x123", &Object::name);
  static_cast<void>(document->state_paths().of(pair));
  filter(*document, "bth.psn > 2000 && action == sent");
  document->work();
  std::vector<std::string> states;
  for (const auto& step : document->state_paths().of(pair)) states.push_back(step.state);
  EXPECT_THAT(states, ::testing::ElementsAre("RST", "INIT", "RTR", "RTS"));

  const auto expected =
      sh("fabscope events a.fabcap --json --filter 'bth.psn > 2000 && action == sent'").json();
  ASSERT_EQ(document->listing().row_count(), expected.size());
  for (std::size_t row = 0; row < expected.size(); ++row)
    ASSERT_EQ(raw(document->listing().seq_of(row)), expected[row]["seq"]);
  EXPECT_EQ(document->row(document->listing().seq_of(7))->object,
            expected[7]["object"].get<std::string>());
  const Time time(expected[7]["time_ns"].get<std::int64_t>());
  EXPECT_EQ(document->source().event_at(gui::event_at_time(document->source(), time))->time, time);
}

TEST_F(Documents, EveryFindingIsOnTheTimelineAtAnyZoom) {
  using namespace std::chrono_literals;
  write("a.pcap", Traffic()
                      .sends({1, 3})
                      .answer(2, roce::aeth::sequence_nak)
                      .sends({2, 3})
                      .pause(3h)
                      .sends({4, 6})
                      .pcap());
  const auto document = open("a.pcap");
  const auto findings = document->source().findings();
  ASSERT_GE(findings.size(), 2);
  const Time time = document->source().event_at(findings[0].seq)->time;
  gui::Overview overview;
  for (const Time reach : {Time(5), Time(1ms), Time(4h)}) {
    EXPECT_FALSE(overview.update(*document, time - reach, time + reach, 101, {}));
    std::uint64_t count = 0;
    for (const auto& column : overview.columns()) count += column.finding_count;
    EXPECT_EQ(count, findings.size());
    EXPECT_NE(overview.columns()[51].finding_count, 0);
  }
}

TEST_F(Documents, APacketCaptureShowsWhatWasLostAndSentAgain) {
  write("a.pcap", Traffic()
                      .sends({0xffffff})
                      .answer(0xffffff)
                      .sends({0, 1})
                      .answer(0, roce::aeth::sequence_nak)
                      .sends({0, 1, 2})
                      .pcap());
  const auto document = open("a.pcap");
  const auto flows = gui::psn_flows(document->history());
  ASSERT_EQ(flows.size(), 1);
  std::string story;
  for (const auto& packet : flows[0].packets)
    story += fmt::format("{}{}{}{} ", packet.psn - 0xffffff, packet.transit->is_lost() ? "x" : "",
                         packet.transit->resent ? "r" : "", packet.transit->is_nak() ? "n" : "");
  EXPECT_EQ(story, "0 0 1x 2 1n 1r 2r 3 ");
}

TEST_F(Documents, StepsGoByEventByMatchAndByChangeOfAnObject) {
  const auto trace = simulate("mlx5-echo");
  const auto document = open("mlx5-echo");
  const std::vector<std::size_t> entries = trace->where("name == cqe");
  for (const std::size_t position : entries) {
    go_to_next(*document, "name == cqe");
    ASSERT_EQ(raw(document->cursor()), position + 1);
  }
  const std::vector<std::size_t> changes = trace->where("object == cq");
  const auto here = std::ranges::find(changes, entries.back());
  for (const int step : {-1, -2, -1}) {
    document->go_to_change(raw(document->cursor()) < here[step] + 1);
    document->work();
    EXPECT_EQ(raw(document->cursor()), here[step] + 1);
  }
  document->peek_at_slot(document->selected, 0);
  ASSERT_TRUE(document->peek);
  EXPECT_EQ(document->source().event_at(document->peek.value_or(gui::Peek()).seq)->value("slot"),
            0);
}

TEST_F(Documents, PlayingStopsAtAFilterAndAtFindingsAndThenEnds) {
  const auto trace = simulate("mlx5-lost-packet");
  const auto document = open("mlx5-lost-packet");
  const auto play = [&] {
    document->play_or_pause();
    while (document->work({}, std::chrono::seconds(1))) {
    }
    return document->cursor();
  };
  document->playback.break_filter = Filter::parse("action == dropped", registry().filter_scope());
  EXPECT_EQ(raw(play()), trace->where("action == dropped").at(0) + 1);
  document->playback.break_filter = {};
  EXPECT_EQ(play(), trace->findings.at(0).seq);
  document->playback.breaks_on_finding = false;
  EXPECT_EQ(raw(play()), trace->events.size());
}

TEST_F(Documents, APacketThatIsDroppedOrCorruptedByHandReplays) {
  for (const char* scenario : {"mlx5-echo", "roce-segmentation", "usnic-source"}) {
    const auto document = open(scenario);
    for (const std::optional<std::uint64_t> bit : {std::optional<std::uint64_t>(), {400}}) {
      go_to_next(*document, "name == packet && action == sent");

      strike_packet(*document, document->cursor(), bit);
      document->work();
      EXPECT_TRUE(document->has_unsaved_work);
    }
    save_and_replay(*document);
    EXPECT_EQ(saved_count("kind == fault && name == drop"), 1) << scenario;
    EXPECT_EQ(saved_count("kind == fault && name == corrupt && amount == 400"), 1) << scenario;
  }
}

TEST_F(Documents, ARecordedRunGoesOnFromAnyEventWithWhatIsDoneThere) {
  must("fabscope run mlx5-echo --seed 5 -o old.fabcap");
  const auto document = open("old.fabcap");
  document->move_to(Seq{400});
  issue_operation(*document, "mlx5.sned conn");
  EXPECT_THROW(document->work(), InputError);
  EXPECT_EQ(document->live(), nullptr);
  issue_operation(*document, "mlx5.send conn bytes=77");
  document->work();
  issue_operation(*document, "kill card");
  document->work();
  document->set_bookmark(Seq{401}, "here");
  save_and_replay(*document);
  EXPECT_EQ(saved_count("name == mlx5.send && bytes == 77"), 1);
  EXPECT_EQ(saved_count("name == kill"), 1);
  const auto saved = open("a.fabcap");
  EXPECT_EQ(saved->bookmarks(), (Bookmarks{{Seq{401}, "here"}}));
  gui::Comparison comparison;
  const auto old = open("old.fabcap");
  comparison.search(*old, *saved);
  old->work();
  EXPECT_GT(raw(comparison.divergence), 400);
  EXPECT_THAT(sh("fabscope diff old.fabcap a.fabcap").out,
              HasSubstr(fmt::format("event {}", raw(comparison.divergence))));
  EXPECT_EQ(saved->cursor(), comparison.divergence);
}

TEST_F(Documents, ADefectAndAnotherChoiceReplay) {
  const auto document = open("mlx5-lossy");
  document->move_to(Seq{900});
  document->move_to(Seq{500});
  std::vector<gui::Crossroads> found;
  list_crossroads(*document, [&](auto all) { found = std::move(all); });
  document->work();
  const auto spared = std::ranges::find_if(
      found, [](const auto& it) { return it.options[it.taken].starts_with("no drop"); });
  ASSERT_NE(spared, found.end());
  take_turn(*document, *spared, 1);
  document->work();
  EXPECT_EQ(document->event().name, "drop");
  switch_defect(*document, "mlx5.unmap-size", true);
  save_and_replay(*document);
  EXPECT_EQ(saved_count(fmt::format("name == drop && seq == {}", raw(spared->after) + 1)), 1);
  EXPECT_THAT(sh("fabscope check a.fabcap").out, HasSubstr("mapping.unmap-mismatch"));
  EXPECT_THAT(sh("fabscope replay --verify a.fabcap"), Exits(0));
}

TEST_F(Documents, BookmarksLastAndLeaveTheEventsAlone) {
  must("cp " FABSCOPE_SOURCE_DIR "/captures/recorded/roce-rnr.fabcap a.fabcap");
  write("a.pcap", Traffic().sends({1, 3}).pcap());
  const std::string packets = read("a.pcap");
  for (const char* file : {"a.fabcap", "a.pcap"}) {
    open(file)->set_bookmark(Seq{3}, "gone");
    open(file)->set_bookmark(Seq{5}, "it's '; here");
    open(file)->set_bookmark(Seq{3}, std::nullopt);
    EXPECT_EQ(open(file)->bookmarks(), (Bookmarks{{Seq{5}, "it's '; here"}}));
  }
  EXPECT_THAT(sh("fabscope replay a.fabcap"), Exits(0));
  EXPECT_EQ(read("a.pcap"), packets);
  EXPECT_THROW(save_as(*open("a.pcap"), path("a.pcap"), Overwrite::allow), InputError);
}

TEST_F(Documents, FiltersCompleteAndEveryFieldGivesOneThatMatches) {
  const auto document = open("mlx5-echo");
  go_to_next(*document, "name == packet");
  const auto words = [&](std::string_view text) {
    return gui::complete_filter(text, registry(), document->state()).words;
  };
  EXPECT_EQ(words("kind == ring && (bth.ps").at(0), "bth.psn");
  EXPECT_THAT(words("action in {sent, dr"), ::testing::ElementsAre("dropped"));
  EXPECT_EQ(words("bth.opcode == ackn").at(0), "acknowledge");
  EXPECT_THAT(words("object != backl"), ::testing::ElementsAre("backlog"));
  for (const Event* event : document->history().events())
    for (const Field& field : fields_of(*event, document->state(), registry().layouts())) {
      const std::string text = gui::filter_for(field, registry().filter_scope());
      ASSERT_TRUE(Filter::parse(text, registry().filter_scope())
                      .matches(*event, document->state(), registry().layouts()))
          << text;
    }
}

}  // namespace
}  // namespace fabscope::test
