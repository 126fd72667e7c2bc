// The window's model, without a display.

#include "app/gui/model/capture/psn_flows.h"
#include "app/gui/model/comparison.h"
#include "app/gui/model/completion.h"
#include "app/gui/model/shown/timeline_columns.h"
#include "app/gui/pane_context.h"
#include "core/trace/describe.h"
#include "replay/survey/ladder/places.h"
#include "tests/support/traffic.h"
#include "tests/window/documents.h"

namespace fabscope::test {
namespace {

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

TEST_F(Documents, TheIndexSavesWorkAndLeavesTheRowsAlone) {
  // An index holds only under the layouts of its writer, and the program has more than the tests.
  RunConfig config = find_scenario("mlx5-stream");
  config.settings["messages"] = "2500";
  gui::LiveRun run(registry(), config);
  while (run.advance_towards(never)) {
  }
  run.commit();
  for (const char* name : {"a.fabcap", "bare.fabcap"}) copy_file(run.capture(), path(name));
  Database(path("bare.fabcap"), Database::Access::write).execute("DELETE FROM field_index");
  const auto search = [&](const std::string& file, std::string_view text) {
    gui::Source source(path(file));
    gui::Listing listing(source, registry().layouts(),
                         Filter::parse(text, registry().filter_scope()));
    std::size_t piece_count = 0;
    for (; listing.is_searching(); ++piece_count) listing.search();
    std::vector<Seq> rows;
    for (std::uint64_t row = 0; row < listing.row_count(); ++row) {
      rows.push_back(listing.seq_of(row));
      EXPECT_EQ(listing.rows_before(rows.back()), row) << text;
    }
    return std::pair(rows, piece_count);
  };
  // The second and third need the state after batches that were passed over.
  for (const char* text : {"bth.psn == 3 || bth.psn == 2400", "bth.psn == 2400 && object == port",
                           "action == destroyed && object == sq"}) {
    const auto [rows, piece_count] = search("a.fabcap", text);
    const auto [bare_rows, bare_piece_count] = search("bare.fabcap", text);
    EXPECT_FALSE(rows.empty()) << text;
    EXPECT_EQ(rows, bare_rows) << text;
    EXPECT_EQ(rows.size(), saved_count(text)) << text;
    EXPECT_LT(piece_count, bare_piece_count / 2) << text;
  }
  EXPECT_THAT(search("a.fabcap", "bth.psn == 999999").first, ::testing::IsEmpty());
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
  gui::TimelineColumns overview;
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

TEST_F(Documents, AGapIsDrawnUnlessAReadExplainsIt) {
  write("a.pcap", Traffic()
                      .sends({0xfffffe, 1})
                      .request(2, Traffic::read_request, 0)
                      .remote(0x1000, 4096)
                      .sends({6, 8})
                      .pcap());
  const auto document = open("a.pcap");
  std::vector<std::string> gaps;
  for (const Transit& transit : document->history().traffic().between_nodes())
    if (transit.is_lost()) gaps.push_back(label_of(transit, *document));
  EXPECT_THAT(gaps, ::testing::ElementsAre("PSN 16777215 to 0: not in the capture",
                                           "PSN 7: not in the capture"));
}

TEST_F(Documents, DatagramsAndLoggedMessagesHaveTwoEnds) {
  const auto ways = [&](const std::string& file) {
    const auto document = open(file);
    const gui::History& history = document->history();
    const auto name = [&](ObjectId id) { return id == ObjectId::none ? "?" : history.name(id); };
    std::string text;
    for (const auto transits :
         {history.traffic().between_nodes(), history.traffic().between_actors()})
      for (const Transit& transit : transits)
        text += fmt::format("{}>{} ", name(transit.from), name(transit.to));
    return text;
  };
  constexpr std::uint8_t datagram = 0x64;
  write("one.pcap", Traffic().request(1, datagram).pcap());
  EXPECT_EQ(ways("one.pcap"), "10.0.0.1>? ");
  write("two.pcap", Traffic().request(1, datagram).answer(1, 0, datagram, 8).pcap());
  EXPECT_EQ(ways("two.pcap"), "10.0.0.1>10.0.0.2 10.0.0.2>10.0.0.1 ");
  write("scif.log",
        "[ 1.0] Sent: SCIFDEV_RUNNING msg type CNCT_REQ, src 1:1088, dest 0:2050 payload "
        "0x1000:0x2000:0x0:0x0\n"
        "[ 1.1] Rcvd: SCIFDEV_RUNNING msg type CNCT_GNT, src 0:2050, dest 1:1088 payload "
        "0x1000:0x3000:0x4000:0x0\n");
  EXPECT_EQ(ways("scif.log"), "scif>? ?>scif ");
  write("nccl.log",
        "n3:31:40 [0] net_ib.cc:16 NCCL WARN NET/IB : Got completion from peer 192.0.2.2<5086> "
        "with error 12, opcode 0, len 0, vendor err 129\n");
  EXPECT_EQ(ways("nccl.log"), "n3>192.0.2.2 ");
}

TEST_F(Documents, EachEndOfAnFpgaConnectionHasItsOwnStates) {
  const auto document = open("mlx5-echo");
  go_to_next(*document, "name == packet");
  const Object& pair = **std::ranges::find(document->objects(), "qp-0x20", &Object::name);
  const auto states_from = [&](std::string_view first) {
    std::set<std::string_view> states;
    for (const auto& it : transitions_from(*diagram_of(pair, registry()), first))
      states.insert(it.to);
    return states;
  };
  EXPECT_THAT(states_from("RST"), ::testing::ElementsAre("ERR", "INIT", "RST", "RTR", "RTS"));
  EXPECT_THAT(states_from("INIT"), ::testing::ElementsAre("ACTIVE", "ERROR", "INIT"));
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
  std::vector<gui::ChoicePoint> found;
  list_choice_points(*document, [&](auto all) { found = std::move(all); });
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
