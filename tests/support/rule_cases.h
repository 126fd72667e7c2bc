#pragma once

// Ways to make a rule fire: by a scenario that misbehaves, or, where only a broken model could
// break the rule, by editing the trace of a clean run.

#include "tests/support/trace.h"

namespace fabscope::test {

using Edit = std::function<void(Trace&, std::size_t position)>;

struct RuleCase {
  std::string rule;
  std::string blame;
  std::function<TracePtr()> make;
};

std::ostream& operator<<(std::ostream& stream, const RuleCase& rule_case);

RuleCase by_running(std::string rule, std::string blame, const std::string& scenario,
                    const std::string& defect = "");
/// Edits the `nth` event that matches. The rule must not have fired before.
RuleCase by_editing(const std::string& rule, std::string blame, const std::string& scenario,
                    const std::string& filter, const Edit& edit, std::size_t nth = 0);

std::vector<KeptEvent>::iterator at(Trace& trace, std::size_t position);
void drop(Trace& trace, std::size_t position);
void repeat(Trace& trace, std::size_t position);
/// Throws if the event has no such field.
Edit set_value(std::string_view field, std::uint64_t value);
Edit rename_to(const std::string& name);
/// Puts a copy of the event after the first later one that matches.
Edit copy_after(const std::string& filter);
Edit move_after(const std::string& filter);
Edit set_field(const BitField& field, std::uint64_t value);

/// Each program instantiates this with its cases, as
/// `INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(cases))`.
class Rules : public ::testing::TestWithParam<RuleCase> {};

/// The rules of the transport that none of the cases is about.
std::vector<std::string_view> rules_without_case(std::string_view transport,
                                                 const std::vector<RuleCase>& cases);

}  // namespace fabscope::test
