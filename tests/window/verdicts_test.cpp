// The window's model has to say what the command line says, so that gives each expected value.

#include "app/gui/model/comparison.h"
#include "app/gui/model/live/campaign_scenario.h"
#include "app/gui/model/live/campaign_watch.h"
#include "tests/support/traffic.h"
#include "tests/window/documents.h"

namespace fabscope::test {
namespace {

constexpr std::string_view connected_nodes =
    "node a\nnode b\ncable wire on a to b\nthread app on a\n  conn = roce.connect wire\n";

class Verdicts : public Documents {
 protected:
  void write_scenario(const std::string& name, std::string_view rest) const {
    write(name, fmt::format("{}{}", connected_nodes, rest));
  }

  /// The command has to print a verdict as its last line of JSON.
  void expect_as_told(Document& document, const std::string& command, Answer answer) const {
    SCOPED_TRACE(command);
    document.work();
    ASSERT_NE(document.verdict(), nullptr);
    const auto& [verdict, summary, scenario, first_cause] = *document.verdict();
    const std::string text = sh(command).out;
    EXPECT_THAT(text, ::testing::EndsWith('\n' + summary + '\n'));
    const nlohmann::json told =
        sh(command + (command.contains(" check ") ? " --json --summary" : " --json")).json().back();
    EXPECT_EQ(verdict.answer(), answer);
    EXPECT_EQ(nlohmann::json(verdict.failures(scenario)), told["failures"]);
    EXPECT_EQ(nlohmann::json(verdict.unexamined), told["unexamined"]);
    EXPECT_EQ(nlohmann::json(verdict.examined), told["examined"]);
  }

  void expect_as_checked(const std::string& name, Answer answer) const {
    expect_as_told(*open(name), "fabscope check " + path(name).string(), answer);
  }

  [[nodiscard]] gui::Comparison compare(const std::string& one, const std::string& other) const {
    gui::Comparison comparison;
    const auto first = open(one);
    const auto second = open(other);
    comparison.search(*first, *second);
    first->work();
    return comparison;
  }

  [[nodiscard]] std::optional<std::uint64_t> saved_seed() const {
    return CaptureReader(path("a.fabcap")).metadata().config.value_or(RunConfig()).seed;
  }

  /// Far from the events that the window reads when it opens.
  void record_with_hidden_damage(const std::string& name) const {
    must("fabscope run mlx5-stream --set messages=1500 -o " + name);
    alter(name,
          "UPDATE batches SET checksum = checksum + 1 WHERE first_seq = "
          "(SELECT min(first_seq) FROM batches WHERE first_seq > 15000)");
  }
};

TEST_F(Verdicts, OfCapturesWholeDamagedAndCut) {
  must("fabscope run mlx5-echo -o good.fabcap && cp good.fabcap setting.fabcap");
  expect_as_checked("good.fabcap", Answer::pass);
  alter("setting.fabcap", "UPDATE meta SET value = '3' WHERE key = 'seed'");
  expect_as_checked("setting.fabcap", Answer::inconclusive);
  record_with_hidden_damage("middle.fabcap");
  expect_as_checked("middle.fabcap", Answer::inconclusive);
  must(
      "fabscope run mlx5-stream --set messages=1500 -o cut.fabcap && truncate -s -20000 "
      "cut.fabcap");
  expect_as_checked("cut.fabcap", Answer::inconclusive);
  static_cast<void>(sh("fabscope run mlx5-echo --defect mlx5.unmap-size -o bad.fabcap"));
  expect_as_checked("bad.fabcap", Answer::fail);
}

TEST_F(Verdicts, OfImports) {
  const std::string packets = Traffic().sends({1}).answer(1).sends({2}).answer(2).pcap();
  write("good.pcap", packets);
  expect_as_checked("good.pcap", Answer::pass);
  write("cut.pcap", packets + packets.substr(24, 30));
  expect_as_checked("cut.pcap", Answer::inconclusive);
  must("cp " FABSCOPE_SOURCE_DIR "/tests/packets/soft-roce/dead-link.client.pcap.zst dead.zst");
  expect_as_checked("dead.zst", Answer::fail);
}

TEST_F(Verdicts, ACaptureIsJudgedByTodaysRules) {
  static_cast<void>(sh("fabscope import " FABSCOPE_SOURCE_DIR
                       "/tests/packets/soft-roce/dead-link.client.pcap.zst -o a.fabcap"));
  // As the first release left it: with no checksums, and without the error.
  alter("a.fabcap",
        "DELETE FROM findings; DELETE FROM meta WHERE key LIKE '%checksum%';"
        "UPDATE meta SET value = 'pass' WHERE key = 'verdict'");
  const auto document = open("a.fabcap");
  EXPECT_EQ(document->verdict(), nullptr);
  expect_as_told(*document, "fabscope check " + path("a.fabcap").string(), Answer::fail);
  ASSERT_FALSE(document->findings_here().empty());
  EXPECT_EQ(document->findings_here()[0].severity, Severity::error);
}

TEST_F(Verdicts, AWrongResultFailsALiveRunAndItsCaptureAtItsEvent) {
  write_scenario("wrong.fab", "  roce.send conn -> -EINVAL\n  roce.close conn\n");
  const auto live = open("wrong.fab");
  live->work();
  EXPECT_EQ(live->verdict(), nullptr);
  run_to_the_end(*live);
  expect_as_told(*live, "fabscope run " + path("wrong.fab").string(), Answer::fail);
  save_as(*live, path("a.fabcap"), Overwrite::refuse);
  live->work();
  expect_as_checked("a.fabcap", Answer::fail);
  EXPECT_EQ(live->event().name, "roce.send");
  EXPECT_EQ(open("a.fabcap")->cursor(), live->cursor());
}

TEST_F(Verdicts, OfSearches) {
  const std::string sends = "  roce.send conn\n  roce.close conn\n";
  write_scenario("passes.fab", sends);
  write_scenario("unreached.fab", sends + "expect reached action == dropped && bth.psn == 77\n");
  write_scenario("untried.fab", sends + "fault drop where bth.psn == 77\n");
  for (const auto& [name, answer] : {std::pair{"passes.fab", Answer::pass},
                                     {"unreached.fab", Answer::fail},
                                     {"untried.fab", Answer::inconclusive}}) {
    const auto document = open(name, {.seed = 40});
    explore(*document, 12);
    expect_as_told(*document, "fabscope run --seed 40 --explore 12 " + path(name).string(), answer);
  }
}

TEST_F(Verdicts, AHostedCommandsFailureIsShownAndNoSearchPassesWithoutIt) {
  EXPECT_THAT(sh("fabscope host -o a.fabcap --node 'exit 3'"), Exits(1));
  expect_as_checked("a.fabcap", Answer::fail);
  const auto document = open("a.fabcap");
  EXPECT_FALSE(can_intervene(*document));
  EXPECT_THROW(explore(*document, 5), InputError);
}

TEST_F(Verdicts, AScenarioThatHasChangedIsNotSearchedInItsOldForm) {
  write_scenario("a.fab", "  roce.send conn\n  roce.close conn\n");
  const auto document = open("a.fab");
  write_scenario("a.fab", "  roce.send conn -> -EINVAL\n  roce.close conn\n");
  EXPECT_THROW(explore(*document, 5), InputError);
}

TEST_F(Verdicts, ASavedRunNamesOnlyASeedThatRepeatsIt) {
  std::set<std::string> strategies;
  for (std::uint64_t seed = 1; seed < 200 && strategies.size() < 2; ++seed) {
    const std::string command =
        fmt::format("fabscope run gpudirect-revoke --set waits=no --explore 1000 --seed {}", seed);
    const nlohmann::json told = sh(command + " --json").json().at(0);
    if (!strategies.insert(told["schedule"]).second) continue;
    const auto document = open("gpudirect-revoke", {.settings = {{"waits", "no"}}, .seed = seed});
    explore(*document, 1000);
    expect_as_told(*document, command, Answer::fail);
    save_and_replay(*document);
    EXPECT_EQ(document->source().metadata().digest, told["digest"].get<std::string>());
    EXPECT_EQ(saved_seed(), told["schedule"] == "pct"
                                ? std::nullopt
                                : std::optional(told["seed"].get<std::uint64_t>()));
  }
  EXPECT_EQ(strategies.size(), 2);

  const auto plain = open("mlx5-echo", {.seed = 7});
  save_and_replay(*plain);
  EXPECT_EQ(saved_seed(), 7);
  plain->move_to(Seq{400});
  reseed(*plain, 8);
  save_and_replay(*plain);
  EXPECT_EQ(saved_seed(), std::nullopt);
  const auto by_hand = open("mlx5-echo", {.seed = 7});
  by_hand->move_to(Seq{400});
  issue_operation(*by_hand, "mlx5.send conn bytes=77");
  save_and_replay(*by_hand);
  EXPECT_EQ(saved_seed(), std::nullopt);
}

TEST_F(Verdicts, SavingWritesWhatExportWrites) {
  const auto document = open("mlx5-echo");
  must("fabscope run mlx5-echo -o a.fabcap");
  for (const std::string extension : {".pcapng", ".PCAP", ".json", ".perfetto", ".csv"}) {
    save_as(*document, path("saved" + extension), Overwrite::refuse);
    document->work();
    must("fabscope export a.fabcap -o exported" + extension);
    EXPECT_TRUE(read("saved" + extension) == read("exported" + extension)) << extension;
  }
  EXPECT_EQ(to_hex(as_bytes(read("saved.pcapng").substr(0, 4))), "0a0d0d0a");
}

TEST_F(Verdicts, TracesAreTheSameOnlyIfBothAreWhole) {
  must("fabscope run mlx5-stream --set messages=1500 -o a.fabcap && cp a.fabcap b.fabcap");
  EXPECT_TRUE(compare("a.fabcap", "b.fabcap").are_same());
  record_with_hidden_damage("damaged.fabcap");
  const std::string packets = Traffic().sends({1}).answer(1).pcap();
  write("whole.pcap", packets);
  write("cut.pcap", packets + packets.substr(24, 30));
  for (const auto& [one, other] : {std::pair{"a.fabcap", "damaged.fabcap"},
                                   {"damaged.fabcap", "damaged.fabcap"},
                                   {"whole.pcap", "cut.pcap"}}) {
    EXPECT_THAT(sh(fmt::format("fabscope diff {} {}", one, other)), Exits(2));
    const gui::Comparison comparison = compare(one, other);
    EXPECT_TRUE(comparison.is_known) << other;
    EXPECT_FALSE(comparison.are_same()) << other;
    EXPECT_EQ(comparison.divergence, Seq::none) << other;
  }
}

TEST_F(Verdicts, AComparisonDoesNotOutliveItsRuns) {
  const auto first = open("mlx5-echo");
  const auto second = open("mlx5-echo");
  gui::Comparison comparison;
  comparison.search(*first, *second);
  first->work();
  EXPECT_TRUE(comparison.are_same());
  switch_defect(*second, "mlx5.unmap-size", true);
  second->work();
  comparison.keep_up_with(*first, *second);
  EXPECT_FALSE(comparison.are_same());
}

// Several times as long as the history, and with more packets than the counter keeps at hand.
TEST_F(Verdicts, TheCountsOnLinksAreTotals) {
  write("lossy.fab", find_scenario("mlx5-stream").text + "fault drop rate=1%\n");
  must("fabscope run lossy.fab --set messages=2500 -o a.fabcap");
  const auto document = open("a.fabcap");
  std::vector<ObjectId> nodes;
  for (const Object* object : document->objects())
    if (object->type == ObjectType::node) nodes.push_back(object->id);
  for (const Seq seq : {document->source().last(), Seq{20'000}}) {
    gui::LinkTotals& totals = document->link_totals();
    while (!totals.ask_for(document->source(), seq)) document->work();
    gui::LinkTotals::Counts sum;
    for (const ObjectId from : nodes)
      for (const ObjectId to : nodes) {
        const gui::LinkTotals::Counts counts = totals.between(from, to, seq);
        sum = {sum.sent + counts.sent, sum.in_flight + counts.in_flight, sum.lost + counts.lost};
      }
    const auto count_of = [&](std::string_view condition) {
      return saved_count(fmt::format("name == packet && seq <= {} && {}", raw(seq), condition));
    };
    EXPECT_EQ(sum.sent, count_of("action == sent"));
    EXPECT_EQ(sum.lost, count_of("action == dropped && actor == network"));
    EXPECT_EQ(sum.in_flight, sum.sent - sum.lost - count_of("action == delivered"));
  }
}

TEST_F(Verdicts, TheCountsOfAPacketCaptureAreTotals) {
  constexpr std::uint32_t round_count = 4000;
  Traffic traffic;
  for (std::uint32_t psn = 1; psn <= round_count; ++psn) {
    if (psn % 100 == 0) traffic.sends({psn}).answer(psn, roce::aeth::sequence_nak);
    traffic.sends({psn}).answer(psn);
  }
  write("a.pcap", traffic.pcap());
  const auto document = open("a.pcap");
  const auto node = [&](std::string_view name) {
    return (*std::ranges::find(document->objects(), name, &Object::name))->id;
  };
  const Seq last = document->source().last();
  while (!document->link_totals().ask_for(document->source(), last)) document->work();
  const auto counts = document->link_totals().between(node("10.0.0.1"), node("10.0.0.2"), last);
  EXPECT_EQ(counts.sent, round_count + 40);
  EXPECT_EQ(counts.lost, 40);
  EXPECT_EQ(counts.resent, 40);
  EXPECT_EQ(counts.in_flight, 0);
}

TEST_F(Verdicts, OfCampaigns) {
  if (sh("command -v fabscope-worker").status != 0) GTEST_SKIP() << "the worker is not built";
  write_scenario("passes.fab", "  roce.send conn\n  roce.close conn\n");
  write_scenario("unreached.fab", "  roce.close conn\nexpect reached bth.psn == 77\n");
  for (const auto& [words, answer] :
       {std::pair{"passes.fab", Answer::pass},
        {"unreached.fab", Answer::fail},
        {"passes.fab --defect mlx5.unmap-size", Answer::inconclusive}}) {
    const std::string folder = path(std::string(name_of(answer)));
    static_cast<void>(sh(fmt::format("fabscope fuzz {} --time 1 --dir {}", words, folder)));
    gui::CampaignWatch watch(folder, registry());
    watch.poll({});
    const Verdict verdict = watch.verdict().verdict;
    const nlohmann::json told = sh("fabscope fuzz report --json " + folder).json().back();
    EXPECT_EQ(verdict.answer(), answer) << words;
    EXPECT_EQ(nlohmann::json(verdict.failures("")), told["failures"]) << words;
    EXPECT_EQ(nlohmann::json(verdict.unexamined), told["unexamined"]) << words;
    EXPECT_EQ(watch.sight().defects.size(), answer == Answer::inconclusive ? 1 : 0) << words;
  }
}

TEST_F(Verdicts, AMisspeltNameIsRefusedAsByRun) {
  write_scenario("typo.fab", "  roce.close conn\nfault drop where name == pakcet\n");
  EXPECT_THAT(sh("fabscope run typo.fab"), Exits(2));
  EXPECT_THROW(static_cast<void>(open("typo.fab")), InputError);
}

TEST_F(Verdicts, ACampaignGetsTheScenarioWithItsSettings) {
  RunConfig config = find_scenario("gpudirect-revoke");
  EXPECT_EQ(gui::campaign_target(config, registry(), path("out")), "gpudirect-revoke");
  config.settings["waits"] = "no";
  const std::string target = gui::campaign_target(config, registry(), path("out"));
  const auto digest = [&](const std::string& words) {
    const Ran ran = sh("fabscope run --explore 1000 --json " + words);
    EXPECT_THAT(ran, Exits(1));
    return ran.json().at(0)["digest"];
  };
  EXPECT_EQ(digest(target), digest("gpudirect-revoke --set waits=no"));
}

}  // namespace
}  // namespace fabscope::test
