#include "app/cli/report/verdict_output.h"

#include <unistd.h>

#include <algorithm>

#include "app/cli/report/output.h"

namespace fabscope::cli {

JsonObject& add_verdict(JsonObject& object, const Verdict& verdict, std::string_view source) {
  return object.add("verdict", name_of(verdict.answer()))
      .add_flag("passed", verdict.passed())
      .add("failures", verdict.failures(source))
      .add("examined", verdict.examined)
      .add("unexamined", verdict.unexamined);
}

void print_scope(const Verdict& verdict) {
  for (const std::string& line : verdict.examined) print_line("  " + line);
  for (const std::string& line : verdict.unexamined) print_line("  not examined: " + line);
}

Exit conclude_reading(const Verdict& reading, std::span<const std::string> warnings) {
  print_warnings(warnings);
  for (const std::string& line : reading.unexamined) print_error(line);
  return static_cast<Exit>(reading.answer());
}

Answer answer_of(std::span<const TestCase> cases) {
  Answer answer = cases.empty() ? Answer::inconclusive : Answer::pass;
  for (const TestCase& test : cases) answer = worse(answer, test.verdict.answer());
  return answer;
}

Results::Results(std::string_view command, std::string junit, const Context& context)
    : command_(command), junit_(std::move(junit)), context_(context) {
  if (!junit_.empty()) static_cast<void>(OutputFile(junit_, context.overwrite()));
}

void Results::add(TestCase test) {
  // Whoever does not see the report still has to learn why the status is 2.
  if (!test.is_skipped && (context_.json || isatty(STDOUT_FILENO) == 0))
    print_warnings(test.verdict.unexamined);
  cases_.push_back(std::move(test));
}

void Results::add_unusable(std::string name, const std::string& error) {
  print_error(error);
  cases_.push_back({std::move(name), error, {.unexamined = {error}}});
}

void Results::print_tally() const {
  if (cases_.size() < 2 || context_.json) return;
  const auto count = [&](Answer answer) {
    return std::ranges::count(cases_, answer, [](const auto& it) { return it.verdict.answer(); });
  };
  const auto open_count = count(Answer::inconclusive);
  print_line("{} passed, {} failed{}", count(Answer::pass), count(Answer::fail),
             open_count == 0 ? "" : fmt::format(", {} inconclusive", open_count));
}

Exit Results::finish() const {
  if (!junit_.empty()) OutputFile(junit_, context_.overwrite()).commit(junit_xml(command_, cases_));
  return static_cast<Exit>(answer_of(cases_));
}

}  // namespace fabscope::cli
