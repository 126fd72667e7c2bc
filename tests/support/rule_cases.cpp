#include "tests/support/rule_cases.h"

namespace fabscope::test {

std::ostream& operator<<(std::ostream& stream, const RuleCase& rule_case) {
  return stream << rule_case.rule;
}

RuleCase by_running(std::string rule, std::string blame, const std::string& scenario,
                    const std::string& defect) {
  return {std::move(rule), std::move(blame), [=] {
            return simulate(
                scenario, 1,
                {.defects = defect.empty() ? std::vector<std::string>{} : std::vector{defect}});
          }};
}

RuleCase by_editing(const std::string& rule, std::string blame, const std::string& scenario,
                    const std::string& filter, const Edit& edit, std::size_t nth) {
  return {rule, std::move(blame), [=] {
            TracePtr trace = simulate(scenario);
            EXPECT_THAT(trace->rules(), Not(Contains(rule)));
            edit(*trace, trace->find(filter, nth));
            trace->recheck();
            return trace;
          }};
}

std::vector<KeptEvent>::iterator at(Trace& trace, std::size_t position) {
  return trace.events.begin() + static_cast<std::ptrdiff_t>(position);
}

void drop(Trace& trace, std::size_t position) { trace.events.erase(at(trace, position)); }

void repeat(Trace& trace, std::size_t position) {
  trace.events.insert(at(trace, position), KeptEvent(trace.events[position]));
}

Edit set_value(std::string_view field, std::uint64_t value) {
  return [=](Trace& trace, std::size_t position) {
    Event& event = trace.events[position].plain;
    const auto found = std::ranges::find(event.shape, field, &FieldSpec::name);
    if (found == event.shape.end()) throw std::logic_error("no field " + std::string(field));
    event.values[static_cast<std::size_t>(found - event.shape.begin())] = value;
  };
}

Edit rename_to(const std::string& name) {
  return [=](Trace& trace, std::size_t position) { trace.events[position].name = name; };
}

Edit copy_after(const std::string& filter) {
  return [=](Trace& trace, std::size_t position) {
    const std::vector<std::size_t> matches = trace.where(filter);
    const std::size_t later = *std::ranges::upper_bound(matches, position);
    trace.events.insert(at(trace, later + 1), KeptEvent(trace.events[position]));
  };
}

Edit move_after(const std::string& filter) {
  return [=](Trace& trace, std::size_t position) {
    copy_after(filter)(trace, position);
    drop(trace, position);
  };
}

Edit set_field(const BitField& field, std::uint64_t value) {
  return
      [=](Trace& trace, std::size_t position) { field.set(trace.events[position].bytes, value); };
}

std::vector<std::string_view> rules_without_case(std::string_view transport,
                                                 const std::vector<RuleCase>& cases) {
  std::vector<std::string_view> missing;
  for (const RuleSet& rules :
       std::ranges::find(registry().transports(), transport, &Transport::name)->rule_sets)
    for (const Rule* rule : rules.rules)
      if (std::ranges::find(cases, rule->name, &RuleCase::rule) == cases.end())
        missing.push_back(rule->name);
  return missing;
}

// Only the programs that test a transport have cases.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Rules);

TEST_P(Rules, FiresAndBlames) {
  const TracePtr trace = GetParam().make();
  const auto finding = std::ranges::find(trace->findings, GetParam().rule, &Finding::rule);
  ASSERT_NE(finding, trace->findings.end()) << ::testing::PrintToString(trace->rules());
  EXPECT_EQ(finding->blame, GetParam().blame) << finding->message;
}

}  // namespace fabscope::test
