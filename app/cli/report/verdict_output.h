#pragma once

// How every command shows its verdicts: as text, JSON, JUnit and its exit status.

#include "app/cli/command.h"
#include "app/cli/report/json.h"
#include "app/cli/report/junit.h"

namespace fabscope::cli {

/// `verdict`, `passed`, `failures`, `examined` and `unexamined`. `source` names the scenario.
JsonObject& add_verdict(JsonObject& object, const Verdict& verdict, std::string_view source);

/// What was examined and what was not.
void print_scope(const Verdict& verdict);

/// The status of a command that only shows or copies what it is given, and has no report to say
/// in that a part could not be read.
[[nodiscard]] Exit conclude_reading(const Verdict& reading,
                                    std::span<const std::string> warnings = {});

/// To all of them together.
[[nodiscard]] Answer answer_of(std::span<const TestCase> cases);

/// The verdicts of one command.
class Results {
 public:
  /// A report that could not be written is refused now, and not after hours. `junit` may be empty.
  Results(std::string_view command, std::string junit, const Context& context);

  void add(TestCase test);
  /// For an input that cannot be used at all. It prints the error.
  void add_unusable(std::string name, const std::string& error);
  [[nodiscard]] std::span<const TestCase> cases() const { return cases_; }
  /// "3 passed, 1 failed", if there are several.
  void print_tally() const;
  /// Writes the report.
  [[nodiscard]] Exit finish() const;

 private:
  std::string_view command_;
  std::string junit_;
  const Context& context_;
  std::vector<TestCase> cases_;
};

}  // namespace fabscope::cli
