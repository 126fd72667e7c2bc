// A filter finds the same events with a capture's index as without it.

#include <random>

#include "core/trace/describe.h"
#include "replay/import/trace_filter.h"
#include "replay/run/builtin_scenarios.h"
#include "replay/run/record.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Index = Shell;

/// Conditions that an event with this field meets.
std::vector<std::string> conditions_on(const Field& field) {
  std::vector<std::string> tails{""};
  if (!field.text.empty() && !field.text.contains('"'))
    tails.push_back(" == \"" + field.text + '"');
  if (field.format != Format::text) {
    const std::string number =
        field.format == Format::signed_decimal ? value_text(field) : std::to_string(field.number);
    for (const std::string_view relation : {"==", "<=", ">="})
      tails.push_back(fmt::format(" {} {}", relation, number));
    tails.push_back(fmt::format(" != {}", field.number ^ 1U));
  }
  for (std::string& tail : tails) tail.insert(0, field.name);
  return tails;
}

TEST_F(Index, NeverRulesOutAValueThatIsThere) {
  const Layouts layouts = registry().layouts();
  const IndexSignature signature = index_signature(layouts);
  std::mt19937_64 random(seeds[0]);
  std::set<std::string> fields_tried;
  for (const BuiltinScenario& scenario : builtin_scenarios()) {
    if (scenario.name == "mlx5-stream") continue;
    const TracePtr trace = simulate(scenario.name);
    BatchBuilder batch;
    State state;
    std::vector<std::string> conditions;
    for (const KeptEvent& kept : trace->events) {
      const Event event = kept.view();
      batch.add(event);
      state.apply(event);
      Fields fields = fields_of(event, state, layouts);
      fields.insert(fields.end(), {{"seq", Format::decimal, raw(event.seq)},
                                   {"name", Format::text, 0, std::string(event.name)},
                                   {"kind", Format::text, 0, std::string(name_of(event.kind()))}});
      for (const Field& field : fields)
        if (fields_tried.emplace(field.name).second || random() % 400 == 0)
          std::ranges::move(conditions_on(field), std::back_inserter(conditions));
    }
    const FieldIndex index(encode_index(batch, layouts, signature), signature);
    for (const std::string& condition : conditions) {
      Filter filter;
      // Not every label can be written in a filter.
      if (error_of([&] { filter = Filter::parse(condition, registry().filter_scope()); }) !=
          "no error")
        continue;
      EXPECT_TRUE(filter.may_match(index) || trace->count(condition) == 0)
          << scenario.name << ": " << condition;
    }
  }
  EXPECT_GT(fields_tried.size(), 200);
}

TEST_F(Index, PassesOverBatchesAndChangesNoResult) {
  must(
      "fabscope run mlx5-stream --set messages=1800 --set bytes=8 -o a.fabcap; cp a.fabcap "
      "plain.fabcap");
  alter("plain.fabcap", "DROP TABLE field_index");
  const std::string rare = "bth.psn == 1790 || bth.psn == 700 && object == card.nic/port";
  for (const std::string& filter : {rare, std::string("name == mlx5.destroy && !(kind == call)")}) {
    const Ran ran = sh(fmt::format("fabscope events a.fabcap --json --filter '{}'", filter));
    EXPECT_THAT(ran.out, Not(IsEmpty())) << ran;
    EXPECT_EQ(ran.out,
              sh(fmt::format("fabscope events plain.fabcap --json --filter '{}'", filter)).out);
  }

  // The program has the layouts of drivers as well, so here its index counts as another version's.
  const Filter filter = Filter::parse(rare, registry().filter_scope());
  const auto batches_to_read = [&] {
    const CaptureReader reader(path("a.fabcap"));
    return std::ranges::count_if(reader.summaries(), [&](const auto& summary) {
      return reader.may_match(summary, filter, index_signature(registry().layouts()));
    });
  };
  const auto batch_count = std::ssize(CaptureReader(path("a.fabcap")).summaries());
  EXPECT_EQ(batches_to_read(), batch_count);
  {
    CaptureReader plain(path("plain.fabcap"));
    CaptureWriter writer(path("a.fabcap"), Overwrite::allow, {}, registry().layouts());
    Checker folder({}, writer);
    plain.read(folder);
    writer.finish({});
  }
  // The six small ones at the start have no index, and a PSN may be in two.
  EXPECT_GT(batch_count, 20);
  EXPECT_LE(batches_to_read(), 6 + 2 * 2);
}

}  // namespace
}  // namespace fabscope::test
