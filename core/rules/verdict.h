#pragma once

// The answer to a command's question. Text, JSON, JUnit, the exit status, the capture and the
// window all show this one value.

#include "core/rules/judge.h"

namespace fabscope {

/// The values are the exit statuses.
enum class Answer : std::uint8_t {
  pass,          ///< The whole question was examined, and the answer is good.
  fail,          ///< A failure was found.
  inconclusive,  ///< A part could not be examined, and the rest has no failure.
};

inline constexpr std::array<std::string_view, 3> answer_names{"pass", "fail", "inconclusive"};

[[nodiscard]] constexpr std::string_view name_of(Answer answer) {
  return answer_names[raw(answer)];
}

/// The answer to two questions together: a failure in one stands, whatever the other leaves open.
[[nodiscard]] constexpr Answer worse(Answer one, Answer other) {
  return one == Answer::fail || other == Answer::pass ? one : other;
}

/// A failure that is no finding, such as an expectation that did not hold or a command's status.
struct Unmet {
  std::size_t line = 0;  ///< In the scenario, or 0.
  std::string message;
  /// It asked only that an event be reached, which another run of an exploration may yet do.
  bool unreached = false;
  Seq seq = Seq::none;  ///< Where it went wrong, if one event shows that.
};

struct Verdict {
  std::vector<Finding> unexpected;  ///< The findings that fail it.
  std::vector<Unmet> unmet;
  /// What was reached, such as "1200 packets followed".
  std::vector<std::string> examined;
  /// What was not, and why. A failure could hide behind each.
  std::vector<std::string> unexamined;

  [[nodiscard]] bool failed() const { return !unexpected.empty() || !unmet.empty(); }
  [[nodiscard]] bool passed() const { return !failed() && unexamined.empty(); }
  [[nodiscard]] Answer answer() const {
    if (failed()) return Answer::fail;
    return passed() ? Answer::pass : Answer::inconclusive;
  }

  /// Takes in the verdict on another part of the question.
  void add(const Verdict& part);
  /// A line for each failure. `source` names the scenario.
  [[nodiscard]] std::vector<std::string> failures(std::string_view source) const;
  /// "passed: 1 warning", "FAILED: 2 errors; 1 unexpected error", "INCONCLUSIVE: no findings; …".
  [[nodiscard]] std::string summary(std::span<const Finding> findings) const;
};

/// "event 12: error roce.timeout, blames network: …"
[[nodiscard]] std::string describe(const Finding& finding);
/// "race.fab:7: expected …"
[[nodiscard]] std::string describe(const Unmet& unmet, std::string_view source);
/// "no findings", "1 error, 2 warnings".
[[nodiscard]] std::string tally(std::span<const Finding> findings);

[[nodiscard]] std::vector<Finding> in_event_order(std::vector<Finding> findings);

}  // namespace fabscope
