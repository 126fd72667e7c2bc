// The filter and scenario languages, and the text helpers beneath them.

#include <random>

#include "core/base/text.h"
#include "core/trace/describe.h"
#include "replay/run/builtin_scenarios.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

TEST(Filters, SelectByFieldsAndLogic) {
  const auto trace = Traffic().sends({10, 11, 12}).answer(12, 0x60).trace();
  const auto frames = [&](std::string_view filter) { return trace->values(filter, "frame"); };
  EXPECT_THAT(frames("bth.psn == 12 && kind == message"), ElementsAre(3, 4));
  EXPECT_THAT(frames("bth.psn==0xc and not aeth.syndrome"), ElementsAre(3));
  EXPECT_THAT(frames("bth.psn < 11 || bth.psn >= 12 && aeth.syndrome == nak_sequence"),
              ElementsAre(1, 4));
  EXPECT_THAT(frames("(bth.psn < 11 or bth.psn >= 12) && !aeth.msn"), ElementsAre(1, 3));
  EXPECT_THAT(frames("infiniband.bth.psn in {10, 11}"), ElementsAre(1, 2));
  EXPECT_THAT(frames("aeth.syndrome != 0"), ElementsAre(4)) << "a missing field is not unequal";
  EXPECT_THAT(frames("ip.src == 10.0.0.2"), ElementsAre(4));
  EXPECT_THAT(frames("object == qp-0x12"), ElementsAre(1, 2, 3));
  EXPECT_THAT(frames("object == \"10.0.0.1/qp-0x11\""), ElementsAre(4));
  EXPECT_THAT(frames("bth.opcode contains send && time_ns > 1us"), ElementsAre(2, 3));
  EXPECT_THAT(frames("fields.frame > -1 && frame <= 1"), ElementsAre(1));
  EXPECT_THAT(frames("eth.src == 0:0:0:0:0:0 && frame.number == 2"), ElementsAre(2));
  EXPECT_THAT(frames(""), ElementsAre(1, 2, 3, 4));
}

TEST(Filters, TakeAnAddressInAnySpelling) {
  EXPECT_EQ(
      simulate("mlx5-create")->count("ipv6.src == FE80:0:0:0:0:00FF:FE00:1 && action == sent"), 2);
}

TEST(Filters, ExplainMistakes) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"bth.pns == 1", "column 1: unknown field 'bth.pns'; did you mean 'bth.psn'?"},
      {"psn == 1", "unknown field 'psn'"},
      {"kind == mesage", "column 9: 'mesage' is not a value of kind; did you mean 'message'?"},
      {"bth.opcode == sendonly", "did you mean 'send_only'?"},
      {"bth.psn = 1", "needs '=='"},
      {"bth.psn == twelve", "expected a number"},
      {"bth.psn ==", "column 11: expected a value"},
      {"(seq > 1", "expected ')'"},
      {"destqp == 2", "did you mean 'bth.destqp'?"},
      {"seq > 1 seq", "expected an operator"},
      {"ip.src == 10.0.0", "expected one whole address"},
      {"ip.src == 10.0.0/24", "expected a subnet"},
      {"name < 3", "has no order"},
      {"name == \"open", "never closed"},
      {std::string(1000, '(') + "seq", "nested too deeply"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(error_of([&] { Filter::parse_option(text, registry().filter_scope()); }),
                HasSubstr(message));
}

TEST(Filters, KnowEveryFieldThatARunShows) {
  const std::vector<FieldSpec>& known = registry().filter_scope().fields;
  for (const std::string_view name : {"mlx5-lossy", "mlx5-send-error", "roce-rnr"}) {
    const auto trace = simulate(name);
    for (const KeptEvent& event : trace->events)
      for (const Field& field : fields_of(event.view(), {}, registry().layouts()))
        ASSERT_NE(std::ranges::find(known, field.name, &FieldSpec::name), known.end())
            << field.name;
  }
}

std::string normal_form(std::string_view text) {
  return print_scenario(parse_scenario(text, "a.fab", registry()));
}

TEST(Scenarios, PrintAsTextThatParsesToTheSame) {
  for (const auto& [name, text] : builtin_scenarios()) {
    const std::string printed = normal_form(text);
    EXPECT_EQ(normal_form(printed), printed) << name;
    if (name != "mlx5-stream")
      EXPECT_EQ(simulate(printed)->events.size(), simulate(text)->events.size()) << name;
  }
}

TEST(Scenarios, ReadTheSameHoweverTheyWereSaved) {
  const std::string expected = normal_form("node a\nthread t on a\n  repeat 2\n    sleep 1us\n");
  for (const std::string_view text :
       {"\xef\xbb\xbfnode a\r\nthread t on a\r\n  repeat 2\r\n    sleep 1us\r\n",
        "node a\rthread t on a\r  repeat 2\r    sleep 1us",
        "node a  # caf\xc3\xa9\n\n\nthread t on a\n\trepeat 2\n# aside\n\t\tsleep time = 1000ns  "
        "\n",
        "    thread t on a\n      repeat n\n        sleep 0.001ms\n    node a\n    param n = 0x2\n",
        "node\xc2\xa0"
        "a\nthread t on a\n\xc2\xa0repeat 2\n\xc2\xa0\xc2\xa0sleep 1us\n"})
    EXPECT_EQ(normal_form(text), expected) << text;
}

TEST(Scenarios, ExplainMistakesByLineAndColumn) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {on_card("mlx5.creat card"),
       "a.fab:4:3: unknown operation 'mlx5.creat'; did you mean 'mlx5.create'?"},
      {on_card("c = mlx5.create crad"), "a.fab:4:19: unknown name 'crad'; did you mean 'card'?"},
      {on_card("mlx5.create card txsize=1"),
       "a.fab:4:20: mlx5.create has no argument 'txsize'; did you mean 'tx_size'?"},
      {on_card("mlx5.create card peer=ekko"), "did you mean 'echo'?"},
      {on_card("mlx5.create card tx_size=1 tx_size=2"), "given twice"},
      {on_card("mlx5.create card tx_size=-1"), "tx_size must be from 0 to 4294967295, not -1"},
      {on_card("mlx5.create card tx_size=cuont", "param count = 1"), "did you mean 'count'?"},
      {on_card("mlx5.create card 4"), "unexpected '4'"},
      {on_card("mlx5.create host"), "'host' is a node, but a mlx5.card is needed"},
      {on_card("mlx5.create"), "needs its argument 'card'"},
      {on_card("mlx5.create card on_receive=nope"), "unknown callback 'nope'"},
      {on_card("mlx5.create card on_receive=cb", "callback cb\n  roce.send this"),
       "callback 'cb' is for a"},
      {on_card("mlx5.send this"), "only has a meaning in a callback"},
      {on_card("x = sleep 1us"), "makes no handle"},
      {on_card("sleep 5"), "must be a time"},
      {on_card("alloc 1 -> EINVL"), "did you mean 'EINVAL'?"},
      {on_card("card = alloc 1"), "already the name"},
      {on_card("repeat 2"), "needs indented lines"},
      {on_card("heal; >heal"), "a.fab:5:5: this line's indentation"},
      {on_card("wait"), "expected 'idle' or 'until FILTER'"},
      {on_card("heal", "fault dorp"), "a.fab:5:7: unknown fault 'dorp'; did you mean 'drop'?"},
      {on_card("heal", "fault drop rate=5"), "rate must be from 0% to 100%"},
      {on_card("heal", "fault drop where bth.pns == 1"), "a.fab:5:18: unknown field"},
      {on_card("heal", "expect finding roce.goback-n"), "did you mean 'roce.go-back-n'?"},
      {on_card("heal", "excuse card.nik"), "did you mean 'card.nic'?"},
      {on_card("heal", "thred t on host"), "did you mean 'thread'?"},
      {on_card("heal", "mlx5.create card"), "belongs in a thread"},
      {on_card("heal", "thread t on card"), "a thread needs a node or process"},
      {on_card("b = alloc 1", "thread t on host\n  b = alloc 1\nthread u on host\n  free b"),
       "several threads make a 'b'"},
      {"fpga card on host\nnode host\nthread t on host\n", "declare 'host' before 'card'"},
      {"node host\n", "a.fab: the scenario has no thread"},
      {"# nothing\n", "a.fab: the scenario has no thread"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(error_of([&] { normal_form(text); }), HasSubstr(message));
  EXPECT_THAT(error_of([] { simulate("mlx5-echo", 1, {.settings = {{"cont", "1"}}}); }),
              HasSubstr("did you mean 'count'?"));
}

// Swaps, drops and repeats the words of the built-in scenarios. Each result must be refused with a
// position, or else run to its end.
TEST(Scenarios, ShuffledOnesAreRefusedOrRun) {
  std::mt19937_64 random(seeds[0]);
  TraceObserver nobody;
  int run_count = 0;
  for (int round = 0; round < 1500; ++round) {
    const std::string_view original =
        builtin_scenarios()[random() % builtin_scenarios().size()].text;
    std::vector<std::string_view> words = split(original, round % 2 == 0 ? ' ' : '\n');
    const std::string_view other = words[random() % words.size()];
    words[random() % words.size()] = round % 3 == 0 ? "" : other;
    std::string text;
    for (const std::string_view word : words)
      text += fmt::format("{}{}", word, round % 2 == 0 ? ' ' : '\n');
    const std::string error = error_of([&] {
      Scenario scenario = parse_scenario(text, "a.fab", registry());
      scenario.limits.steps = 500;
      SeededChoices choices(1);
      fabscope::Run(std::move(scenario), registry(), choices, nobody).run_to_end();
      ++run_count;
    });
    EXPECT_TRUE(error == "no error" || error.starts_with("a.fab:")) << error;
  }
  EXPECT_GT(run_count, 300);
}

TEST(Text, NumbersAndDurations) {
  EXPECT_EQ(parse_number("0x10"), 16);
  EXPECT_EQ(parse_number("64KiB"), 65536);
  EXPECT_EQ(parse_number("-1"), UINT64_MAX);
  for (const std::string_view bad :
       {"", "-", "0x", "1.5", "12a", "18446744073709551616", "17179869184GiB"})
    EXPECT_EQ(parse_number(bad), std::nullopt) << bad;
  EXPECT_EQ(parse_duration("5.12ms"), Time(5'120'000));
  for (const std::string_view bad : {"5", "ms", "0.5ns", "-1s", "1.2.3s", "99999999999s"})
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
  EXPECT_EQ(format_duration(Time(67'108'864)), "67.108864ms");
  EXPECT_EQ(format_duration(Time(1'000'000'000)), "1s");
}

TEST(Text, PrintableKeepsLettersAndDisarmsControls) {
  EXPECT_EQ(printable("caf\xc3\xa9 \xe2\x82\xac"), "caf\xc3\xa9 \xe2\x82\xac");
  EXPECT_EQ(printable("\x1b[2J\n\xc2\x9b\xff\xc0\xaf"), R"(\x1b[2J\x0a\xc2\x9b\xff\xc0\xaf)");
}

TEST(Text, Crc32HasItsStandardCheckValue) {
  EXPECT_EQ(crc32(as_bytes("6789"), crc32(as_bytes("12345"))), 0xcbf43926);
}

}  // namespace
}  // namespace fabscope::test
